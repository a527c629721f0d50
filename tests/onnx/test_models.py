"""The parts of real models, as exporters spell them: what they compute, and which operators they become."""

import numpy as np
import pytest
from graphs import Graph
from onnx import TensorProto


def features(g, channels=8):
    return g.op("Conv", g.input, g.weight(channels, 3, 1, 1))


def tanh_gate(g, x, cube):
    inner = g.op("Mul", g.op("Add", x, g.op("Mul", cube, 0.044715)), np.sqrt(2 / np.pi))
    return g.op("Add", g.op("Tanh", inner), 1.0)


def erf_gate(g, x):
    return g.op("Add", g.op("Erf", g.op("Div", x, np.sqrt(2))), 1.0)


def ramp(g, x):
    return g.op("Clip", g.op("Add", x, 3.0), 0.0, 6.0)


@pytest.mark.parametrize(
    ("function", "spelling"),
    [
        ("SiLU", lambda g, x: g.op("Mul", g.op("Sigmoid", x), x)),
        ("SiLU", lambda g, x: g.op("Div", x, g.op("Add", 1.0, g.op("Exp", g.op("Neg", x))))),
        ("hard swish", lambda g, x: g.op("Mul", x, g.op("HardSigmoid", x, alpha=1 / 6))),
        ("hard swish", lambda g, x: g.op("Div", g.op("Mul", x, ramp(g, x)), 6.0)),
        ("GELU", lambda g, x: g.op("Mul", g.op("Mul", x, erf_gate(g, x)), 0.5)),
        ("GELU", lambda g, x: g.op("Mul", g.op("Mul", x, 0.5), erf_gate(g, x))),
        ("Mish", lambda g, x: g.op("Mul", x, g.op("Tanh", g.op("Softplus", x)))),
        ("GELU by tanh", lambda g, x: g.op("Mul", g.op("Mul", x, 0.5), tanh_gate(g, x, g.op("Pow", x, 3.0)))),
        (
            "GELU by tanh",
            lambda g, x: g.op("Mul", 0.5, g.op("Mul", x, tanh_gate(g, x, g.op("Mul", x, g.op("Mul", x, x))))),
        ),
    ],
)
def test_an_activation_is_one_node_however_it_is_spelled(operators, function, spelling):
    g = Graph()
    assert operators(g.model(spelling(g, features(g)))) == ["convolution", function]


def test_a_near_miss_is_not_taken_for_an_activation(operators):
    g = Graph()
    x = features(g)
    assert "SiLU" not in operators(g.model(g.op("Mul", g.op("Sigmoid", g.op("Mul", x, 1.001)), x)))


def test_a_box_is_turned_by_its_predicted_angle(difference):
    g = Graph()
    x = features(g)
    angle = g.op("Mul", g.op("Sub", g.op("Sigmoid", x), 0.25), np.pi)
    across = g.op("Mul", g.op("Tanh", x), g.op("Cos", angle))
    assert difference(g.model(g.op("Sub", across, g.op("Mul", x, g.op("Sin", angle))))) is None


def mean(g, x, axes):
    return g.op("ReduceMean", x, axes)


def spelled_norm(g, x, axes, centres=True, weight=1.0):
    x = g.op("Sub", x, mean(g, x, axes)) if centres else x
    return g.op(
        "Div", g.op("Mul", weight, x), g.op("Sqrt", g.op("Add", mean(g, g.op("Pow", x, 2.0), axes), 1e-3))
    )


def in_groups(g, x, normalise):
    return g.op("Reshape", normalise(g.op("Reshape", x, [0, 2, -1])), g.op("Shape", x))


def rms_by_reciprocal(g, x):
    root = g.op("Sqrt", g.op("Add", mean(g, g.op("Mul", x, x), [1]), 1e-3))
    return g.op("Mul", g.op("Div", 1.0, root), x)


