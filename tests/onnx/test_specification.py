"""ONNX's own cases for each operator that docs/onnx.md lists. Each must give its outputs or be refused."""

import re
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
from graphs import Graph
from onnx import TensorProto, defs, helper, numpy_helper
from onnx.backend.test.case import node as node_cases

DOCS = (Path(__file__).parents[2] / "docs/onnx.md").read_text(encoding="utf-8")


def operators_under(heading):
    section = DOCS.split(f"## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\|.*\|(.*)\|$", section, re.MULTILINE)[1:]
    return set(re.findall(r"[A-Z]\w*", " ".join(cells)))


LISTED, REFUSED = operators_under("Operators"), operators_under("Operators that are refused")

# ONNX Runtime and PyTorch place the corners by the output's whole size, as the text has it, and so
# does cnnbench. These two cases take the size before it is rounded down.
DISPUTED = {f"test_resize_downsample_scales_{mode}_align_corners" for mode in ("linear", "cubic")}
CUT_OFF = {"ArgMax", "ArgMin", "TopK", "NonZero"}
READ = [np.dtype(each) for each in ("f2", "f4", "f8", "?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")]


def is_relevant(case):
    inputs, outputs = case.data_sets[0]
    nodes = case.model.graph.node
    return (
        all(node.op_type in LISTED and not node.domain for node in nodes)
        and all(
            isinstance(each, np.ndarray | np.generic) and each.dtype in READ for each in (*inputs, *outputs)
        )
        and outputs[0].size > 0
        # A Cast between floating-point types changes nothing in cnnbench.
        and not any(node.op_type in ("Cast", "CastLike") and outputs[0].dtype == np.float16 for node in nodes)
        and case.name not in DISPUTED
    )


def model_of(case, computed):
    """The case with weights for inputs. Adding 0 x the image to the first few makes them computed."""
    graph, (inputs, _) = case.model.graph, case.data_sets[0]
    weights = [
        numpy_helper.from_array(np.float32(0), "_zero"),
        numpy_helper.from_array(np.int64([]), "_none"),
    ]
    nodes = [
        helper.make_node("Reshape", ["_image", "_none"], ["_pixel"]),
        helper.make_node("Mul", ["_pixel", "_zero"], ["_nothing"]),
        *graph.node,
        helper.make_node("Cast", [graph.output[0].name], ["_real"], to=TensorProto.FLOAT),
        helper.make_node("Add", ["_real", "_nothing"], ["_output"]),
    ]
    for index, (given, values) in enumerate(zip(graph.input, inputs, strict=True)):
        name = given.name
        if index < computed and values.dtype.kind == "f":
            name += "_weight"
            nodes.append(helper.make_node("Add", [name, "_nothing"], [given.name]))
        weights.append(numpy_helper.from_array(np.asarray(values), name))
    image, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in ("_image", "_output")
    )
    whole = helper.make_graph(nodes, case.name, [image], [output], [*weights, *graph.initializer])
    return helper.make_model(whole, opset_imports=case.model.opset_import)


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [case for case in node_cases.collect_testcases(None) if is_relevant(case)]


@pytest.mark.parametrize(("computed", "least_share"), [(0, 0.8), (1, 0.75), (3, 0.5)])
def test_each_case_gives_its_outputs_or_is_refused(cases, build_folder, tmp_path, computed, least_share):
    if computed:
        cases = [case for case in cases if not CUT_OFF & {node.op_type for node in case.model.graph.node}]
    for case in cases:
        (tmp_path / case.name).write_bytes(model_of(case, computed).SerializeToString())
    subprocess.run([build_folder / "onnx_evaluate", *(case.name for case in cases)], cwd=tmp_path, check=True)
    right, wrong = [], []
    for case in cases:
        if not (tmp_path / f"{case.name}.out").exists():
            continue
        found, expected = np.fromfile(tmp_path / f"{case.name}.out", np.float32), case.data_sets[0][1][0]
        tolerance = 5e-3 if expected.dtype == np.float16 else 1e-4
        agrees = found.size == expected.size and np.allclose(
            found, expected.ravel().astype(np.float32), 10 * tolerance, tolerance, equal_nan=True
        )
        checked = not (tmp_path / f"{case.name}.failed").exists() or not np.isfinite(found).all()
        (right if agrees and checked else wrong).append(case.name)
    print(f"{len(right)} right, {len(cases) - len(right) - len(wrong)} refused")
    assert wrong == []
    assert len(right) > least_share * len(cases) > 500


def test_the_docs_say_of_each_standard_operator_whether_cnnbench_has_it(build_folder, tmp_path):
    standard = {schema.name for schema in defs.get_all_schemas() if not schema.domain}
    assert standard == LISTED ^ REFUSED
    for kind in standard:
        g = Graph()
        (tmp_path / kind).write_bytes(g.model(g.op("Add", g.input, g.op(kind))).SerializeToString())
    subprocess.run([build_folder / "onnx_evaluate", *standard], cwd=tmp_path, check=True)
    lacking = {path.stem for path in tmp_path.glob("*.refused") if "all of its operators" in path.read_text()}
    assert lacking == REFUSED
