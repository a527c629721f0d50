#include "tests/faults/random_network.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <string>

#include "network/graph/builder.h"
#include "tests/faults/small_networks.h"

namespace cnnbench {
namespace {

// No statement draws twice in one call's arguments, whose order C++ leaves to the compiler.
class RandomGraph {
 public:
  RandomGraph(unsigned seed, Operators operators)
      : operators_(operators), random_(seed), net_({between(1, 4), between(7, 13), between(7, 13)}) {}

  Network build() {
    ValueId x = one_in(8) ? pool(network_input) : network_input;
    const int filters = between(3, 12);
    x = layer(x, filters, window(x, true));
    for (int blocks = between(2, 4); blocks > 0; --blocks) {
      earlier_.push_back(x);
      x = block(x);
      for (int more = operators_ != Operators::built_in ? between(1, 2) : 0; more > 0; --more)
        x = onnx_operator(x);
    }
    for (int more = operators_ == Operators::inference ? between(1, 2) : 0; more > 0; --more)
      x = inference_operator(x);
    const int classes = between(3, 20);
    const int head = between(0, 2);
    if (head == 0) x = net_.global_average_pool(x);
    x = head == 2 ? net_.convolution("head", x, {classes}) : net_.linear("head", x, classes);
    return net_.finish({one_in(4) ? x : net_.bias(x)});
  }

 private:
  int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
  bool one_in(int count) { return between(1, count) == 1; }
  std::string name() { return "node" + std::to_string(names_++); }
  // Now and then more than one pass of a kernel's block holds.
  int channels() { return one_in(30) ? 260 : one_in(3) ? 8 * between(1, 2) : between(3, 12); }

  WindowAxis axis(int extent, bool resizes) {
    WindowAxis drawn{.size = between(1, 4), .dilation = one_in(4) ? 2 : 1};
    drawn.pad_before = between(0, drawn.span() - 1);
    drawn.pad_after = drawn.span() - 1 - drawn.pad_before;
    if (!resizes || extent < drawn.span() + 2) return drawn;
    drawn.stride = between(1, 2);
    if (one_in(2)) drawn.pad_before = drawn.pad_after = between(0, drawn.span() / 2);
    return drawn;
  }

  // Unless it `resizes`, its output is as large as its input.
  Window window(ValueId x, bool resizes) {
    const Shape shape = net_.shape(x);
    if (one_in(3)) return {axis(shape.height, resizes), axis(shape.width, resizes)};
    const int size = 2 * between(0, 2) + 1;
    return Window::square(size, resizes && shape.height > 3 ? between(1, 2) : 1, size / 2);
  }

  int groups(ValueId x, int filters) { return one_in(3) ? std::gcd(net_.shape(x).channels, filters) : 1; }

  ValueId activation(ValueId x) {
    return one_in(3) ? net_.relu(x) : net_.activation(x, static_cast<ops::Function>(between(1, 5)));
  }

  ValueId norm(ValueId x) {
    // A batch norm of a few values has gradients that are mostly rounding.
    if (one_in(3) || net_.shape(x).area() < 4) return net_.layer_norm(name(), x);
    return net_.batch_norm(name(), x, one_in(3) ? 3 : 1);
  }

  // What may follow a convolution.
  ValueId epilogue(ValueId x) {
    if (one_in(2)) x = net_.bias(x);
    if (!one_in(3)) x = norm(x);
    if (one_in(6)) x = net_.scale(name(), x, 0.5);
    return one_in(3) ? x : activation(x);
  }

  ValueId layer(ValueId x, int filters, Window its_window) {
    return epilogue(net_.convolution(name(), x, {filters, its_window, groups(x, filters)}));
  }

