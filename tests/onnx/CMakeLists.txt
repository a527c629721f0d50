cnnbench_python_test(onnx.operators ${CMAKE_CURRENT_SOURCE_DIR}/test_operators.py)
cnnbench_python_test(onnx.folding ${CMAKE_CURRENT_SOURCE_DIR}/test_folding.py)
cnnbench_python_test(onnx.control_flow ${CMAKE_CURRENT_SOURCE_DIR}/test_control_flow.py)
cnnbench_python_test(onnx.random_graphs ${CMAKE_CURRENT_SOURCE_DIR}/test_random_graphs.py)
cnnbench_python_test(onnx.files ${CMAKE_CURRENT_SOURCE_DIR}/test_files.py)
cnnbench_python_test(onnx.quantized ${CMAKE_CURRENT_SOURCE_DIR}/test_quantized.py)
cnnbench_python_test(onnx.specification ${CMAKE_CURRENT_SOURCE_DIR}/test_specification.py)
cnnbench_python_test(onnx.models ${CMAKE_CURRENT_SOURCE_DIR}/test_models.py)

add_executable(onnx_evaluate evaluate.cpp)
target_link_libraries(onnx_evaluate PRIVATE cnnbench_onnx cnnbench_check)

cnnbench_test(onnx SOURCES layout_test.cpp LINKS cnnbench_onnx)
