"""Branches, loops, sequences and functions, whose course is settled as the file is read."""

import json

import pytest
from graphs import Graph
from onnx import AttributeProto, TensorProto, helper

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL


def features(g):
    return g.op("Conv", g.input, g.weight(6, 3, 1, 1))


def size_of(g, x, axis):
    return g.op("Gather", g.op("Shape", x), axis)


def branch(g, condition, then, otherwise, element=FLOAT):
    """Each of the two takes a Graph, and returns its result."""
    return g.op(
        "If",
        condition,
        then_branch=g.subgraph(lambda b: [then(b)], [], [element]),
        else_branch=g.subgraph(lambda b: [otherwise(b)], [], [element]),
    )


def loop(g, trips, condition, state, body, collected=0):
    """`body` takes a Graph, the iteration's number, the condition and the state, which is of tensors."""
    kinds = [FLOAT] * len(state)
    subgraph = g.subgraph(body, [INT64, BOOL, *kinds], [BOOL, *kinds, *[FLOAT] * collected])
    for scalar in subgraph.input[:2]:
        scalar.type.tensor_type.shape.SetInParent()
    return g.op("Loop", trips, condition, *state, body=subgraph, outputs=len(state) + collected)


def repeated(g, trips, x, step):
    return loop(g, trips, True, [x], lambda b, _, go, y: [b.op("Identity", go), step(b, y)])


@pytest.fixture
def name(cnnbench):
    return lambda model: json.loads(cnnbench(model, "--format=json").stdout)["runs"][0]["workload"]


@pytest.fixture
def refusal(cnnbench):
    def run(model):
        done = cnnbench(model, timeout=20)
        assert done.returncode == 1, done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize(("least_rows", "last"), [(4, "convolution"), (40, "sigmoid")])
@pytest.mark.parametrize("order", [1, -1])
def test_a_shape_picks_the_branch_that_runs(difference, operators, least_rows, last, order):
    g = Graph()
    x, outer_weight = features(g), g.weight(6, 6, 1, 1)
    is_tall = g.op("Greater", size_of(g, g.input, 2), least_rows)
    y = branch(g, is_tall, lambda b: b.op("Conv", x, outer_weight), lambda b: b.op("Sigmoid", x))
    g.nodes = g.nodes[::order]
    assert difference(g.model(y)) is None
    assert operators(g.model(y)) == ["convolution", last]


def test_a_squeeze_as_pytorch_writes_it_costs_nothing(difference, operators):
    def squeezed(x):
        is_one = g.op("Equal", size_of(g, x, [-1]), [1])
        return branch(g, is_one, lambda b: b.op("Squeeze", x, [-1]), lambda b: b.op("Identity", x))

    g = Graph()
    model = g.model(squeezed(squeezed(squeezed(g.op("GlobalAveragePool", features(g))))))
    assert difference(model) is None
    assert operators(model) == ["convolution", "global average pool"]


def test_an_inner_branch_reads_the_values_of_every_graph_around_it(difference):
    def outer(b):
        y = b.op("Mul", x, b.weight(6, 1, 1))
        return branch(b, False, lambda c: c.op("Neg", y), lambda c: c.op("Add", x, c.op("Tanh", y)))

    g = Graph()
    x = features(g)
    assert difference(g.model(branch(g, True, outer, lambda b: b.op("Relu", x)))) is None


def test_a_branch_that_reads_the_image_may_give_a_constant(difference, operators):
    g = Graph()
    x = features(g)
    y = branch(g, True, lambda b: b.op("Neg", b.weight(9)), lambda b: b.op("Relu", x))
    model = g.model(g.op("Add", x, g.op("Floor", y)))
    assert difference(model) is None
    assert operators(model) == ["convolution", "constant", "add"]


@pytest.mark.parametrize("kind", ["LSTM", "Floor"])
def test_an_operator_is_refused_only_in_the_branch_that_is_taken(refusal, operators, kind):
    def model(condition):
        g = Graph()
        return g.model(branch(g, condition, lambda b: b.op(kind, g.input), lambda b: b.op("Tanh", g.input)))

    assert operators(model(False)) == ["tanh"]
    message = refusal(model(True))
    assert f"the {kind} node" in message and "extract_model" in message


