"""The forms that a model's file comes in, and the files that are refused."""

import json
import resource
import subprocess

import numpy as np
import onnx
import pytest
from graphs import Graph, runtime_output
from onnx import TensorProto, helper, numpy_helper


def classifier(second_output=False, **options):
    g = Graph(**options)
    features = g.op("Relu", g.op("Conv", g.input, g.weight(8, g.shape[1], 3, 3), g.weight(8)))
    pooled = g.op("Flatten", g.op("GlobalAveragePool", features))
    logits = g.op("Gemm", pooled, g.weight(5, 8), g.weight(5), transB=1)
    return g.model(logits, *([g.op("Sigmoid", features)] if second_output else []))


def save_with_external_weights(path, **options):
    onnx.save(classifier(), path, save_as_external_data=True, size_threshold=0, **options)
    return path


@pytest.mark.parametrize(
    "options",
    [{"opset": 11}, {"opset": 22}, {"shape": (1, 3, 7, 9)}, {"shape": (4, 1, 7, 9)}, {"second_output": True}],
    ids=str,
)
def test_opsets_fixed_batches_and_several_outputs_run(difference, options):
    assert difference(classifier(**options)) is None


def test_a_fixed_batch_in_a_reshape_follows_the_runs_batch(difference):
    g = Graph(shape=(1, 3, 7, 9))
    assert (
        difference(g.model(g.op("Reshape", g.op("Conv", g.input, g.weight(2, 3, 1, 1)), [1, 2, -1]))) is None
    )


def test_symbolic_sizes_need_an_input_size(cnnbench, difference, tmp_path):
    model = classifier(shape=("batch", 3, "height", "width"))
    assert "--input-size" in cnnbench(model).stderr
    assert difference(model, "--input-size=6x10") is None
    assert np.load(tmp_path / "dump/input.npy").shape == (3, 3, 6, 10)


def test_a_channels_last_input_with_open_sizes_is_dumped_and_given_in_its_own_order(difference, tmp_path):
    g = Graph(shape=("batch", "height", "width", 3))
    model = g.model(g.op("Conv", g.op("Transpose", g.input, perm=[0, 3, 1, 2]), g.weight(4, 3, 3, 3)))
    images = g.random.normal(size=(3, 8, 10, 3)).astype(np.float32)
    np.save(tmp_path / "images.npy", images)
    assert difference(model, "--input-size=8x10", f"--input={tmp_path / 'images.npy'}") is None
    assert np.array_equal(np.load(tmp_path / "dump/input.npy"), images)


def test_an_input_of_bytes_gets_bytes(difference, tmp_path):
    g = Graph()
    model = g.model(g.op("Div", g.op("Cast", g.input, to=TensorProto.FLOAT), 255.0))
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.UINT8
    assert difference(model) is None
    dumped = np.load(tmp_path / "dump/input.npy")
    assert dumped.dtype == np.uint8
    assert len(np.unique(dumped)) > 100


def test_a_model_may_have_several_inputs_of_any_shapes(difference):
    g = Graph()
    style = g.op("Reshape", g.op("MatMul", "style", g.weight(70, 3)), [0, 3, 1, 1])
    model = g.model(g.op("Add", g.op("Mul", g.input, "mask"), style))
    for name, shape in (("style", ["batch", 70]), ("mask", ["batch", 1, 7, 9])):
        model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
    assert difference(model) is None


def test_a_network_may_have_one_axis(difference):
    g = Graph(shape=("batch", 2, "length"))
    assert difference(g.model(g.op("Conv", g.input, g.weight(4, 2, 5))), "--input-size=1x50") is None


def test_a_large_image_is_read_in_little_memory(refusal):
    g = Graph(shape=(1, 12, 1080, 1920))
    x = g.op("Pad", g.op("DepthToSpace", g.input, blocksize=2), [0, 0, 4, 4, 0, 0, 4, 4], mode="reflect")
    x = g.op("Pad", g.op("Resize", x, None, [1.0, 1.0, 2.0, 2.0]), [0, 0, 1, 1, 0, 0, 1, 1], 0.5)
    assert "attribute 'stop'" in refusal(g.model(g.op("Relu", x, stop=1)))


@pytest.mark.parametrize(
    "options", [{"location": "weights.bin"}, {"all_tensors_to_one_file": False}], ids=str
)
def test_weights_may_lie_beside_the_file(difference, tmp_path, options):
    folder = tmp_path / "my modèles"
    folder.mkdir()
    assert difference(save_with_external_weights(folder / "net v2.onnx", **options)) is None


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("element", [TensorProto.FLOAT, TensorProto.FLOAT16])
def test_weights_may_be_fp16_and_raw_or_listed(difference, element, raw):
    model = classifier()
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor).astype(helper.tensor_dtype_to_np_dtype(element))
        data = values.tobytes() if raw else values.flatten()
        tensor.CopyFrom(helper.make_tensor(tensor.name, element, values.shape, data, raw))
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.elem_type = element
    assert difference(model, tolerance=1e-4 if element == TensorProto.FLOAT else 5e-3) is None


