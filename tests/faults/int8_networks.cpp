#include "tests/faults/int8_networks.h"

#include "engine/cpu/cpu_engine.h"
#include "engine/cpu/starting_state.h"

namespace cnnbench {

CalibratedWorkload calibrated_on_the_cpu(const Workload& workload, std::uint64_t seed) {
  const Workload inference = workload.task == Task::infer ? workload : for_inference(workload);
  CalibratedWorkload model =
      calibrate(cpu_engine_factory(), {.workload = &inference, .schedule = {8, 8}, .seed = seed},
                starting_state(inference, seed));
  model.workload.weights = std::make_shared<const ModelState>(model.start);
  return model;
}

}  // namespace cnnbench
