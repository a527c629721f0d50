"""An operator that reads only constants is worked out as the file is read."""

import itertools

import numpy as np
import pytest
from graphs import Graph
from onnx import TensorProto
from operator_cases import CASES

ONLY_THE_SUM = ["global average pool", "constant", "add"]


def graph(opset=20):
    return Graph(opset, shape=("batch", 1, 2, 2))


def added_to_the_image(g, *constants):
    """A model whose only work is to add the image's mean to all of the constants."""
    row = g.op("Concat", *(g.op("Reshape", each, [1, -1]) for each in constants), axis=1)
    return g.model(g.op("Add", g.op("Flatten", g.op("GlobalAveragePool", g.input)), row))


@pytest.mark.parametrize("name", CASES)
def test_every_operator_is_folded_to_what_onnx_runtime_gives(difference, operators, name):
    g = graph(int(name.split("-")[1]))
    x = g.constant(g.random.normal(scale=2, size=(2, 6, 7, 9)))
    model = added_to_the_image(g, *(build(g, x) for _, build in CASES[name]))
    assert difference(model) is None
    assert operators(model) == ONLY_THE_SUM


def determinants(g):
    return [g.op("Det", each) for each in (g.weight(2, 3, 5, 5), [[0.0, 2], [3, 1]], [[1.0, 2], [2, 4]])]


def bits(g):
    small = np.uint8([0, 1, 77, 200, 255])
    nibbles = g.op("BitwiseAnd", g.op("BitShift", small, np.uint8(4), direction="RIGHT"), np.uint8(15))
    return [
        g.op("BitwiseNot", nibbles),
        g.op("BitwiseNot", g.op("Cast", small, to=TensorProto.INT64)),
        g.op("BitwiseNot", np.int16([-300, 0, 5])),
        g.op("BitwiseNot", g.op("CastLike", np.int32([1, 258]), g.op("Gather", small, [3, 1]))),
        g.op("BitwiseNot", g.op("Range", 0, 5, 2)),
        g.op("BitwiseNot", g.op("Shape", small)),
        g.op("CastLike", [0, 5], g.op("Less", 1.0, 2.0)),
        g.op("CastLike", [0.5, -2.5], np.int8(0)),
        g.op("BitShift", small, np.uint8([1, 7, 2, 1, 3]), direction="LEFT"),
        g.op("BitShift", np.uint32([3, 2**31 + 1]), np.uint32(9), direction="LEFT"),
    ]


def hardmaxes(g):
    tied = np.round(g.random.normal(size=(3, 4, 5)))
    return [g.op("Hardmax", tied), g.op("Hardmax", tied, axis=0), g.op("Hardmax", tied, axis=1)]


def reversals(g):
    x = g.weight(3, 4, 2)
    return [
        g.op("ReverseSequence", x, [3, 1, 2, 3]),
        g.op("ReverseSequence", x, [4, 1, 3], batch_axis=0, time_axis=1),
    ]


def uniques(g):
    x = g.random.integers(2, size=(2, 9, 1)).astype(np.float32)
    forms = itertools.product(({}, {"axis": 1}), (0, 1))
    return [each for axis, order in forms for each in g.op("Unique", x, sorted=order, outputs=4, **axis)]


def batched_lookups(g):
    x = g.weight(2, 3, 4, 5)
    return [g.op("GatherND", x, g.random.integers(-3, 3, (2, 3, 2)), batch_dims=shared) for shared in (1, 2)]


def windows(g):
    kinds = ("HannWindow", "HammingWindow", "BlackmanWindow")
    return [g.op(kind, 9, periodic=periodic) for kind in kinds for periodic in (0, 1)]


def transforms(g):
    reals, pairs = g.weight(2, 6, 5, 1), g.weight(2, 6, 5, 2)
    return [
        g.op("DFT", reals, None, 1, onesided=1),
        g.op("DFT", pairs, None, -2),
        g.op("DFT", pairs, 8, 2, inverse=1),
        g.op("DFT", reals, 4, 1),
    ]


def affine_grids(g):
    sizes = ([2, 3, 4, 5], [2, 1, 3, 2, 4])
    return [
        g.op("AffineGrid", g.weight(2, len(size) - 2, len(size) - 1), size, align_corners=corners)
        for size, corners in itertools.product(sizes, (0, 1))
    ]