def test_weights_that_are_listed_as_inputs_are_not_taken_for_the_image(difference):
    model = classifier(opset=11)
    for tensor in model.graph.initializer:
        model.graph.input.insert(0, helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
    assert difference(model) is None


def test_a_workloads_name_follows_its_shapes_and_not_its_weights(cnnbench):
    def name(model):
        return json.loads(cnnbench(model, "--format=json").stdout)["runs"][0]["workload"]

    first = name(classifier(seed=1))
    assert first == "model@ccb64676-infer"  # stored results are ranked by it, so it must not change
    assert first == name(classifier(seed=2))
    assert first != name(classifier(seed=1, shape=("batch", 3, 9, 7)))


def test_a_workloads_name_follows_the_files_own_graph(cnnbench):
    def name(gain=1.0, scale=2.0, alpha=0.1, order=1):
        g = Graph()
        x = g.op("LeakyRelu", g.op("Mul", g.input, gain), alpha=alpha)
        x = g.op("Resize", x, None, [1.0, 1.0, scale, scale])
        g.nodes = g.nodes[::order]
        return json.loads(cnnbench(g.model(x), "--format=json").stdout)["runs"][0]["workload"]

    assert name() == name(gain=0.5) == name(order=-1)
    assert len({name(), name(scale=3.0), name(alpha=0.2)}) == 3


def test_a_file_and_its_input_size_reach_each_runs_own_process(build_folder, tmp_path):
    onnx.save(classifier(shape=("batch", 3, "height", "width")), tmp_path / "a, b.onnx")
    flags = [
        "--workload=a, b.onnx",
        "--input-size=6x10",
        "--engine=cpu",
        "--batch=1,2",
        "--epochs=1",
        "--no-save",
    ]
    printed = subprocess.check_output(
        [build_folder / "cnnbench", "run", *flags, "--format=json"], cwd=tmp_path
    )
    first, second = json.loads(printed)["runs"]
    assert (first["batch"], second["batch"]) == (1, 2)
    assert first["workload"] == second["workload"]
    assert first["workload"].startswith("a, b@")


def mask():
    g = Graph()
    features = g.op("Tanh", g.op("Conv", g.input, g.weight(8, 3, 3, 3)))
    return g.model(g.op("Conv", features, g.weight(1, 8, 1, 1), g.weight(1)))


def cross_entropy(logits, labels):
    return np.log(np.exp(logits).sum(1)) - logits[range(len(labels)), labels]


def binary_cross_entropy(logits, labels):
    assert set(labels.flat) == {0, 1}
    return np.logaddexp(0, logits[:, 0]) - logits[:, 0] * labels


@pytest.mark.parametrize(
    ("build", "losses", "name"),
    [
        (classifier, cross_entropy, "the cross-entropy"),
        (mask, binary_cross_entropy, "the binary cross-entropy"),
    ],
)
def test_training_a_file_descends_onnx_runtimes_loss_as_its_gradient_says(
    cnnbench, tmp_path, build, losses, name
):
    model, rate, dump = build(), 0.01, tmp_path / "dump"
    done = cnnbench(model, "--task=train", f"--learning-rate={rate}", batch=3)
    assert done.returncode == 0, done.stderr
    assert "no batch norm" in done.stderr
    assert name in done.stderr

    def loss():
        logits = runtime_output(model, np.load(dump / "input.npy")).astype(np.float64)
        return losses(logits, np.load(dump / "labels.npy")).mean()

    first_loss, squared_change = loss(), 0
    assert np.load(dump / "loss.npy") == pytest.approx([first_loss], rel=1e-5)
    for tensor in model.graph.initializer:
        after = np.load(dump / "after" / f"{tensor.name}.npy").reshape(tensor.dims)
        squared_change += np.square(after - numpy_helper.to_array(tensor)).sum()
        tensor.CopyFrom(numpy_helper.from_array(after, tensor.name))
    assert squared_change > 0
    assert first_loss - loss() == pytest.approx(squared_change / rate, rel=0.03)


@pytest.fixture
def refusal(cnnbench):
    """What cnnbench says of a file that it must refuse, at once and in little memory."""

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    def run(model):
        done = cnnbench(model, timeout=20, preexec_fn=limit_memory)
        assert done.returncode in (1, 2), done.stderr
        assert "bad_alloc" not in done.stderr
        assert "Running" not in done.stderr
        return done.stderr

    return run


def test_all_unsupported_operators_are_listed_at_once(refusal):
    g = Graph()
    kinds = ["Hardmax", "RoiAlign", "LSTM"]
    x = g.input
    for kind in kinds:
        x = g.op("Relu", g.op(kind, x))
    message = refusal(g.model(x))
    assert [kind for kind in kinds if kind in message] == kinds


def test_an_operator_of_another_domain_is_not_taken_for_its_namesake(refusal):
    g = Graph()
    assert "org.example" in refusal(g.model(g.op("Relu", g.input, domain="org.example")))


def test_an_old_opset_is_named(refusal):
    assert "opset" in refusal(classifier(opset=6))


@pytest.mark.parametrize(
    ("kind", "inputs", "attributes"),
    [
        ("Resize", [None, [1.0, 1.0, 0.5, 0.5]], {"coordinate_transformation_mode": "tf_crop_and_resize"}),
        ("Relu", [], {"alpha": 0.5}),
        ("Relu", [1.0], {}),
        ("Dropout", [0.5, True], {}),
        ("MaxPool", [], {"kernel_shape": [2, 2], "ceil_mode": 2}),
        ("Softmax", [], {"axis": 0}),
        ("ReduceMean", [], {}),
        ("Slice", [[0], [1], [0]], {}),
        ("Conv", [np.ones((4, 5, 1, 1))], {}),
        ("Conv", [np.ones((4, 3, 1, 1))], {"strides": [0, 1]}),
        ("Conv", [np.ones((4, 3, 1, 1))], {"group": 0}),
        ("Conv", [np.ones((4, 3, 9, 9))], {}),
        ("Conv", [], {}),
        ("ConvTranspose", [np.ones((3, 4, 2, 2))], {"strides": [2, 2], "output_padding": [9000, 0]}),
        ("Reshape", [[0, 5, -1]], {}),
        ("Gather", [7], {"axis": 1}),
        ("Pad", [[0, 0, 0, 0, 0, 0, 10**6, 10**6]], {}),
        ("Resize", [None, [1.0, 1.0, 1e30, 1e30]], {}),
    ],
)
def test_a_node_that_mixes_images_or_cannot_be_computed_is_named(refusal, kind, inputs, attributes):
    g = Graph()
    assert kind in refusal(g.model(g.op(kind, g.input, *inputs, **attributes)))


def make_cyclic(model):
    model.graph.node[0].input[0] = model.graph.node[1].output[0]


def lose_a_weight(model):
    del model.graph.initializer[0]


def shorten_a_weight(model):
    model.graph.initializer[0].raw_data = model.graph.initializer[0].raw_data[:-4]


def claim_a_huge_weight(model):
    model.graph.initializer[0].dims[:] = [2**40, 2**40, 3, 3]


def claim_a_huge_image(model):
    for dimension in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dimension.dim_value = 2**31


def fold_a_huge_constant(model):
    model.graph.initializer.append(numpy_helper.from_array(np.int64([2**20, 2**20]), "size"))
    model.graph.node.insert(0, helper.make_node("ConstantOfShape", ["size"], ["zeros"]))
    model.graph.node[1].input[1] = "zeros"


def lose_the_outputs(model):
    del model.graph.output[:]


@pytest.mark.parametrize(
    "damage",
    [
        make_cyclic,
        lose_a_weight,
        shorten_a_weight,
        claim_a_huge_weight,
        claim_a_huge_image,
        fold_a_huge_constant,
        lose_the_outputs,
    ],
)
def test_a_damaged_model_is_refused(refusal, damage):
    model = classifier()
    damage(model)
    assert "model.onnx" in refusal(model)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        classifier().SerializeToString()[:500],
        b"version https://git-lfs.github.com/spec/v1\n",
        b"PK\3\4" * 9,
    ],
    ids=["empty", "truncated", "a Git LFS pointer", "a PyTorch checkpoint"],
)
def test_a_file_that_holds_no_model_is_refused(refusal, tmp_path, content):
    (tmp_path / "other.onnx").write_bytes(content)
    assert "other.onnx" in refusal(tmp_path / "other.onnx")


@pytest.mark.parametrize("way", ["missing", "short", "parent", "absolute", "link"])
def test_external_weights_must_be_whole_and_within_the_models_folder(refusal, tmp_path, way):
    (tmp_path / "inner").mkdir()
    path = save_with_external_weights(tmp_path / "inner/model.onnx", location="weights.bin")
    inside, outside = tmp_path / "inner/weights.bin", tmp_path / "weights.bin"
    inside.rename(outside)
    if way == "short":
        inside.write_bytes(outside.read_bytes()[:-4])
    if way == "link":
        inside.symlink_to(outside)
    location = {"parent": "../weights.bin", "absolute": str(outside)}.get(way, "weights.bin")
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        next(entry for entry in tensor.external_data if entry.key == "location").value = location
    path.write_bytes(model.SerializeToString())
    assert "weights.bin" in refusal(path)
