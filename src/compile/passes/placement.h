// Finds the values that can be written straight into the concat that reads them, through any reshapes and
// transposes on the way.
#pragma once

#include <optional>
#include <vector>

#include "compile/passes/layout.h"

namespace cnnbench::compile {

// A view of the dense tensor of another value, or of its own.
struct Home {
  ValueId owner;
  TensorType type;
};

// One for each value. Every concat has one.
std::vector<std::optional<Home>> find_homes(const NetworkLayout& layout);

// A concat's inputs. Where neighbours are all the slices of one value, in order, that value stands for them.
std::vector<ValueId> concat_parts(const Network& network, ValueId concat);

}  // namespace cnnbench::compile
