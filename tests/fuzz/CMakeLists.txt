option(CNNBENCH_LIBFUZZER "Build fuzz_readers with clang's libFuzzer instead of the seeded round" OFF)

set(sanitize -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
include(CheckCXXSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS ${sanitize})
check_cxx_source_compiles("int main() {}" CNNBENCH_HAS_SANITIZERS)
if(NOT CNNBENCH_HAS_SANITIZERS)
  message(STATUS "The compiler has no ASan and UBSan: the readers are fuzzed without them")
  set(sanitize "")
endif()

if(CNNBENCH_LIBFUZZER)
  list(APPEND sanitize -fsanitize=fuzzer -O1)
  add_executable(fuzz_readers readers.cpp)
else()
  add_executable(fuzz_readers readers.cpp seeded_round.cpp)
  file(GLOB_RECURSE samples ${PROJECT_SOURCE_DIR}/tests/results/samples/*)
  add_test(NAME fuzz.readers COMMAND fuzz_readers 100 ${samples})
  # LeakSanitizer needs ptrace, which containers often forbid.
  set_tests_properties(fuzz.readers PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endif()

# The readers once more, as one file with the sanitizers.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/record/*.cpp)
list(APPEND sources ${PROJECT_SOURCE_DIR}/src/results/ranking/statistics.cpp)
foreach(name csv dates gpu_insights grid input json_objects json_reader kernel_json labels log_reader numbers pattern
             post reader report_reader runs_json table_cell table_header table_reader text_file)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/src/results/import/${name}.cpp)
endforeach()
cnnbench_library(sanitized_readers SOURCES ${sources} LINKS fmt::fmt nlohmann_json::nlohmann_json cnnbench_text_libraries
  cnnbench_reader_libraries cnnbench_catalogue)
set_target_properties(cnnbench_sanitized_readers PROPERTIES UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(cnnbench_sanitized_readers PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(cnnbench_sanitized_readers PUBLIC -O0 ${sanitize})
# Older ASan cannot start in a position-independent program on newer kernels.
target_link_options(cnnbench_sanitized_readers PUBLIC ${sanitize} -no-pie)
target_link_libraries(fuzz_readers PRIVATE cnnbench_sanitized_readers)

# The ONNX reader likewise. tests/onnx makes its samples.
set(network ${PROJECT_SOURCE_DIR}/src/network)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${network}/onnx/*.cpp ${network}/graph/*.cpp ${network}/quantization/*.cpp)
list(FILTER sources EXCLUDE REGEX "/onnx_workload\\.cpp$")
cnnbench_library(sanitized_onnx SOURCES ${sources} LINKS fmt::fmt cnnbench_cpu)
set_target_properties(cnnbench_sanitized_onnx PROPERTIES UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(cnnbench_sanitized_onnx PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(cnnbench_sanitized_onnx PUBLIC -O0 ${sanitize})
target_link_options(cnnbench_sanitized_onnx PUBLIC ${sanitize} -no-pie)
add_executable(fuzz_onnx onnx_reader.cpp)
target_link_libraries(fuzz_onnx PRIVATE cnnbench_sanitized_onnx)
