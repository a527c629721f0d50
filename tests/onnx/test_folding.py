"""An operator that reads only constants is worked out as the file is read."""

import numpy as np
import pytest
from graphs import Graph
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
    [("Det", False, "onnxslim"), ("Det", True, "extract_model"), ("RandomNormalLike", False, "noise")],
)
def test_the_advice_for_a_missing_operator_suits_what_it_reads(cnnbench, kind, of_the_image, advice):
    g = graph()
    done = cnnbench(added_to_the_image(g, g.op(kind, g.input if of_the_image else g.weight(2, 2))))
    assert done.returncode == 1 and f"the {kind} node" in done.stderr and advice in done.stderr
