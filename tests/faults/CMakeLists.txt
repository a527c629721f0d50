# Engines with planted faults, and small networks, for the tests of the check, of `run` and on the GPU.
cnnbench_library(faults LINKS cnnbench_calibration cnnbench_check cnnbench_cpu)
target_compile_options(cnnbench_faults PRIVATE -O1)