def samples(g):
    forms = itertools.product(("linear", "nearest", "cubic"), ("zeros", "border", "reflection"), (0, 1))
    x, grid = g.weight(2, 3, 4, 5), g.random.uniform(-2.5, 2.5, (2, 6, 7, 2))
    return [
        g.op("GridSample", g.weight(2, 2, 3, 4, 5), g.random.uniform(-1.2, 1.2, (2, 2, 3, 4, 3))),
        *(
            g.op("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=corners)
            for mode, padding, corners in forms
        ),
    ]


def patches(g):
    return [
        g.op("Col2Im", g.weight(2, 12, 9), [4, 5], [2, 3]),
        g.op(
            "Col2Im", g.weight(1, 8, 12), [5, 5], [2, 2], strides=[2, 1], dilations=[1, 2], pads=[1, 0, 0, 1]
        ),
    ]


def running_products(g):
    x = g.random.normal(size=(2, 4, 3))
    forms = itertools.product((0, 1, -1), (0, 1), (0, 1))
    return [g.op("CumProd", x, axis, exclusive=exclusive, reverse=back) for axis, exclusive, back in forms]


@pytest.mark.parametrize(
    ("build", "opset"),
    [
        *((build, 20) for build in (determinants, bits, hardmaxes, reversals, uniques, windows, transforms)),
        *((build, 20) for build in (batched_lookups, affine_grids, samples, patches)),
        (hardmaxes, 11),
        (running_products, 26),
    ],
)
def test_an_operator_for_constants_only_gives_what_onnx_runtime_does(difference, build, opset):
    g = graph(opset)
    assert (
        difference(added_to_the_image(g, *(g.op("Cast", each, to=TensorProto.FLOAT) for each in build(g))))
        is None
    )


def test_bits_of_an_unknown_width_are_refused_until_a_cast_states_it(cnnbench, difference):
    def model(state):
        g = graph()
        flipped = g.op("BitwiseNot", state(g, g.op("Add", np.uint8([1, 2]), np.uint8(3))))
        return added_to_the_image(g, g.op("Cast", flipped, to=TensorProto.FLOAT))

    assert "Put a Cast" in cnnbench(model(lambda _, x: x)).stderr
    assert difference(model(lambda g, x: g.op("Cast", x, to=TensorProto.UINT8))) is None


def test_a_constant_that_is_cast_like_the_image_stays_a_constant(difference):
    g = graph()
    assert difference(added_to_the_image(g, g.op("Floor", g.op("CastLike", [0.5, -1.5], g.input)))) is None


def test_a_window_slides_over_any_number_of_filters_in_either_task(cnnbench, difference, operators):
    g = Graph()
    merged = g.op("Conv", g.weight(100, 5, 5, 5), g.weight(3, 5, 1, 1), g.weight(3))
    filters = g.op("MaxPool", merged, kernel_shape=[3, 3])
    model = g.model(g.op("Conv", g.input, filters))
    assert difference(model) is None
    assert operators(model) == ["convolution"]
    done = cnnbench(model, "--task=train")
    assert done.returncode == 0, done.stderr


def test_a_constant_may_be_infinite_on_its_way_but_not_as_a_weight(cnnbench, difference):
    g = graph()
    masked = g.op("Add", g.weight(1, 1, 4, 4), np.triu(np.full((4, 4), -np.inf), 1))
    assert difference(added_to_the_image(g, g.op("MaxPool", masked, kernel_shape=[4, 1]))) is None
    done = cnnbench(added_to_the_image(g, g.op("MaxPool", masked, kernel_shape=[2, 1])))
    assert done.returncode == 1 and "not finite" in done.stderr


def test_folded_operators_do_not_count_towards_the_limit_on_operators(difference):
    g = graph()
    x = g.weight(1, 4)
    for _ in range(5001):
        x = g.op("Softmax", x)
    assert difference(added_to_the_image(g, x)) is None


def test_the_limit_on_constants_grows_with_the_files_weights(operators):
    """The fixed part of the limit is 16 values for each of these weights."""
    g = graph()
    x = g.weight(2048, 4096)
    for _ in range(40):
        x = g.op("Neg", x)
    assert operators(added_to_the_image(g, g.op("ReduceMax", x, [1]))) == ONLY_THE_SUM


def test_too_much_arithmetic_is_refused_with_advice(cnnbench):
    g = graph()
    ones = g.op("Expand", 1.0, [2048, 2048])
    done = cnnbench(added_to_the_image(g, g.op("MatMul", ones, ones)), timeout=20)
    assert done.returncode == 1 and "over the limit" in done.stderr and "onnxslim" in done.stderr


@pytest.mark.parametrize(
    ("kind", "of_the_image", "advice"),
    [("MaxUnpool", False, "onnxslim"), ("Det", True, "extract_model"), ("RandomNormalLike", False, "noise")],
)
def test_the_advice_for_a_missing_operator_suits_what_it_reads(cnnbench, kind, of_the_image, advice):
    g = graph()
    done = cnnbench(added_to_the_image(g, g.op(kind, g.input if of_the_image else g.weight(2, 2))))
    assert done.returncode == 1 and f"the {kind} node" in done.stderr and advice in done.stderr