def test_a_course_that_the_image_decides_is_refused(refusal):
    g = Graph(shape=(1, 3, 7, 9))
    is_bright = g.op("Greater", g.op("ReduceMean", g.input), 0.0)
    message = refusal(g.model(branch(g, is_bright, features, features)))
    assert "the If node" in message and "its condition depends on the image" in message
    message = refusal(g.model(loop(g, 3, is_bright, [g.input], lambda b, _, go, y: [go, b.op("Tanh", y)])))
    assert "the Loop node" in message and "its condition depends on the image" in message


def test_a_loop_on_constants_is_folded(difference, operators):
    def body(b, i, _, total):
        more = b.op("Add", total, b.op("Cast", i, to=FLOAT))
        return [b.op("Less", i, 5), more, b.op("Sin", more)]

    g = Graph()
    total, sines = loop(g, 100, True, [0.5], body, collected=1)
    model = g.model(g.op("Conv", g.input, g.op("Reshape", g.op("Mul", sines, total), [2, 3, 1, 1])))
    assert difference(model) is None
    assert operators(model) == ["convolution"]


def test_a_loop_on_the_image_is_unrolled(difference, operators):
    def body(b, _, __, y):
        smaller = b.op("MaxPool", b.op("Conv", y, b.weight(6, 6, 1, 1)), kernel_shape=[3, 3])
        return [b.op("Greater", size_of(b, smaller, 2), 2), smaller]

    g = Graph()
    model = g.model(loop(g, None, True, [features(g)], body))
    assert difference(model) is None
    assert operators(model) == ["convolution", *["convolution", "max pool"] * 3]


def test_a_loop_of_no_iterations_gives_its_first_state(difference, operators):
    g = Graph()
    model = g.model(repeated(g, 0, features(g), lambda b, y: b.op("Tanh", y)))
    assert difference(model) is None
    assert operators(model) == ["convolution"]


@pytest.mark.parametrize("of_the_image", [False, True])
@pytest.mark.parametrize(("backwards", "prepends", "axis"), [(0, 0, 1), (1, 0, -1), (0, 1, 2)])
def test_a_scan_walks_along_its_axes_in_either_direction(difference, of_the_image, backwards, prepends, axis):
    def body(b, total, row, gain):
        more = b.op("Add", b.op("Mul", total, gain), row)
        return [more, b.op("Tanh", more)]

    g = Graph()
    x = features(g) if of_the_image else g.weight(1, 6, 7, 9)
    total, rows = g.op(
        "Scan",
        g.op("ReduceMax", x, [2], keepdims=0),
        x,
        g.weight(7, 9),
        body=g.subgraph(body, [FLOAT] * 3, [FLOAT] * 2),
        num_scan_inputs=2,
        scan_input_axes=[2, 0],
        scan_input_directions=[backwards, 0],
        scan_output_axes=[axis],
        scan_output_directions=[prepends],
        outputs=2,
    )
    assert difference(g.model(g.op("Add", g.side_by_side([total, rows]), image_mean(g)))) is None


def image_mean(g):
    return g.op("ReduceMean", g.op("Flatten", g.input), [1])


def test_a_chunk_as_pytorch_writes_it_is_the_same_work_as_a_split(difference, operators):
    def model(split):
        g = Graph()
        return g.model(g.op("Mul", *split(g, features(g))))

    def by_sequence(g, x):
        parts = g.op("SplitToSequence", x, 3, axis=1)
        return [g.op("SequenceAt", parts, place) for place in (0, -1)]

    assert difference(model(by_sequence)) is None
    assert operators(model(by_sequence)) == operators(
        model(lambda g, x: g.op("Split", x, [3, 3], axis=1, outputs=2))
    )


