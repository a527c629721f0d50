"""Uses of each operator, by operator and opset. Each takes a Graph and a value of 6 x 7 x 9 an image."""

import functools
import itertools

import numpy as np
from onnx import TensorProto, helper, numpy_helper

CASES = {}
END = 2**63 - 1


def add(kind, build, label="", opset=20):
    CASES.setdefault(f"{kind}-{opset}", []).append((f"{kind} {label}", build))


def case(kind, *inputs, opset=20, **attributes):
    """The operator on the value. A tuple among its other inputs is the shape of random weights."""

    def build(g, x):
        others = [g.weight(*each) if isinstance(each, tuple) else each for each in inputs]
        return g.op(kind, x, *others, **attributes)

    add(kind, build, f"{inputs} {attributes}", opset)


def pooled(g, x):
    return g.op("GlobalAveragePool", x)


def vector(g, x):
    return g.op("Flatten", pooled(g, x))


def positive(g, x):
    return g.op("Add", g.op("Sigmoid", x), 0.5)


def row(g, x):
    return g.op("Reshape", x, [0, 6, -1])


def channels_last(g, x):
    return g.op("Transpose", x, perm=[0, 2, 3, 1])


# Windows
case("Conv", (4, 6, 1, 1))
case("Conv", (4, 6, 3, 3), (4,), kernel_shape=[3, 3], pads=[1, 1, 1, 1])
case("Conv", (4, 6, 2, 3), pads=[0, 1, 2, 0], strides=[2, 1])
case("Conv", (4, 6, 3, 2), dilations=[2, 3], strides=[1, 2])
case("Conv", (4, 3, 3, 3), (4,), group=2)
case("Conv", (6, 1, 5, 5), group=6, pads=[2, 2, 2, 2], strides=[2, 2])
case("Conv", (12, 1, 3, 3), group=6)
case("Conv", (4, 6, 7, 9))
case("ConvTranspose", (6, 4, 2, 2), (4,), strides=[2, 2])
case("ConvTranspose", (6, 4, 3, 3), strides=[2, 2], pads=[1, 1, 1, 1], output_padding=[1, 1])
case("ConvTranspose", (6, 4, 4, 3), strides=[2, 1], pads=[1, 0, 2, 1])
case("ConvTranspose", (6, 2, 3, 3), (4,), group=2, dilations=[2, 1])
case("ConvTranspose", (6, 4, 3, 3), strides=[2, 2], output_shape=[14, 18])
add(
    "Conv", lambda g, x: g.op("Conv", row(g, x), g.weight(4, 6, 3), pads=[2, 1], strides=[2]), "over one axis"
)
for rule in ("VALID", "SAME_UPPER", "SAME_LOWER"):
    case("Conv", (4, 6, 2, 4), auto_pad=rule, strides=[2, 1])
    case("ConvTranspose", (6, 4, 3, 3), auto_pad=rule, strides=[2, 2])
