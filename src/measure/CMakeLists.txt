# The kernel benchmarks carry the same tags as a run.
cnnbench_library(tags SOURCES host.cpp tags.cpp LINKS cnnbench_cards cnnbench_engine cnnbench_record cnnbench_version)

cnnbench_sources(sources)
list(FILTER sources EXCLUDE REGEX "/(host|inspection|tags)\\.cpp$")
cnnbench_library(measure SOURCES ${sources}
  LINKS cnnbench_calibration cnnbench_check cnnbench_doctor cnnbench_monitor cnnbench_peak cnnbench_registry cnnbench_tags)
set_target_properties(cnnbench_measure PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(cnnbench_measure PRIVATE -O1)

cnnbench_library(inspection SOURCES inspection.cpp LINKS cnnbench_measure cnnbench_verify)

target_link_libraries(cnnbench_measure PRIVATE Eigen3::Eigen)
add_subdirectory(parallel)
add_subdirectory(score)
