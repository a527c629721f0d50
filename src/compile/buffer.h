#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace cnnbench::compile {

inline constexpr std::int64_t buffer_alignment = 256;

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// The arena, one of the model's flat buffers, or the one that has the first output of every image in
// inference. A step's part of that one starts at its first image, which only the device knows.
enum class Space { arena, parameters, rounded_parameters, gradients, statistics, outputs };

// Where a variable starts in one of the flat spaces. It counts values.
struct VariablePlace {
  Space space;
  std::int64_t first;
};

// A buffer that no launch uses takes no memory.
struct Buffer {
  Space space = Space::arena;
  std::int64_t offset = 0;  // in bytes; an arena's buffer gets it from `place_buffers`
  std::int64_t bytes = 0;
  std::shared_ptr<const std::vector<std::byte>> contents;  // of a table
  // Inference keeps the flat spaces on the host, and copies into the arena only the variables that it uses.
  std::optional<VariablePlace> variable;

  [[nodiscard]] bool is_uploaded() const { return contents || variable; }
};

enum class Access { read, write, read_and_write };

// What a launch does to a buffer. Lifetimes and the waits between streams follow from these alone.
struct Use {
  int buffer;
  Access access;

  [[nodiscard]] bool writes() const { return access != Access::read; }
};
using Uses = std::vector<Use>;

// An output that may take the place of an input, since each thread reads just what it then writes over.
struct InPlace {
  int output;
  int input;
};

}  // namespace cnnbench::compile