  ValueId pool(ValueId x) {
    const Shape shape = net_.shape(x);
    if (std::min(shape.height, shape.width) < 4) return net_.max_pool(x, Window::square(3, 1, 1));
    if (one_in(4)) return net_.max_pool(x, {{2, 1, 1, 0, 2}, {3, 2, 0, 1}});
    const int size = between(2, 3);
    const int stride = between(1, 3);
    return net_.max_pool(x, Window::square(size, stride, between(0, size / 2)));
  }

  ValueId upsample(ValueId x) {
    const int filters = between(3, 8);
    const int stride = net_.shape(x).area() > 40 ? 1 : 2;
    const Window its_window =
        one_in(2) ? Window::square(2, stride) : Window{{3, stride, 1, 0}, {2, stride, 0, 1, 2}};
    return epilogue(net_.transposed_convolution(name(), x, {filters, its_window, groups(x, filters)}));
  }

  // Several layers read one value, and their outputs are added.
  ValueId residual(ValueId x) {
    const bool wide = net_.shape(x).channels > 100;
    const bool projects = wide || one_in(2);
    const int filters = wide ? 6 : projects ? channels() : net_.shape(x).channels;
    const int stride = projects && net_.shape(x).height > 3 ? between(1, 2) : 1;
    ValueId sum = projects ? layer(x, filters, Window::square(1, stride)) : x;
    for (int branches = between(1, 3); branches > 0; --branches) {
      const ValueId branch = layer(x, filters, stride == 1 ? window(x, false) : Window::square(3, stride, 1));
      sum = one_in(2) ? net_.add(branch, sum) : net_.add(sum, branch);
    }
    return one_in(2) ? activation(sum) : sum;
  }

  // By a factor or a term for each channel, or for each pixel.
  ValueId gated(ValueId x) {
    ValueId gate = one_in(3)
                       ? net_.convolution(name(), x, {1})
                       : net_.convolution(name(), net_.global_average_pool(x), {net_.shape(x).channels});
    gate = net_.activation(net_.bias(gate), ops::Function::sigmoid);
    if (one_in(4)) return net_.add(x, gate);
    return one_in(2) ? net_.multiply(x, gate) : net_.multiply(gate, x);
  }

  ValueId joined(ValueId x) {
    std::vector<ValueId> parts;
    for (int branches = between(1, 2); branches > 0; --branches) {
      const int filters = between(3, 8);
      parts.push_back(layer(x, filters, window(x, false)));
    }
    const auto skip = std::ranges::find_if(earlier_, [&](ValueId other) {
      return net_.shape(other).height == net_.shape(x).height &&
             net_.shape(other).width == net_.shape(x).width;
    });
    parts.insert(one_in(2) ? parts.begin() : parts.end(), *skip);
    return net_.concat(parts);
  }

  ValueId view(ValueId x, const ops::View& op) { return net_.node(name(), op, {x}); }
  ValueId concat(Axis along, const std::vector<ValueId>& parts) {
    return net_.node(name(), ops::Concat{along}, parts);
  }
  ValueId slice(ValueId x, Axis along, int first, int extent) {
    return view(x, ops::View::slice(net_.shape(x), along, first, extent));
  }
  // Half of the time a multiple of 8, which is what a GPU's vectors need.
  int some_channels(bool aligned) { return aligned ? 8 * between(1, 2) : between(2, 9); }

  // A slice of the channels, or two that are joined again after one of them went through a layer.
  ValueId split(ValueId x) {
    const bool aligned = one_in(2);
    const int first = some_channels(aligned);
    const int second = some_channels(aligned);
    x = layer(x, first + second, window(x, false));
    const ValueId back = slice(x, Axis::channels, first, second);
    if (one_in(4)) return back;
    const ValueId front = slice(x, Axis::channels, 0, first);
    if (one_in(5)) return concat(Axis::channels, {back, front});
    ValueId branch = layer(back, second, window(back, false));
    if (one_in(2)) branch = net_.add(back, branch);
    return concat(Axis::channels, one_in(2) ? std::vector{front, back, branch} : std::vector{front, branch});
  }

