file(GLOB sources CONFIGURE_DEPENDS *.cpp ops/*.cpp)
cnnbench_library(cpu SOURCES ${sources} LINKS cnnbench_engine)
target_link_libraries(cnnbench_cpu PRIVATE Eigen3::Eigen)
target_compile_definitions(cnnbench_cpu PRIVATE EIGEN_DONT_PARALLELIZE)
set_target_properties(cnnbench_cpu PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
# Without these, gcc leaves the elementwise loops scalar. They change no result.
target_compile_options(cnnbench_cpu PRIVATE $<$<CONFIG:Release>:-O3> -fno-trapping-math)

# Eigen gets another name in this copy, or the linker could give its AVX2 functions to a processor that lacks them.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_library(cnnbench_cpu_avx2 OBJECT ops/matrix_product.cpp)
  target_link_libraries(cnnbench_cpu_avx2 PRIVATE cnnbench_settings Eigen3::Eigen)
  target_compile_definitions(cnnbench_cpu_avx2 PRIVATE EIGEN_DONT_PARALLELIZE CNNBENCH_INSTRUCTIONS=avx2 Eigen=EigenAvx2)
  target_compile_options(cnnbench_cpu_avx2 PRIVATE -mavx2 -mfma)
  target_sources(cnnbench_cpu PRIVATE $<TARGET_OBJECTS:cnnbench_cpu_avx2>)
endif()