@pytest.mark.parametrize(
    ("norm", "spelling"),
    [
        ("group norm", lambda g, x: g.op("GroupNormalization", x, g.weight(8), g.weight(8), num_groups=2)),
        ("group norm", lambda g, x: g.op("InstanceNormalization", x, g.weight(8), g.weight(8))),
        (
            "group norm",
            lambda g, x: in_groups(g, x, lambda y: g.op("InstanceNormalization", y, [1.0, 1], [0.0, 0])),
        ),
        ("group norm", lambda g, x: in_groups(g, x, lambda y: spelled_norm(g, y, [2]))),
        ("group norm", lambda g, x: spelled_norm(g, x, [2, 3])),
        ("layer norm", lambda g, x: spelled_norm(g, x, [1])),
        ("RMS norm", lambda g, x: spelled_norm(g, x, [1], centres=False)),
        ("layer norm", lambda g, x: spelled_norm(g, x, [1], weight=g.weight(8, 1, 1))),
        ("RMS norm", rms_by_reciprocal),
    ],
)
def test_a_norm_with_its_weights_is_one_node_however_it_is_spelled(
    operators, difference, cnnbench, norm, spelling
):
    g = Graph(opset=21)
    model = g.model(g.op("Add", g.op("Mul", spelling(g, features(g)), g.weight(8, 1, 1)), g.weight(8, 1, 1)))
    assert operators(model) == ["convolution", norm]
    assert difference(model) is None
    assert cnnbench(model, "--task=train").returncode == 0


def heads(g):
    """Queries, keys and values of batch x 2 heads x 63 tokens x 4."""
    packed = g.op("Transpose", g.op("Reshape", features(g, 24), [0, 3, 2, 4, 63]), perm=[1, 0, 2, 4, 3])
    return [g.op("Gather", packed, part) for part in range(3)]


def swapped(g, x):
    return g.op("Transpose", x, perm=[0, 1, 3, 2])


def attention_as_timm(g, q, k, v):
    return g.op(
        "MatMul", g.op("Softmax", g.op("MatMul", g.op("Mul", q, 0.7), g.op("Mul", swapped(g, k), 0.7))), v
    )


def attention_with_values_first(g, q, k, v):
    scores = g.op("Div", g.op("MatMul", q, swapped(g, k)), 2.0)
    return swapped(g, g.op("MatMul", swapped(g, v), swapped(g, g.op("Softmax", scores))))


def attention_with_bias_and_mask(g, q, k, v):
    scores = g.op("Add", g.op("MatMul", q, swapped(g, k)), g.weight(2, 63, 63))
    masked = g.op("Add", g.op("Mul", scores, 0.5), np.triu(np.full((63, 63), -np.inf), 1))
    return g.op("MatMul", g.op("Softmax", masked), v)


@pytest.mark.parametrize(
    "spelling",
    [
        attention_as_timm,
        attention_with_values_first,
        attention_with_bias_and_mask,
        lambda g, q, k, v: g.op("Attention", q, k, v, is_causal=1),
    ],
)
def test_attention_is_one_node_however_it_is_spelled(operators, difference, spelling):
    g = Graph(opset=23)
    model = g.model(spelling(g, *heads(g)))
    assert [kind for kind in operators(model) if kind not in ("view", "constant")] == [
        "convolution",
        "attention",
    ]
    assert difference(model) is None


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 1, 3), (0, 3, 1, 2)])
def test_two_computed_values_multiply_with_their_axes_in_any_order(difference, order):
    g = Graph()
    q, k, _ = (g.op("Transpose", x, perm=order) for x in heads(g))
    product = g.op("MatMul", q, swapped(g, k))
    assert difference(g.model(g.op("Transpose", product, perm=[1, 0, 2, 3]) if order[0] else product)) is None


def test_views_compose_and_cancel(operators, difference):
    g = Graph()
    last = g.op("Transpose", features(g), perm=[0, 2, 3, 1])
    tokens = g.op(
        "Relu", g.op("Add", g.op("MatMul", g.op("Reshape", last, [0, 63, 8]), g.weight(8, 12)), g.weight(12))
    )
    x = g.op("Reshape", g.op("Transpose", tokens, perm=[0, 2, 1]), [0, 2, 6, 7, 9])
    shuffled = g.op("Reshape", g.op("Transpose", x, perm=[0, 2, 1, 3, 4]), [0, 12, 7, 9])
    model = g.model(g.op("Slice", shuffled, [4, 1], [12, 6], [1, 2]))
    assert operators(model) == ["convolution", "convolution", "bias", "ReLU", "view"]
    assert difference(model) is None