def test_a_loop_may_fill_a_sequence(difference):
    def body(b, i, go, done):
        part = b.op("Mul", b.op("SequenceAt", parts, i), b.op("Cast", i, to=FLOAT))
        return [b.op("Identity", go), b.op("SequenceInsert", b.op("Identity", done), part)]

    g = Graph()
    parts = g.op("SplitToSequence", features(g), 2, axis=3)
    empty = g.op("SequenceEmpty")
    done = loop(g, g.op("SequenceLength", parts), True, [empty], body)
    subgraph = g.nodes[-1].attribute[0].g
    for value in (subgraph.input[2], subgraph.output[1]):
        value.CopyFrom(helper.make_tensor_sequence_value_info(value.name, FLOAT, None))
    assert difference(g.model(g.op("ConcatFromSequence", done, axis=-1))) is None


def test_a_sequence_map_runs_its_body_on_each_tensor(difference):
    g = Graph()
    parts = g.op("SplitToSequence", features(g), [1, 5], axis=1)
    body = g.subgraph(lambda b, part, gain: [b.op("Softmax", b.op("Mul", part, gain))], [FLOAT] * 2, [FLOAT])
    mapped = g.op("SequenceMap", parts, g.weight(9), body=body)
    assert difference(g.model(g.op("ConcatFromSequence", mapped, axis=1))) is None


def test_each_tensor_of_a_sequence_is_an_output(operators):
    g = Graph()
    model = g.model(g.op("SequenceConstruct", features(g), g.op("Tanh", g.input)))
    assert operators(model) == ["convolution", "tanh"]


def test_a_split_along_the_batch_is_refused(refusal):
    g = Graph()
    message = refusal(g.model(g.op("SequenceAt", g.op("SplitToSequence", g.input), 0)))
    assert "the SplitToSequence node" in message and "mixes the images" in message


def with_functions(model, **bodies):
    """Each body takes a Graph and two inputs, and returns its results. `slope` is 0.3 by default."""
    model.opset_import.append(helper.make_opsetid("local", 1))
    model.ir_version = max(model.ir_version, 9)
    for title, body in bodies.items():
        g = Graph()
        results = body(g, "x", "y")
        constants = [helper.make_node("Constant", [], [each.name], value=each) for each in g.initializers]
        function = helper.make_function(
            "local", title, ["x", "y"], results, constants + g.nodes, model.opset_import, ["unset"]
        )
        function.attribute_proto.append(helper.make_attribute("slope", 0.3))
        model.functions.append(function)
    return model


def referring(g, kind, x, reference):
    y = g.op(kind, x)
    g.nodes[-1].attribute.add(name="alpha", type=AttributeProto.FLOAT, ref_attr_name=reference)
    return y


def test_functions_are_inlined_with_their_attributes_and_subgraphs(difference):
    def leak(g, x, y):
        bounded = g.op("Clip", referring(g, "Elu", x, "unset"), y)
        return [
            branch(g, True, lambda b: referring(b, "LeakyRelu", bounded, "slope"), lambda b: b.op("Neg", x))
        ]

    def block(g, x, y):
        return [
            g.op("Leak", g.op("Conv", x, y), domain="local"),
            g.op("Leak", x, -0.5, domain="local", slope=2.0),
        ]

    g = Graph()
    outputs = g.op("Block", features(g), g.weight(4, 6, 3, 3), domain="local", outputs=2)
    model = g.model(g.side_by_side([*outputs, g.op("Leak", g.input, domain="local", slope=0.7)]))
    assert difference(with_functions(model, Leak=leak, Block=block)) is None


def test_a_function_has_the_name_of_its_inlined_form_and_its_post_processing_is_cut(cnnbench, name):
    def head(g, x, y):
        return [g.op("ArgMax", g.op("Conv", x, y), axis=1)]

    g, plain = Graph(), Graph()
    model = with_functions(g.model(g.op("Head", g.input, g.weight(4, 3, 1, 1), domain="local")), Head=head)
    assert "from the ArgMax node" in cnnbench(model).stderr
    assert name(model) == name(plain.model(*head(plain, plain.input, plain.weight(4, 3, 1, 1))))