for pool in ("MaxPool", "AveragePool"):
    case(pool, kernel_shape=[1, 1])
    case(pool, kernel_shape=[2, 3])
    case(pool, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])
    case(pool, kernel_shape=[3, 2], strides=[1, 2], pads=[0, 1, 2, 0])
    case(pool, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
    case(
        pool, kernel_shape=[2, 2], strides=[2, 2], pads=[1, 1, 1, 1], ceil_mode=1
    )  # no window starts in padding
    case(pool, kernel_shape=[2, 3], dilations=[3, 2])
    case(pool, kernel_shape=[2, 4], strides=[2, 1], auto_pad="SAME_UPPER")
    case(pool, kernel_shape=[2, 4], strides=[2, 1], auto_pad="SAME_LOWER")
    add(pool, lambda g, x, p=pool: g.op(p, row(g, x), kernel_shape=[3], strides=[2]), "over one axis")
    case(pool, kernel_shape=[7, 9])
    case(pool, kernel_shape=[7, 9], pads=[0, 0, 1, 1], strides=[2, 2])
    case(f"Global{pool}")
case("AveragePool", kernel_shape=[3, 3], pads=[1, 0, 2, 1], count_include_pad=1)
case("AveragePool", kernel_shape=[3, 3], strides=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1, ceil_mode=1)
for reduction in (
    f"Reduce{to}" for to in ("Mean", "Max", "Min", "Sum", "L1", "L2", "SumSquare", "LogSumExp")
):
    case(reduction, [2])
    case(reduction, [1, 3], keepdims=0)
    case(reduction, [2, 3])
    case(reduction, [-1, -2], keepdims=0)
    case(reduction, [1])
    case(reduction, [3], keepdims=0)
    case(reduction, axes=[2, 3], opset=11)

# Linear layers and norms
add("Gemm", lambda g, x: g.op("Gemm", vector(g, x), g.weight(6, 5)), "without a bias")
add(
    "Gemm", lambda g, x: g.op("Gemm", g.op("Flatten", x), g.weight(5, 378), g.weight(5), transB=1), "of a map"
)
add(
    "Gemm",
    lambda g, x: g.op("Gemm", vector(g, x), g.weight(6, 5), g.weight(1, 5), alpha=0.5, beta=-2.0),
    "scaled",
)
add("Gemm", lambda g, x: g.op("Gemm", vector(g, x), g.weight(6, 5), 1.5), "with one bias for all")
add("MatMul", lambda g, x: g.op("MatMul", vector(g, x), g.weight(6, 5)), "of a vector")
add("MatMul", lambda g, x: g.op("MatMul", channels_last(g, x), g.weight(6, 5)), "over channels")
case("MatMul", (9, 5))
add("BatchNormalization", lambda g, x: g.batch_norm(x, 6))
add("BatchNormalization", lambda g, x: g.batch_norm(g.op("Relu", x), 6, epsilon=0.5), "with an epsilon")
add("BatchNormalization", lambda g, x: g.batch_norm(vector(g, x), 6), "of a vector")
add(
    "LayerNormalization",
    lambda g, x: g.op("LayerNormalization", channels_last(g, x), g.weight(6), g.weight(6)),
)
case("InstanceNormalization", (6,), (6,), epsilon=0.1)
case("LayerNormalization", (9,), epsilon=0.5)
case("LayerNormalization", (7, 9), (7, 9), axis=2)
for axis in (1, 2, -1):
    case("Softmax", axis=axis)
    case("Softmax", axis=axis, opset=11)  # which takes in all the later axes too
add("Softmax", lambda g, x: g.op("Softmax", vector(g, x)), "of a vector")

# Element by element
for function in (
    "Identity",
    "Dropout",
    "Relu",
    "Sigmoid",
    "Tanh",
    "HardSwish",
    "HardSigmoid",
    "LeakyRelu",
    "Gelu",
):
    case(function)
for function in ("Erf", "Neg", "Abs", "Elu", "Mish", "Softplus"):
    case(function)
for function in ("Sin", "Cos"):
    add(function, lambda g, x, f=function: g.op(f, g.op("Mul", x, 9.0)), "over several turns")
case("Elu", alpha=0.3)
case("Pow", 2.0)
case("Pow", 3.0)
add("Pow", lambda g, x: g.op("Pow", positive(g, x), -1.5), "of a fraction")
for function in ("Exp", "Sqrt", "Reciprocal"):
    add(function, lambda g, x, f=function: g.op(f, positive(g, x)))
add("Div", lambda g, x: g.op("Div", x, positive(g, x)), "of two maps")
add("Div", lambda g, x: g.op("Div", 2.0, positive(g, x)), "with the constant first")
add("CastLike", lambda g, x: g.op("Add", x, g.op("CastLike", 3, x)))
for kind in ("Max", "Min"):
    case(kind, 0.5)
    case(kind, (6, 1, 1))
    case(
        kind,
        np.array([-1e30, 1e30, -1e9, 0, 1, -1])
        .reshape(6, 1, 1)
        .clip(*((None, 1) if kind == "Max" else (-1, None))),
    )
    add(kind, lambda g, x, k=kind: g.op(k, 0.1, x, pooled(g, x)), "of three")
case("HardSigmoid", alpha=1 / 6, beta=0.4)
case("LeakyRelu", alpha=0.1)
case("Gelu", approximate="tanh")
case("PRelu", (6, 1, 1))
case("Cast", to=TensorProto.FLOAT)
for bounds in ([0.0, 6.0], [-1.0, 0.5], [0.0], [None, 1.0], []):
    case("Clip", *bounds)
for kind in ("Add", "Sub", "Mul", "Div"):
    for shape in ((), (1,), (6, 1, 1), (1, 6, 1, 1), (9,), (1, 1, 7, 9), (6, 7, 9)):
        add(
            kind,
            lambda g, x, k=kind, s=shape: g.op(k, x, g.random.uniform(1, 2, s)),
            f"of a constant {shape}",
        )
for kind in ("Add", "Sub", "Mul"):
    add(kind, lambda g, x, k=kind: g.op(k, g.weight(6, 1, 1), x), "with the constant first")
    add(kind, lambda g, x, k=kind: g.op(k, x, g.op("Relu", x)), "of two maps")
    add(kind, lambda g, x, k=kind: g.op(k, x, x), "of a map and itself")
    add(kind, lambda g, x, k=kind: g.op(k, pooled(g, x), x), "of a vector and a map")
    add(kind, lambda g, x, k=kind: g.op(k, x, g.op("Conv", x, g.weight(1, 6, 1, 1))), "of a map and a plane")
add("Mul", lambda g, x: g.op("Mul", x, g.op("Sigmoid", x)), "as SiLU")
add("Sum", lambda g, x: g.op("Sum", x, g.op("Relu", x), pooled(g, x)))

# Moving values
case("Flatten")
add("Flatten", lambda g, x: g.op("Flatten", channels_last(g, x)), "of a transposed map")
for shape in ([0, -1], [-1, 378], [0, 0, -1], [0, 2, 3, 7, 9], [0, 9, 6, 7]):
    case("Reshape", shape)
for order in itertools.permutations([1, 2, 3]):
    case("Transpose", perm=[0, *order])
for axis in (1, 2, -1):
    add("Concat", lambda g, x, a=axis: g.op("Concat", x, g.op("Relu", x), x, axis=a), f"on axis {axis}")
    add(
        "Split", lambda g, x, a=axis: g.op("Split", x, axis=a, num_outputs=2, outputs=2)[1], f"on axis {axis}"
    )
add("Concat", lambda g, x: g.op("Concat", x, axis=1), "of one value")
add("Split", lambda g, x: g.op("Split", x, [1, 3, 2], axis=1, outputs=3)[1], "by sizes")
add("Split", lambda g, x: g.op("Split", x, split=[2, 4], axis=1, outputs=2)[1], "by sizes", opset=11)
add("Split", lambda g, x: g.op("Split", x, axis=1, outputs=3)[2], "evenly", opset=11)
case("Slice", [1], [4], [1])
case("Slice", [0, 1], [END, END], [2, 3], [2, 2])
case("Slice", [-3], [-1], [-1])
case("Slice", [-1], [-END], [2], [-2])
case("Slice", [0, 2], [END, 100])
case("Gather", [4, 0, -1], axis=1)
case("Gather", 2, axis=3)
case("Tile", [1, 2, 1, 3])
add("Expand", lambda g, x: g.op("Expand", pooled(g, x), [1, 2, 3]))
case("Unsqueeze", [2, -1])
case("Unsqueeze", axes=[1], opset=11)
add("Squeeze", lambda g, x: g.op("Squeeze", pooled(g, x), [2, -1]))
add("Squeeze", lambda g, x: g.op("Squeeze", pooled(g, x), axes=[2, 3]), opset=11)
for mode in ("constant", "reflect", "edge", "wrap"):
    case("Pad", [0, 0, 1, 2, 0, 0, 3, 0], mode=mode)
case("Pad", [0, 1, 0, 0, 0, 2, 0, 0], 1.5)
case("Pad", [0, 0, -1, 1, 0, 0, 2, -3])
case("Pad", [1, 2], None, [-1])
for mode in ("reflect", "edge", "wrap"):
    case("Pad", [0, 0, 2, -3, 0, 0, -2, 4], mode=mode)
for mode in ("DCR", "CRD"):
    add(
        "DepthToSpace",
        lambda g, x, m=mode: g.op(
            "DepthToSpace", g.op("Concat", x, g.op("Relu", x), axis=1), blocksize=2, mode=m
        ),
        mode,
    )
add("SpaceToDepth", lambda g, x: g.op("SpaceToDepth", g.op("MaxPool", x, kernel_shape=[2, 2]), blocksize=2))
for grid in ("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"):
    for mode in ("nearest", "linear", "cubic"):
        case("Resize", None, [1.0, 1.0, 2.0, 2.0], mode=mode, coordinate_transformation_mode=grid)
        case("Resize", None, [1.0, 1.0, 0.75, 1.5], mode=mode, coordinate_transformation_mode=grid)
        case("Resize", None, None, [1, 13], axes=[2, 3], mode=mode, coordinate_transformation_mode=grid)
for rounding in ("floor", "ceil", "round_prefer_ceil"):
    case(
        "Resize",
        None,
        [1.0, 1.0, 2.0, 4.0],
        nearest_mode=rounding,
        coordinate_transformation_mode="asymmetric",
    )
case("Resize", None, [1.0, 1.0, 2.0, 2.0], mode="cubic", cubic_coeff_a=-0.5)
case("Resize", np.float32([]), [1.0, 1.0, 2.0, 2.0], mode="linear", opset=11)


for opset in (7, 9, 10):
    case("Clip", min=-1.0, max=0.5, opset=opset)
    case("Pad", pads=[0, 0, 1, 2, 0, 0, 3, 0], value=1.5, opset=opset)
    case("Dropout", ratio=0.3, opset=opset)
for mode in ("nearest", "linear"):
    case("Upsample", scales=[1.0, 1.0, 2.0, 1.5], mode=mode, opset=7)
    case("Upsample", [1.0, 1.0, 2.0, 1.5], mode=mode, opset=9)
    case("Resize", [1.0, 1.0, 0.6, 1.5], mode=mode, opset=10)
case("Slice", starts=[1], ends=[4], axes=[2], opset=9)
add(
    "Resize",
    lambda g, x: g.op("Resize", channels_last(g, x), None, [1.0, 2.0, 2.0, 1.0], mode="linear"),
    "NHWC",
)
case("Einsum", (6, 4), equation="bchw,cd->bdwh")
case("Einsum", equation="b...w->bw...")
add("Einsum", lambda g, x: g.op("Einsum", x, g.op("Tanh", x), equation="bcqd,bckd->bkq"), "of two maps")
case("LRN", size=3, alpha=0.1)
case("CumSum", 1, exclusive=1)
case("CumSum", 3, reverse=1)
add("ReduceProd", lambda g, x: g.op("ReduceProd", positive(g, x), [1, 2]))
add("Pow", lambda g, x: g.op("Pow", positive(g, x), g.op("Tanh", x)), "of two maps")
for kind in ("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"):
    add("Where", lambda g, x, k=kind: g.op("Where", g.op(k, g.op("Relu", x), 0.0), x, pooled(g, x)), kind)
add("Where", lambda g, x: g.op("Where", g.random.normal(size=(7, 9)) > 0, 1.5, x), "by a constant")


# Operators that are made of simpler ones
for attributes in ({}, {"alpha": 1.7}):
    case("Celu", **attributes)
    case("ThresholdedRelu", **attributes)
case("Shrink")
case("Shrink", lambd=1.5, bias=0.4)
case("MeanVarianceNormalization", axes=[2, 3])
case("MeanVarianceNormalization", axes=[1])
case("CenterCropPad", [4, 12], axes=[2, -1])
case("CenterCropPad", [9, 4], axes=[1, 3])
case("LpPool", kernel_shape=[3, 2])
case("LpPool", kernel_shape=[3, 3], p=3, strides=[2, 2], pads=[1, 0, 1, 2])
case("LpPool", kernel_shape=[2, 2], p=1, strides=[2, 2], ceil_mode=1)
case("LpPool", kernel_shape=[2, 3], dilations=[2, 1])
case("GlobalLpPool")
case("GlobalLpPool", p=3)


def rotate(g, x, merges_heads, **attributes):
    x = g.op("Slice", x, [0], [8], [3])
    tokens = 6 if merges_heads else 7
    if merges_heads:
        x, attributes = g.op("Reshape", x, [0, 6, 56]), {**attributes, "num_heads": 7}
    positions = g.op("Expand", np.arange(tokens)[::-1], g.op("Concat", size(g, x, 0), [1], axis=0))
    pairs = attributes.get("rotary_embedding_dim", 8) // 2
    return g.op("RotaryEmbedding", x, g.weight(9, pairs), g.weight(9, pairs), positions, **attributes)


for merges_heads, interleaved, turned in itertools.product((False, True), (0, 1), (4, 8)):
    options = {"merges_heads": merges_heads, "interleaved": interleaved, "rotary_embedding_dim": turned}
    add("RotaryEmbedding", functools.partial(rotate, **options), str(options), opset=23)


# Sequences and optionals
def edit_a_sequence(g, x):
    parts = g.op("SequenceInsert", g.op("SequenceEmpty"), g.op("Neg", x))
    parts = g.op("SequenceInsert", g.op("SequenceInsert", parts, x), g.op("Tanh", x), -1)
    parts = g.op("SequenceErase", g.op("SequenceInsert", parts, g.op("Relu", x), 0), 1)
    return g.op("ConcatFromSequence", g.op("SequenceErase", parts), axis=2)


def stack(g, x):
    return g.op("ConcatFromSequence", g.op("SequenceConstruct", x, g.op("Tanh", x)), axis=-2, new_axis=1)


def unbind(g, x):
    rows = g.op("SplitToSequence", x, axis=2, keepdims=0)
    same_by_pytorch = g.op("SplitToSequence", x, 1, axis=2, keepdims=0)
    return g.op("Mul", g.op("SequenceAt", rows, -2), g.op("SequenceAt", same_by_pytorch, 1))


def last_chunk(g, x):
    chunks = g.op("SplitToSequence", x, 4, axis=-1)
    return g.op("SequenceAt", chunks, g.op("Sub", g.op("SequenceLength", chunks), 1))


def unwrap_an_optional(g, x):
    held, empty = (
        g.op("Optional", x),
        g.op("Optional", type=helper.make_tensor_type_proto(TensorProto.FLOAT, [])),
    )
    gains = [g.op("Where", g.op("OptionalHasElement", each), 2.0, 5.0) for each in (held, empty)]
    return g.op("Mul", g.op("OptionalGetElement", held), g.op("Sub", *gains))


for build in (edit_a_sequence, stack, unbind, last_chunk, unwrap_an_optional):
    add("sequences", build, build.__name__)


# Control flow
def branch_in_a_scan(g, x):
    def body(b, total, gain):
        then = b.subgraph(lambda c: [c.op("Add", total, x)], [], [TensorProto.FLOAT])
        otherwise = b.subgraph(lambda c: [c.op("Mul", total, gain)], [], [TensorProto.FLOAT])
        return [b.op("If", b.op("Less", gain, 0.0), then_branch=then, else_branch=otherwise)]

    subgraph = g.subgraph(body, [TensorProto.FLOAT] * 2, [TensorProto.FLOAT])
    return g.op("Scan", x, [0.5, -1.0, 2.0], body=subgraph, num_scan_inputs=1)


add("control_flow", branch_in_a_scan)


# The arithmetic on shapes and constants that exporters write
def size(g, x, axis):
    return g.op("Unsqueeze", g.op("Gather", g.op("Shape", x), axis), [0])


def shuffle_channels(g, x):
    half = g.op("Cast", g.op("Div", size(g, x, 1), 2), to=TensorProto.INT64)
    groups = g.op("Reshape", x, g.op("Concat", size(g, x, 0), [2], half, g.op("Shape", x, start=2), axis=0))
    return g.op("Reshape", g.op("Transpose", groups, perm=[0, 2, 1, 3, 4]), g.op("Shape", x))


def second_chunk(g, x):
    half = g.op("Div", g.op("Add", size(g, x, 2), 1), 2)
    return g.op("Slice", x, half, g.op("Mul", half, 2), [2])


def resize_to_a_size(g, x):
    sizes = g.op("Concat", g.op("Slice", g.op("Shape", x), [0], [2]), [10, 11], axis=0)
    return g.op("Resize", x, None, None, sizes, mode="linear")


def pad_as_pytorch_does(g, x):
    zeros = g.op("ConstantOfShape", g.op("Sub", [8], 4), value=numpy_helper.from_array(np.int64([0])))
    pairs = g.op("Reshape", g.op("Concat", [1, 2, 0, 3], zeros, axis=0), [-1, 2])
    flipped = g.op("Slice", pairs, [-1], [-END], [0], [-1])
    return g.op("Pad", x, g.op("Reshape", g.op("Transpose", flipped, perm=[1, 0]), [-1]))


def add_a_grid(g, x):
    columns = g.op("Cast", g.op("Range", 0, g.op("Gather", g.op("Shape", x), 3), 1), to=TensorProto.FLOAT)
    return g.op("Add", x, g.op("Expand", g.op("Add", columns, g.op("Constant", value_float=0.5)), [7, 1]))


def compute_weights(g, x):
    weights = g.op("Constant", value=numpy_helper.from_array(g.random.normal(size=(6, 5)).astype(np.float32)))
    turned = g.op("Transpose", g.op("Identity", g.op("Mul", weights, 0.5)))
    return g.op("Conv", x, g.op("Reshape", turned, g.op("Constant", value_ints=[5, 6, 1, 1])))


for build in (
    shuffle_channels,
    second_chunk,
    resize_to_a_size,
    pad_as_pytorch_does,
    add_a_grid,
    compute_weights,
):
    add("folding", build, build.__name__)


def fold(kind, compute):
    """Adds the constant that `compute` makes to the value's columns."""
    add("folding", lambda g, x: g.op("Add", x, g.op("Cast", compute(g), to=TensorProto.FLOAT)), kind)


REALS, INTEGERS = np.linspace(-2.5, 1.5, 9), np.arange(-4, 5)
for kind in ("Floor", "Ceil", "Round", "Sin", "Cos", "Abs", "Neg", "Exp", "Sigmoid", "Tanh", "Erf", "Relu"):
    fold(kind, lambda g, k=kind: g.op(k, REALS))
for kind in ("Log", "Sqrt", "Reciprocal"):
    fold(kind, lambda g, k=kind: g.op(k, REALS + 3))
for kind in ("Div", "Mod", "Pow", "Max", "Min", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"):
    fold(kind, lambda g, k=kind: g.op(k, INTEGERS, 3))
for kind in ("And", "Or"):
    fold(kind, lambda g, k=kind: g.op(k, REALS < 0, g.op("Not", INTEGERS % 2 == 0)))
fold("Mod as in C", lambda g: g.op("Mod", INTEGERS, 3, fmod=1))
fold("Cast to integers", lambda g: g.op("Cast", REALS, to=TensorProto.INT64))
fold("Where", lambda g: g.op("Where", REALS < 0, INTEGERS, 7))
fold("ReduceProd", lambda g: g.op("ReduceProd", [2, 3, -4]))
fold("Size", lambda g: g.op("Size", REALS))
