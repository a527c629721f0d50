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


def test_the_name_follows_a_shape_that_a_loops_state_decides(name):
    def model(scale):
        def body(b, _, go, y, scales):
            return [b.op("Identity", go), b.op("Resize", y, None, scales), b.op("Identity", scales)]

        g = Graph()
        return g.model(loop(g, 2, True, [features(g), [1.0, 1.0, scale, scale]], body)[0])

    assert name(model(1.0)) != name(model(2.0))


def test_the_name_follows_the_branch_that_each_call_of_a_function_takes(name):
    def gated(g, x, y):
        return [branch(g, g.op("Less", y, 2.0), lambda b: b.op("Tanh", x), lambda b: b.op("Neg", x))]

    def model(first, second):
        g = Graph()
        smaller = g.op("MaxPool", g.op("Gated", g.input, first, domain="local"), kernel_shape=[3, 3])
        return with_functions(g.model(g.op("Gated", smaller, second, domain="local")), Gated=gated)

    assert name(model(1.0, 3.0)) != name(model(3.0, 1.0))


def test_what_a_branch_of_the_post_processing_reads_is_timed(operators):
    g = Graph()
    x = features(g)
    boxes = g.op("Tanh", x)
    is_empty = g.op("Equal", g.op("Size", g.op("NonZero", x)), 0)
    model = g.model(branch(g, is_empty, lambda b: b.op("LSTM", boxes), lambda b: b.op("Neg", boxes)))
    assert operators(model) == ["convolution", "tanh"]


def test_post_processing_may_start_in_a_branch_or_a_loop(cnnbench, operators):
    g = Graph()
    best = branch(
        g, True, lambda b: b.op("ArgMax", features(b), axis=1), lambda b: b.op("Shape", g.input), INT64
    )
    model = g.model(g.op("Gather", g.constant(list("abcdef")), g.op("Mod", best, 6)))
    assert operators(model) == ["convolution"]
    assert "from the ArgMax node" in cnnbench(model).stderr

    def body(b, _, go, y):
        return [b.op("Identity", go), b.op("Tanh", y), b.op("ArgMax", y, axis=1)]

    g = Graph()
    _, classes = loop(g, 2, True, [features(g)], body, collected=1)
    assert operators(g.model(classes)) == ["convolution", "tanh"]


def test_a_pick_among_constants_is_folded_even_after_a_loop_on_the_image(difference):
    def body(b, _, go, y, ranks):
        return [b.op("Identity", go), b.op("Tanh", y), b.op("Neg", ranks)]

    g = Graph()
    y, ranks = loop(g, 3, True, [features(g), g.weight(6)], body)
    _, best = g.op("TopK", ranks, [4], outputs=2)
    assert difference(g.model(g.op("Conv", g.op("Gather", y, best, axis=1), g.weight(6, 4, 1, 1)))) is None


@pytest.mark.parametrize("place", ["loop", "branch", "function", "constant"])
def test_a_layer_after_a_pick_is_never_left_out(refusal, place):
    def layer(b, y):
        return b.op("Conv", y, b.weight(4, 4, 3, 3))

    g = Graph()
    x = features(g)
    best, _ = g.op("TopK", x, [4], axis=1, outputs=2)
    has_any = g.op("Greater", g.op("Size", best), 0)
    results = {
        "loop": repeated(g, 2, best, layer),
        "branch": branch(g, has_any, lambda b: layer(b, x), lambda b: b.op("Neg", x)),
        "function": g.op("Layer", best, domain="local"),
        "constant": g.op("Conv", best, g.op("Neg", g.weight(4, 4, 3, 3))),
    }
    message = refusal(with_functions(g.model(results[place]), Layer=lambda b, y, _: [layer(b, y)]))
    assert "cannot run the TopK node" in message and "since the Conv node" in message


def test_post_processing_may_convert_a_boxs_coordinates(operators):
    g = Graph()
    best, _ = g.op("TopK", features(g), [4], outputs=2)
    assert operators(g.model(g.op("MatMul", best, g.weight(4, 4)))) == ["convolution"]


def test_a_subgraphs_output_that_nothing_reads_may_hold_any_operator(difference):
    def both(b):
        return [b.op("Tanh", x), b.op("Tan", x)]

    def body(b, _, go, y):
        return [b.op("Identity", go), b.op("Neg", y), b.op("Floor", y)]

    g = Graph()
    x = features(g)
    branches = {name: g.subgraph(both, [], [FLOAT] * 2) for name in ("then_branch", "else_branch")}
    y, _ = g.op("If", True, outputs=2, **branches)
    assert difference(g.model(loop(g, 3, True, [y], body, collected=1)[0])) is None


def test_a_loop_of_no_iterations_collects_the_shape_that_its_body_declares(difference):
    g = Graph()
    rows = loop(g, 0, True, [], lambda b, _, go: [b.op("Identity", go), b.op("Neg", b.weight(9))], 1)
    g.nodes[-1].attribute[0].g.output[1].type.tensor_type.shape.dim.add(dim_value=9)
    assert difference(g.model(g.op("Add", g.input, g.op("Concat", rows, g.weight(1, 9), axis=0)))) is None


def test_a_model_of_functions_alone_need_not_import_onnxs_operators(operators):
    g = Graph()
    model = with_functions(g.model(g.op("F", g.input, domain="local")), F=lambda b, x, _: [b.op("Tanh", x)])
    del model.opset_import[0]
    assert operators(model) == ["tanh"]


def endless(g):
    return repeated(g, None, g.weight(9), lambda b, y: b.op("Neg", y))


def nested_loops(g):
    return repeated(g, 1000, g.weight(9), lambda b, y: repeated(b, 1000, y, lambda c, z: c.op("Neg", z)))


def rereading(g):
    table = g.op("Expand", 1.0, [2**22])
    return repeated(g, 20_000, g.weight(9), lambda b, y: b.op("Add", y, b.op("ReduceSum", table)))


def long_unrolling(g):
    return repeated(g, 20_000, g.input, lambda b, y: b.op("Tanh", y))


def shared_weights(g):
    weight = g.op("Expand", 0.1, [512, 512, 1, 1])
    wide = g.op("Conv", g.input, g.weight(512, 3, 1, 1))
    return repeated(g, 1000, wide, lambda b, y: b.op("Conv", y, weight))


def long_sequence(g):
    return g.op("SequenceAt", g.op("SplitToSequence", g.op("Expand", 1.0, [5000])), 0)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (endless, ["the Loop node", "100,000", "fewer iterations"]),
        (nested_loops, ["the Loop node", "100,000", "fewer iterations"]),
        (rereading, ["the ReduceSum node", "constants", "over the limit"]),
        (long_unrolling, ["the Tanh node", "10,000 operators"]),
        (shared_weights, ["the Conv node", "a copy of its weights", "fewer layers"]),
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