def test_a_workloads_name_follows_the_subgraphs_that_run(name):
    def model(bound=0.5, kind="Tanh", limit=3.0, scale=2.0, seed=0):
        def then(b):
            y = b.op(kind, b.op("Conv", g.input, b.weight(2, 3, 1, 1), b.weight(2)))
            return b.op("Resize", y, None, scales)

        def body(b, i, _, y):
            return [b.op("Less", b.op("Cast", i, to=FLOAT), limit), b.op("Sigmoid", y)]

        g = Graph(seed=seed)
        scales = g.constant([1.0, 1.0, scale, scale])
        x = branch(g, g.op("Less", bound, 1.0), then, features)
        return g.model(loop(g, None, True, [x], body))

    first = name(model())
    assert first == name(model(seed=1, bound=0.7, limit=2.5))
    others = [model(bound=2.0), model(kind="Relu"), model(limit=4.0), model(scale=3.0)]
    assert len({first, *map(name, others)}) == 5


def test_control_flow_in_post_processing_is_not_looked_into(name, operators):
    g = Graph()
    x = features(g)
    boxes = g.op("Tanh", x)
    is_empty = g.op("Equal", g.op("Size", g.op("NonZero", x)), 0)
    model = g.model(branch(g, is_empty, lambda b: b.op("LSTM", boxes), lambda b: b.op("Neg", boxes)))
    assert operators(model) == ["convolution"]
    assert name(model) == "model@c30f7a7a-infer"  # stored results are ranked by it, so it must not change


def endless(g):
    return repeated(g, None, g.weight(9), lambda b, y: b.op("Neg", y))


def nested_loops(g):
    return repeated(g, 1000, g.weight(9), lambda b, y: repeated(b, 1000, y, lambda c, z: c.op("Neg", z)))


def rereading(g):
    table = g.op("Expand", 1.0, [2**22])
    return repeated(g, 20_000, g.weight(9), lambda b, y: b.op("Add", y, b.op("ReduceSum", table)))


def long_unrolling(g):
    return repeated(g, 20_000, g.input, lambda b, y: b.op("Tanh", y))


def long_sequence(g):
    return g.op("SequenceAt", g.op("SplitToSequence", g.op("Expand", 1.0, [5000])), 0)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (endless, ["the Loop node", "100,000", "fewer iterations"]),
        (nested_loops, ["the Loop node", "100,000", "fewer iterations"]),
        (rereading, ["the ReduceSum node", "constants", "over the limit"]),
        (long_unrolling, ["the Tanh node", "10,000 operators"]),
        (long_sequence, ["the SplitToSequence node", "5000 tensors", "4096"]),
    ],
)
def test_a_graph_past_a_limit_is_refused_quickly(refusal, build, words):
    g = Graph()
    message = refusal(g.model(g.op("Add", g.input, build(g))))
    assert [word for word in words if word not in message] == [], message


def test_subgraphs_nest_only_so_deep(refusal, operators):
    def model(depth):
        g = Graph()
        whole = g.model("result0")
        graph = whole.graph
        graph.initializer.append(helper.make_tensor("yes", BOOL, [], [True]))
        # Python's protobuf cannot copy so deep a message, so each level is built in its place.
        for level in range(depth):
            node = graph.node.add(op_type="If", input=["yes"], output=[f"result{level}"])
            graph = node.attribute.add(name="then_branch", type=AttributeProto.GRAPH).g
            graph.output.add(name=f"result{level + 1}")
        graph.node.add(op_type="Tanh", input=[g.input], output=[f"result{depth}"])
        return whole

    assert operators(model(32)) == ["tanh"]
    assert "'result32' has a subgraph inside 32 others" in refusal(model(33))


def test_functions_that_recurse_or_multiply_are_refused(refusal):
    def twice(callee):
        return lambda g, x, _: [g.op(callee, g.op(callee, x, domain="local"), domain="local")]

    g = Graph()
    y = g.op("F0", g.input, domain="local")
    assert "more than 32 functions" in refusal(with_functions(g.model(y), F0=twice("F0")))
    doubling = {f"F{level}": twice(f"F{level + 1}") for level in range(25)}
    model = with_functions(g.model(y), **doubling, F25=lambda g, x, _: [g.op("Tanh", x)])
    assert "calls of functions come to more than" in refusal(model)
