add_library(cnnbench_engine INTERFACE)
target_link_libraries(cnnbench_engine INTERFACE cnnbench_workload)

add_subdirectory(calibration)
add_subdirectory(cpu)
add_subdirectory(pytorch)

cnnbench_library(registry SOURCES registry.cpp LINKS cnnbench_cpu cnnbench_pytorch)

if(CNNBENCH_HAS_CUDA)
  foreach(part device lenet providers runtime modules)
    add_subdirectory(${part})
  endforeach()
endif()