  // As in DenseNet: each layer reads all before it, which are joined afresh or to the last concatenation.
  ValueId dense(ValueId x) {
    const bool aligned = one_in(2);
    const bool nested = one_in(2);
    x = layer(x, some_channels(aligned), {});
    std::vector<ValueId> parts{x};
    for (int layers = between(2, 3); layers > 0; --layers) {
      const ValueId input = one_in(2) ? activation(norm(x)) : x;
      const int filters = some_channels(aligned);
      parts.push_back(net_.convolution(name(), input, {filters, window(x, false)}));
      x = concat(Axis::channels, nested ? std::vector{x, parts.back()} : parts);
    }
    return x;
  }

  // Along the rows or the columns. The parts are a slice and a layer, or flattened maps as in a detector's
  // head.
  ValueId stacked(ValueId x) {
    const Shape shape = net_.shape(x);
    const Axis along = one_in(2) ? Axis::rows : Axis::columns;
    const ValueId other = layer(x, shape.channels, {});
    if (one_in(3)) {
      const auto flat = [&](ValueId map) {
        const auto area = static_cast<int>(net_.shape(map).area());
        return view(map,
                    {{shape.channels, 1, area}, {shape.channels, area}, {{0, shape.channels}, {1, area}}});
      };
      return concat(Axis::columns, {flat(other), flat(pool(x))});
    }
    const int first = between(0, shape[along] - 1);
    const ValueId part = slice(x, along, first, between(1, std::min(shape[along] - first, 3)));
    const ValueId both = concat(along, {part, other});
    return one_in(3) ? concat(along, {both, part}) : both;
  }

  // Any positions of one axis: a strided or reversed slice, padding of either kind, a gather or a repeat.
  ops::View::Pick pick(int along, int extent) {
    const int first = between(0, (extent - 1) / 2);
    ops::View::Pick padded{along, extent + between(1, 3)};
    const int before = between(0, padded.extent - extent);
    const bool zeros = one_in(2);
    switch (between(0, 6)) {
      case 0:
        return {along, (extent - first + 1) / 2, first, 2};
      case 1:
        return {along, extent - first, extent - 1, -1};
      case 2:
        for (int at = -before; at < padded.extent - before; ++at) {
          const int edge = std::clamp(at, 0, extent - 1);
          padded.positions.push_back(zeros && at != edge ? ops::View::zero : edge);
        }
        return padded;
      case 3:
        for (int i = 0; i < padded.extent; ++i) padded.positions.push_back(between(0, extent - 1));
        return padded;
      case 4:
        return {along, extent - first, first};
      default:
        return {along, extent};
    }
  }

  ValueId moved(ValueId x) {
    const int kind = between(0, 7);
    if (kind <= 1 || net_.shape(x).channels > 100) x = layer(x, 4 * between(2, 4), {});
    const auto [c, h, w] = net_.shape(x);
    const auto transposed = [&](Shape output, const std::vector<int>& source, const std::vector<int>& order) {
      ops::View op{output, source};
      for (const int each : order) op.picks.push_back({each, source[each]});
      return view(x, op);
    };
    if (kind == 0) return transposed({c, h, w}, {2, c / 2, h, w}, {1, 0, 2, 3});  // a channel shuffle
    if (kind == 1 && h * w < 100)
      return transposed({c / 4, 2 * h, 2 * w}, {c / 4, 2, 2, h, w}, {0, 3, 1, 4, 2});
    if (kind == 2 && h > 2) return transposed({h, w, c}, {c, h, w}, {1, 2, 0});
    if (kind == 3) return transposed({c, w, h}, {c, h, w}, {0, 2, 1});
    if (kind == 4) return view(x, ops::View::reshape(one_in(2) || h < 3 ? Shape{c, w, h} : Shape{h, c, w}));
    if (kind == 5 && h * w < 100)
      return view(x,
                  {{c, h, 2 * w}, {c, h, w, 1}, {{0, c}, {1, h}, {2, w}, {3, 2, 0, 0}}});  // columns repeat
    const std::vector picks{one_in(3) && c > 5 ? pick(0, c) : ops::View::Pick{0, c}, pick(1, h), pick(2, w)};
    return view(x, {{picks[0].extent, picks[1].extent, picks[2].extent}, {c, h, w}, picks});
  }

