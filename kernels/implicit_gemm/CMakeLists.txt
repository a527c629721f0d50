file(GLOB wgmma_sources CONFIGURE_DEPENDS wgmma_*.cu)
file(GLOB sources CONFIGURE_DEPENDS *.cu)
list(REMOVE_ITEM sources ${wgmma_sources})
cnnbench_library(wgmma_kernels SOURCES ${wgmma_sources} LINKS cnnbench_kernels)
cnnbench_library(implicit_gemm_kernels SOURCES ${sources} LINKS cnnbench_wgmma_kernels)
# These do not warn of spills, since the largest tiles keep a few words of their outer loops on the stack.

# On some of these kernels nvcc 13.0 never finishes working out which memory each pointer is in. Its other algorithm
# for that does, and gives the same loads.
foreach(target cnnbench_implicit_gemm_kernels cnnbench_wgmma_kernels)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:SHELL:-Xcicc --Xopt -Xcicc -mem-space-alg=1>")
endforeach()

# wgmma exists only in sm_90a, whose code runs on Hopper and on nothing else. For other cards those kernels are empty.
if(CMAKE_CUDA_ARCHITECTURES MATCHES "(^|;)90(-real)?($|;)" AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.5)
  set_target_properties(cnnbench_wgmma_kernels PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(cnnbench_wgmma_kernels PRIVATE -gencode=arch=compute_90a,code=sm_90a)
  target_compile_definitions(cnnbench_wgmma_kernels PRIVATE CNNBENCH_WGMMA)
endif()
