// The algebra of views. A Layout says where each value of a tensor lies in its source, whatever the axes of
// either. Its size follows the number of axes, and never the number of values.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "network/graph/ops/view.h"

namespace cnnbench::onnx {

using Dims = std::vector<std::int64_t>;
using Pick = ops::View::Pick;

class Layout {
 public:
  // One axis of the source, and what the tensor takes from it. The pick's `axis` is unused.
  struct Factor {
    std::int64_t stride = 1;
    int size = 1;
    Pick pick;
    bool operator==(const Factor&) const = default;
  };
  using Factors = std::vector<Factor>;

  // All of the source's values, in their order.
  Layout() = default;
  // There is one pick for each of the source's axes.
  Layout(const Dims& source, const std::vector<Pick>& picks);

  [[nodiscard]] bool is_identity() const { return factors_.empty(); }
  // Whether it has each of the source's values once.
  [[nodiscard]] bool is_permutation() const;
  // Whether any of its values is a padding's zero.
  [[nodiscard]] bool pads() const;
  // Of a permutation.
  [[nodiscard]] Layout inverse() const;
  // `next`, applied to this one's result. It is empty when one View cannot do both.
  [[nodiscard]] std::optional<Layout> then(const Layout& next) const;

  // Wherever the positions allow it, the channels, rows and columns of both shapes get axes of their own.
  [[nodiscard]] ops::View as_view(const Shape& from, const Shape& to) const;

  bool operator==(const Layout&) const = default;

 private:
  // Brings them to the form with the fewest factors, so that equal layouts compare equal.
  explicit Layout(Factors factors);

  Factors factors_;  // in the tensor's order, the outermost first
};

}  // namespace cnnbench::onnx
