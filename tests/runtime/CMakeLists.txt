if(NOT CNNBENCH_HAS_CUDA)
  return()
endif()

file(GLOB engine_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/engine/runtime/*.cpp)
cnnbench_library(convolution_loops SOURCES loops.cpp LINKS cnnbench_compile cnnbench_cuda_headers)
cnnbench_emulated_library(emulated_engine SOURCES ${engine_sources} loop_library.cpp
  LINKS cnnbench_native_provider cnnbench_providers cnnbench_emulated_kernels cnnbench_convolution_loops)
cnnbench_test(runtime SOURCES back_to_back_test.cpp calibration_test.cpp engine_test.cpp first_layer_test.cpp implicit_gemm_test.cpp int8_test.cpp
    max_pool_test.cpp native_emulated_test.cpp native_test.cpp pools_test.cpp timer_test.cpp
  LINKS cnnbench_emulated_engine cnnbench_cpu cnnbench_faults)

if(CNNBENCH_HAS_CUDNN)
  cnnbench_test(runtime_gpu SOURCES back_to_back_test.cpp first_layer_test.cpp gpu_test.cpp implicit_gemm_test.cpp int8_test.cpp native_gpu_test.cpp native_test.cpp
    pools_test.cpp
    LINKS cnnbench_graph_engine cnnbench_native_provider cnnbench_providers cnnbench_nvidia_library cnnbench_conv_kernels
          cnnbench_implicit_gemm_kernels cnnbench_convolution_loops cnnbench_cpu cnnbench_faults)
endif()
