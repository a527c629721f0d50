#pragma once

#include <vector>

#include "compile/schedule/program.h"

namespace cnnbench::compile {

// Fills in the instructions' waits, so that the streams give the result of running the list in order:
// - Where two instructions use a buffer and either writes it, the later waits for the earlier.
// - In training, another stream's instruction starts no sooner than its place in the list, which is how
//   lowering picks what it runs beside.
// - In training, the side stream falls only a few instructions behind, since each holds on to its operands.
void order_streams(Program& program);

// Makes the main stream wait for the oldest side instruction that may be running at this time. Returns false
// if there is none.
bool overlap_less_at(Program& program, int time);

// For each instruction, the last one that may start before it has finished.
std::vector<int> last_overlapping(const Program& program);
// And the first. A branch on the side may start before instructions that are listed ahead of it.
std::vector<int> first_overlapping(const Program& program);

}  // namespace cnnbench::compile
