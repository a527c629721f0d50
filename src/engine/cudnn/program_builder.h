#pragma once

#include <deque>

#include "engine/cudnn/program.h"

namespace cnnbench::cudnn {

// Behind `build_program`. Its halves are in program_forward.cpp and program_backward.cpp.
class ProgramBuilder {
 public:
  ProgramBuilder(const NetworkLayout& layout, int images, const Economy& economy);
  [[nodiscard]] Program take() { return std::move(program_); }

 private:
  // One reader's share of the gradient of a layer's output.
  struct Term {
    Buffer buffer = no_buffer;
    bool disposable = true;  // nothing else reads it, so it may be overwritten
    int sampling = 1;
  };

  struct Saved {
    Buffer weights = no_buffer;
    Buffer product = no_buffer;
    Buffer factors = no_buffer;
    Buffer output = no_buffer;  // none for a shortcut whose reader applies its norm
    Buffer mask = no_buffer;
    Buffer winners = no_buffer;
    Buffer winning_products = no_buffer;
    bool dropped = false;  // the backward pass must recompute `output`
    std::vector<Term> terms;
  };

  void forward(int index);
  void activate(int index);
  [[nodiscard]] bool normalized_by_reader(int index) const;
  [[nodiscard]] bool is_recomputable(int index) const;
  [[nodiscard]] bool is_in_first_third(int index) const;

  void backward(int index);
  Buffer product_gradient(int index);
  void convolution_gradients(int index, Buffer gradient);
  void data_gradient(int index, Buffer gradient);
  void weight_gradient(int index, Buffer gradient);
  Operation sum_of_terms(int index, Action action, bool stored);
  void add_term(int index, Term term);
  void await_weight_gradients(std::size_t left_running);

  Buffer buffer(std::int64_t bytes);
  Buffer tensor(const Layout& layout);
  Buffer per_channel(int index, int arrays);
  Buffer partial_sums(int index);
  void convolve(int index, Pass pass, Buffer input, Buffer weights, Buffer product);
  void show(int index, Signal signal, Buffer tensor);
  void emit(const Operation& operation) { program_.operations.push_back(operation); }
  [[nodiscard]] const Layer& layer_at(int index) const { return layout_.network().layers.at(index); }
  Saved& saved(int index) { return saved_.at(index + 1); }

  const NetworkLayout& layout_;
  int images_;
  Economy economy_;
  std::vector<Saved> saved_;
  std::deque<int> running_weight_gradients_;
  Program program_;
};

}  // namespace cnnbench::cudnn