  ops::Resample::Axis taps(int extent) {
    ops::Resample::Axis axis(between(2, 7));
    for (std::vector<ops::Resample::Tap>& each : axis) {
      each.resize(between(1, 3));
      for (ops::Resample::Tap& tap : each)
        tap = {between(0, extent - 1), static_cast<float>(between(1, 8)) / 10};
    }
    return axis;
  }

  ValueId any_function(ValueId x) {
    const auto function =
        static_cast<ops::Function>(between(1, static_cast<int>(ops::Function::quantize) - 1));
    if (needs_small_positive_input(function)) x = positive(x);
    return net_.node(name(),
                     ops::Activation{function, function == ops::Function::power ? 1.5F : -0.5F, 0.75F}, {x});
  }

  // Between 0.5 and 1.5.
  ValueId positive(ValueId x) {
    const ValueId gate = net_.activation(x, ops::Function::sigmoid);
    return net_.node(name(), ops::Activation{ops::Function::affine, 1, 0.5F}, {gate});
  }

  // A value that broadcasts to the shape of `x`.
  ValueId operand(ValueId x) {
    const Shape shape = net_.shape(x);
    const auto or_one = [&](int extent) { return one_in(2) ? 1 : extent; };
    switch (between(0, 4)) {
      case 0:
        return net_.convolution(name(), net_.global_average_pool(x), {shape.channels});
      case 1:
        return net_.convolution(name(), x, {or_one(shape.channels)});
      case 2:
        return net_.scale(name(), x, -0.5);
      default:
        const ops::Constant op{{or_one(shape.channels), or_one(shape.height), or_one(shape.width)}};
        return net_.node(name(), op, {});
    }
  }

  ValueId binary(ValueId x) {
    using ops::BinaryOperator;
    const auto op = static_cast<BinaryOperator>(between(0, static_cast<int>(BinaryOperator::prelu)));
    ValueId other = operand(x);
    if (one_in(3)) std::swap(x, other);
    if (op == BinaryOperator::add) return net_.add(x, other);
    if (op == BinaryOperator::multiply) return net_.multiply(x, other);
    return net_.node(name(), ops::Binary{op}, {x, op == BinaryOperator::divide ? positive(other) : other});
  }

  // Several operators that one kernel can do. The first value may be read again at the end.
  ValueId elementwise_run(ValueId first) {
    ValueId x = first;
    for (int steps = between(2, 4); steps > 0; --steps) {
      const int kind = between(0, 5);
      if (kind == 0) x = one_in(2) ? net_.node(name(), ops::Bias{}, {x}) : net_.scale(name(), x, 0.5);
      if (kind > 0) x = kind <= 2 ? binary(x) : any_function(x);
    }
    return one_in(3) ? net_.add(x, first) : x;
  }

  ValueId onnx_operator(ValueId x) {
    const Shape shape = net_.shape(x);
    switch (between(0, 12)) {
      case 0:
      case 1:
      case 2:
        return moved(x);
      case 3:
        return split(x);
      case 4:
        return dense(x);
      case 5:
        return stacked(x);
      case 6:
        return net_.node(name(), ops::Resample{taps(shape.height), taps(shape.width)}, {x});
      case 7:
        return net_.node(name(), ops::Softmax{}, {x});
      case 8:
        return binary(x);
      case 9:
        return any_function(x);
      default:
        return elementwise_run(x);
    }
  }

