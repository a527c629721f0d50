"""Files with QuantizeLinear and DequantizeLinear, against ONNX Runtime."""

import json
import os
import re
import subprocess

import numpy as np
import onnx
import pytest
from graphs import Graph, runtime_output
from onnx import TensorProto
from onnxruntime.quantization import (
    CalibrationDataReader,
    QuantFormat,
    QuantType,
    quantize_dynamic,
    quantize_static,
)


def float_model():
    """A residual block, a depthwise layer, a transposed convolution, a concat and a classifier."""
    g = Graph(shape=("batch", 3, 8, 8))
    pads = [1] * 4
    stem = g.op("Relu", g.op("Conv", g.input, g.weight(8, 3, 3, 3), g.weight(8), pads=pads))
    pooled = g.op("MaxPool", stem, kernel_shape=[2, 2], strides=[2, 2])
    x = g.op("Conv", pooled, g.weight(8, 1, 3, 3), g.weight(8), pads=pads, group=8)
    x = g.op("Relu", g.op("Add", g.op("Conv", x, g.weight(8, 8, 3, 3), pads=pads), pooled))
    x = g.op("ConvTranspose", x, g.weight(8, 4, 2, 2), g.weight(4), strides=[2, 2])
    x = g.op("Conv", g.op("Concat", stem, x, axis=1), g.weight(4, 12, 3, 3), strides=[2, 2])
    return g.model(g.op("Gemm", g.op("Flatten", x), g.weight(36, 10), g.weight(10)))


class Images(CalibrationDataReader):
    def __init__(self):
        self.left = iter(np.random.default_rng(1).normal(size=(8, 1, 3, 8, 8)).astype(np.float32))

    def get_next(self):
        image = next(self.left, None)
        return None if image is None else {Graph.input: image}


@pytest.fixture
def quantized(tmp_path):
    def quantize(how=quantize_static, **options):
        onnx.save(float_model(), tmp_path / "float.onnx")
        images = [Images()] if how is quantize_static else []
        how(tmp_path / "float.onnx", tmp_path / "quantized.onnx", *images, **options)
        return onnx.load(tmp_path / "quantized.onnx")

    return quantize


def record(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["runs"][0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"per_channel": True},
        {"per_channel": True, "activation_type": QuantType.QUInt8},
        {"extra_options": {"ActivationSymmetric": True, "AddQDQPairToWeight": True}},
        {"extra_options": {"DedicatedQDQPair": True, "QDQKeepRemovableActivations": True}},
    ],
)
def test_the_runtimes_own_file_gives_its_outputs_in_int8(cnnbench, quantized, tmp_path, options):
    model = quantized(**options)
    run = record(cnnbench(model, "--format=json"))
    assert (run["precision"], run["checked"]) == ("int8", True)
    assert run["int8_percent"] == 100 or run["engine"] != "cpu"
    expected = runtime_output(model, np.load(tmp_path / "dump/input.npy"))
    step = np.diff(np.unique(expected)).min()
    steps = np.abs(np.load(tmp_path / "dump/output.npy") - expected) / step
    assert steps.mean() < (0.2 if run["engine"] == "cpu" else 1) and np.ptp(expected) > 100 * step


def test_damaged_copies_are_converted_or_refused_under_the_sanitizers(build_folder, quantized, tmp_path):
    quantized(per_channel=True, extra_options={"AddQDQPairToWeight": True})
    # LeakSanitizer needs ptrace, which containers often forbid.
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
    command = [build_folder / "fuzz_onnx", "150", tmp_path / "quantized.onnx"]
    counts = re.findall(r"\d+", subprocess.check_output(command, env=environment, text=True))
    assert min(map(int, counts)) > 20


def test_a_quantised_file_runs_in_floating_point_if_asked_but_does_not_train(cnnbench, quantized):
    model = quantized()
    run = record(cnnbench(model, "--format=json", "--precision=fp32"))
    assert (run["precision"], run["int8_percent"]) == ("fp32", None)
    assert "runs only with --task infer" in cnnbench(model, "--task=train").stderr


def test_weights_that_fit_no_signed_byte_stay_in_floating_point(cnnbench, difference):
    g = Graph()
    x = g.op("QuantizeLinear", g.input, np.float32(0.02), np.uint8(120))
    x = g.op("DequantizeLinear", x, np.float32(0.02), np.uint8(120))
    weights = np.uint8([[255, 0, 11], [3, 250, 17]]).reshape(2, 3, 1, 1)
    model = g.model(g.op("Conv", x, g.op("DequantizeLinear", weights, np.float32(0.01), np.uint8(10))))
    assert difference(model, tolerance=0.06) is None
    done = cnnbench(model, "--format=json")
    assert record(done)["int8_percent"] == 0 and "QuantType.QInt8" in done.stderr


