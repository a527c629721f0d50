file(GLOB sources CONFIGURE_DEPENDS *.cpp operators/*.cpp)
# The cpu engine works out the layers that read only constants.
cnnbench_library(onnx SOURCES ${sources} LINKS cnnbench_quantization cnnbench_cpu)
set_target_properties(cnnbench_onnx PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(cnnbench_onnx PRIVATE -O1)