@pytest.mark.parametrize("batch", ["batch", 1, 3])
def test_the_images_may_leave_the_first_axis_or_share_it(difference, batch):
    g = Graph(shape=(batch, 3, 7, 9))
    x = features(g)
    images = g.op("Shape", x, end=1)
    token = g.op("Expand", g.weight(1, 8, 1), g.op("Concat", images, [1, 1], axis=0))
    x = g.op("Transpose", g.op("Concat", token, g.op("Reshape", x, [0, 8, 63]), axis=2), perm=[2, 0, 1])
    x = g.op("Softmax", g.op("Reshape", x, g.op("Concat", [64], g.op("Mul", images, 2), [4], axis=0)), axis=0)
    x = g.op("Gemm", g.op("Reshape", x, [-1, 8]), g.weight(8, 5), g.weight(5))
    assert difference(g.model(g.op("Transpose", g.op("Reshape", x, [64, -1, 5]), perm=[1, 0, 2]))) is None


def test_an_operator_along_the_images_is_refused_wherever_they_are(cnnbench):
    g = Graph()
    x = g.op("Reshape", g.op("Transpose", g.input, perm=[2, 0, 1, 3]), [7, -1, 9])
    assert "mixes the images" in cnnbench(g.model(g.op("Softmax", x, axis=1))).stderr


def test_layers_on_constants_alone_are_folded(operators, difference):
    g = Graph()
    low_rank = g.op("Reshape", g.op("MatMul", g.weight(4, 2), g.weight(2, 12)), [4, 3, 2, 2])
    pooled = g.op("AveragePool", g.op("Softmax", low_rank, axis=0), kernel_shape=[2, 1])
    model = g.model(g.op("Conv", g.input, g.op("Div", pooled, g.op("ReduceSum", pooled))))
    assert operators(model) == ["convolution"]
    assert difference(model) is None


def test_a_channel_that_is_never_read_is_never_computed(difference):
    g = Graph()
    x = g.op("Mul", g.op("Abs", g.input), np.array([1.0, -1, 2]).reshape(3, 1, 1))
    assert difference(g.model(g.op("Sqrt", g.op("Gather", x, [0, 2, 0], axis=1)))) is None


def test_post_processing_is_cut_off_and_the_run_says_where(cnnbench, tmp_path):
    g = Graph()
    scores = g.op("Softmax", g.op("Flatten", g.op("GlobalAveragePool", features(g))))
    done = cnnbench(g.model(g.op("Cast", g.op("ArgMax", scores, axis=1), to=TensorProto.FLOAT)))
    assert done.returncode == 0, done.stderr
    assert "the ArgMax node 'ArgMax4'" in done.stderr
    assert np.load(tmp_path / "dump/output.npy").sum(axis=1) == pytest.approx([1, 1, 1])


def test_layers_after_a_top_k_are_not_taken_for_post_processing(cnnbench):
    g = Graph()
    best, _ = g.op("TopK", features(g), [4], axis=1, outputs=2)
    assert "cannot cut it off" in cnnbench(g.model(g.op("Conv", best, g.weight(6, 4, 1, 1)))).stderr


@pytest.mark.parametrize(
    ("kind", "inputs", "attributes"),
    [("LpPool", [], {"kernel_shape": [1, 2], "p": p}) for p in (2, 3)] + [("ReduceL2", [[3]], {})],
)
def test_a_norm_of_zeros_trains(cnnbench, kind, inputs, attributes):
    g = Graph()
    mostly_zeros = g.op("Relu", g.op("Sub", features(g), 2.0))
    done = cnnbench(g.model(g.op(kind, mostly_zeros, *inputs, **attributes)), "--task=train")
    assert done.returncode == 0, done.stderr


def test_training_names_the_operator_that_has_no_backward_pass(cnnbench):
    g = Graph()
    x = features(g)
    done = cnnbench(g.model(g.op("Pow", g.op("Sigmoid", x), x)), "--task=train")
    assert done.returncode == 2
    assert "no backward pass for Pow2 (power)" in done.stderr