def test_the_integers_may_be_cast_reshaped_and_read_with_another_scale(difference, operators):
    g = Graph()
    zero = g.op("Cast", np.int64(-5), to=TensorProto.INT8)
    integers = g.op("Cast", g.op("QuantizeLinear", g.input, np.float32(0.01), zero), to=TensorProto.INT8)
    same = g.op("DequantizeLinear", g.op("Flatten", integers), np.float32(0.01), zero)
    assert operators(g.model(same)) == ["quantisation"]
    other = g.op("DequantizeLinear", integers, np.float32(0.5), np.int8(7))
    unsigned = g.op("Cast", g.op("QuantizeLinear", g.input, np.float32(0.01)), to=TensorProto.FLOAT)
    assert difference(g.model(g.side_by_side([same, other, unsigned])), "--precision=fp32") is None


PADS = np.int64([0, 0, 1, 1, 0, 0, 1, 1])


@pytest.mark.parametrize("zero", [np.uint8(64), np.int8(0), np.int8(-20)])
@pytest.mark.parametrize(
    "between",
    [
        lambda g, x, zero: g.op("Pad", x, PADS),
        lambda g, x, zero: g.op("Pad", x, PADS, zero),
        lambda g, x, zero: g.op("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4),
        lambda g, x, zero: g.op("Clip", x, type(zero)(3), type(zero)(90)),
        lambda g, x, zero: g.op("Resize", x, None, np.float32([1, 1, 2, 2]), mode="nearest"),
    ],
)
def test_operators_on_the_integers_themselves_give_the_runtimes_outputs(difference, between, zero):
    g = Graph()
    x = between(g, g.op("QuantizeLinear", g.input, np.float32(0.02), zero), zero)
    assert (
        difference(g.model(g.op("DequantizeLinear", x, np.float32(0.02), zero)), "--precision=fp32") is None
    )


def test_integers_are_not_interpolated(cnnbench):
    g = Graph()
    x = g.op("QuantizeLinear", g.input, np.float32(0.02))
    x = g.op("Resize", x, None, np.float32([1, 1, 2, 2]), mode="linear")
    assert (
        "interpolates between integers"
        in cnnbench(g.model(g.op("DequantizeLinear", x, np.float32(0.02)))).stderr
    )


def test_a_quantised_file_has_its_models_parameters_and_says_what_its_error_lacks(cnnbench, quantized):
    done = cnnbench(quantized(per_channel=True), "--format=json")
    assert record(done)["parameters"] == record(cnnbench(float_model(), "--format=json"))["parameters"]
    assert "quantised already" in done.stderr and "QInt8" not in done.stderr


def test_an_input_of_bytes_is_quantised_already(cnnbench, difference):
    g = Graph()
    x = g.op("DequantizeLinear", g.input, np.float32(0.02), np.uint8(120))
    weights = g.op("DequantizeLinear", np.int8([-128, 5, 77]).reshape(1, 3, 1, 1), np.float32(0.01))
    model = g.model(g.op("Conv", x, weights))
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.UINT8
    assert difference(model, tolerance=0.01) is None
    assert record(cnnbench(model, "--format=json"))["precision"] == "int8"


@pytest.mark.parametrize(
    ("options", "node"),
    [({"quant_format": QuantFormat.QOperator}, "QLinearConv"), ({"how": quantize_dynamic}, "ConvInteger")],
)
def test_the_other_formats_are_refused_with_advice(cnnbench, quantized, options, node):
    done = cnnbench(quantized(**options))
    assert done.returncode == 1 and node in done.stderr and "QuantFormat.QDQ" in done.stderr


def test_the_runtimes_own_operators_are_refused_with_advice_that_helps(cnnbench, quantized):
    done = cnnbench(quantized(extra_options={"UseQDQContribOps": True}))
    assert done.returncode == 1 and done.stderr.count("without UseQDQContribOps") == 2


@pytest.mark.parametrize(
    ("scale", "zero", "reason"),
    [
        (np.float32([1, 2, 3]), np.uint8([0, 0, 0]), "several scales"),
        (np.float32(1), np.int16(0), "neither int8 nor uint8"),
        (np.float32(0), np.uint8(0), "above zero"),
        (np.float32("nan"), np.uint8(0), "above zero"),
        (np.float32([]), np.uint8([]), "no scale"),
    ],
)
def test_a_quantisation_that_cnnbench_lacks_is_refused(cnnbench, scale, zero, reason):
    g = Graph(opset=21)
    done = cnnbench(
        g.model(g.op("DequantizeLinear", g.op("QuantizeLinear", g.input, scale, zero), scale, zero))
    )
    assert done.returncode == 1 and reason in done.stderr
