foreach(part graph models workload quantization onnx reference)
  add_subdirectory(${part})
endforeach()