  // The channels of one layer, from `first` on, as head size x heads x tokens.
  ValueId heads_of(ValueId x, int first, int size, int heads) {
    const int channels = net_.shape(x).channels;
    const auto tokens = static_cast<int>(net_.shape(x).area());
    return view(x, {{size, heads, tokens},
                    {heads, channels / heads, tokens},
                    {{1, size, first}, {0, heads}, {2, tokens}}});
  }

  ValueId attention(ValueId x) {
    const int heads = between(1, 3);
    const bool aligned = one_in(2);
    const int key_size = some_channels(aligned);
    const int value_size = some_channels(aligned);
    const ValueId all = net_.convolution(name(), x, {heads * (2 * key_size + value_size)});
    const ValueId pooled = one_in(2) ? all : pool(all);
    std::vector inputs{heads_of(all, 0, key_size, heads), heads_of(pooled, key_size, key_size, heads)};
    if (one_in(3)) return net_.node(name(), ops::MatMul{}, inputs);
    inputs.push_back(heads_of(pooled, 2 * key_size, value_size, heads));
    if (one_in(2)) {
      const Shape bias{net_.shape(inputs[1]).width, one_in(2) ? 1 : heads,
                       one_in(2) ? 1 : net_.shape(inputs[0]).width};
      inputs.push_back(net_.node(name(), ops::Constant{bias}, {}));
    }
    return net_.node(name(), ops::Attention{0.5F}, inputs);
  }

  ValueId inference_operator(ValueId x) {
    using ops::BinaryOperator;
    switch (between(0, 7)) {
      case 0: {
        const int groups = between(1, 4);
        x = layer(x, groups * between(1, 6), {});
        return activation(net_.node(name(), ops::GroupNorm{groups}, {x}));
      }
      case 1:
        return net_.node(name(), ops::LayerNorm{.centres = false}, {x});
      case 2: {
        const ops::ChannelPool op{one_in(2)};
        return net_.add(x, net_.node(name(), op, {x}));
      }
      case 3: {
        const auto test = static_cast<BinaryOperator>(between(
            static_cast<int>(BinaryOperator::equal), static_cast<int>(BinaryOperator::less_or_equal)));
        const ValueId other = operand(x);
        const ValueId truth = net_.node(name(), ops::Binary{test}, {x, other});
        const ValueId chosen = net_.node(name(), ops::Binary{BinaryOperator::where}, {other, truth});
        return net_.add(chosen, net_.node(name(), ops::Binary{BinaryOperator::unless}, {x, truth}));
      }
      case 4: {
        const ValueId exponent = positive(operand(x));
        return net_.node(name(), ops::Binary{BinaryOperator::power}, {positive(x), exponent});
      }
      default:
        return net_.shape(x).area() > 150 ? x : attention(x);
    }
  }

  ValueId block(ValueId x) {
    const int own = net_.shape(x).channels;
    switch (between(0, 10)) {
      case 0:
        return pool(x);
      case 1:
        return upsample(x);
      case 2:
      case 3:
        return residual(x);
      case 4:
        return gated(x);
      case 5:
        return joined(x);
      case 6:
        return epilogue(net_.convolution(name(), x, {own, window(x, true), own}));
      case 7:
        return activation(norm(x));
      case 8:
        return one_in(2) ? net_.add(x, x) : net_.multiply(x, activation(x));
      default:
        const int filters = own > 100 ? 5 : channels();
        return layer(x, filters, window(x, true));
    }
  }

  Operators operators_;
  std::mt19937 random_;
  NetworkBuilder net_;
  std::vector<ValueId> earlier_;  // each block's input
  int names_ = 0;
};

}  // namespace

Workload random_network(unsigned seed, Operators operators) {
  Workload workload{"random-" + std::to_string(seed), RandomGraph(seed, operators).build(), 8, 1};
  return operators == Operators::inference ? for_inference(std::move(workload)) : workload;
}

}  // namespace cnnbench
