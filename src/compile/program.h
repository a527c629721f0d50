// A step as a list of launches on numbered buffers. It is plain data, so that its memory, its streams' waits
// and its costs can all be worked out from what each launch reads and writes.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "compile/launches.h"

namespace cnnbench::compile {

// The arena, or one of the model's flat buffers.
enum class Space { arena, parameters, rounded_parameters, gradients, statistics };
inline constexpr int space_count = 5;

struct Buffer {
  Space space = Space::arena;
  std::int64_t offset = 0;  // in bytes; an arena's buffer gets it from `place_buffers`
  std::int64_t bytes = 0;
};

// Weight gradients run on the side.
enum class Stream { side, exchange, main };
inline constexpr int stream_count = 3;

struct Instruction {
  Launch launch;
  std::string_view kernel;  // such as "weight_gradient" or "recompute"
  ValueId value = 0;        // the output of the fusion that it is part of
  Stream stream = Stream::main;
  std::vector<int> waits;  // earlier instructions, on other streams, that must finish first

  // Without the operands that are none.
  [[nodiscard]] Uses uses() const {
    Uses all = std::visit([](const auto& any) { return any.uses(); }, launch);
    std::erase_if(all, [](const Use& use) { return !use.region; });
    return all;
  }
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&launch);
  }
  // Null unless it belongs to one of our own convolutions.
  [[nodiscard]] launch::Tiling* tiling() {
    return std::visit(
        [](auto& any) -> launch::Tiling* {
          if constexpr (requires { any.tiling; }) return &any.tiling;
          return nullptr;
        },
        launch);
  }
  [[nodiscard]] const launch::Tiling* tiling() const { return const_cast<Instruction*>(this)->tiling(); }
  // The convolution that it runs, whoever's the kernel is; or one of several. May be null.
  [[nodiscard]] const launch::Convolve* convolution() const {
    if (const auto* forward = as<launch::MergedForward>()) return &forward->convolve;
    if (const auto* backward = as<launch::MergedBackward>()) return &backward->convolve;
    if (const auto* block = as<launch::InvertedResidual>()) return &block->depthwise;
    if (const auto* block = as<launch::BackToBack>()) return &block->widen;
    if (const auto* stem = as<launch::Stem>()) return &stem->first;
    return as<launch::Convolve>();
  }
  // An output that may take the place of an input, since each thread reads just what it then writes over.
  struct InPlace {
    Region output;
    Region input;
  };
  [[nodiscard]] std::optional<InPlace> in_place() const {
    const auto* block = as<launch::BackToBack>();
    if (block == nullptr || !block->widen.residual) return std::nullopt;
    return InPlace{block->widen.output, block->widen.residual};
  }
  // Whether the kernel is ours.
  [[nodiscard]] bool is_merged() const { return tiling() != nullptr && convolution() != nullptr; }
};

struct Program {
  // These run once for each set of weights, and every step may read what they write.
  std::vector<Instruction> preparations;
  std::vector<Instruction> instructions;
  std::vector<Buffer> buffers;  // each convolution's workspace starts as the most that it may ask for
  std::int64_t arena_bytes = 0;
  // Each of the model's spaces has a buffer for each of its variables, in order, from this one on.
  std::array<int, space_count> first_buffers{};

  [[nodiscard]] Region variable(Space space, int index) const {
    const int buffer = first_buffers.at(static_cast<std::size_t>(space)) + index;
    return {buffer, 0, buffers.at(buffer).bytes};
  }
};

}  // namespace cnnbench::compile
