// A step's instructions as the merging pass reads and edits them. They are named by their places in the list.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "compile/program.h"

namespace cnnbench::compile {

// Whether the order of two launches matters.
bool conflict(const Uses& earlier, const Uses& later);

// An edit that leaves the step's results as they were.
struct Merge {
  // Instructions that one of our own convolutions replaces. Two groups' ranges do not overlap.
  struct Group {
    std::set<int> members;
    Instruction merged;
    std::vector<Instruction> following;
  };

  std::vector<Group> groups;
  std::set<int> dropped;
  std::map<int, Instruction> changed;
};

class Listing {
 public:
  Listing(Program& program, const NetworkLayout& layout);

  [[nodiscard]] const NetworkLayout& layout() const { return layout_; }
  [[nodiscard]] const Instruction& operator[](int place) const { return program_.instructions.at(place); }
  // Null unless there is an instruction, and it is of this kind.
  template <class Kind>
  [[nodiscard]] const Kind* as(std::optional<int> place) const {
    return place ? (*this)[*place].as<Kind>() : nullptr;
  }

  // A node's pass, while a library has it.
  [[nodiscard]] std::optional<int> find(ValueId node, Pass pass) const;
  // What last wrote the region's buffer before an instruction.
  [[nodiscard]] std::optional<int> writer(const Region& region, int before) const;

  struct Readers {
    std::vector<int> launches;
    std::vector<int> shows;
  };
  // Of what an instruction wrote to the region's buffer.
  [[nodiscard]] Readers readers(const Region& region, int after) const;

  [[nodiscard]] Region variable(Space space, int index) const { return program_.variable(space, index); }
  // A buffer that no instruction comes to use takes no memory.
  Region new_buffer(std::int64_t bytes);

  // False if another instruction has to run between two members of a group.
  [[nodiscard]] bool allows(const Merge& merge) const { return order_after(merge).has_value(); }
  void apply(const Merge& merge);

 private:
  [[nodiscard]] std::optional<std::vector<const Instruction*>> order_after(const Merge& merge) const;
  void list_uses();

  Program& program_;
  const NetworkLayout& layout_;
  std::vector<Uses> uses_;
};

}  // namespace cnnbench::compile
