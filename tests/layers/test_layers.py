"""No folder includes or links one that lies above it, and the two halves meet only in what they share."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# From the bottom up. A folder may use those before it in its half, and the shared ones. A subfolder that is
# not listed belongs to the nearest one above it that is.
SHARED = ["support", "hardware/catalogue", "record"]
NETWORKS = ["kernels", "network/graph", "network/models", "network/workload", "network/quantization"]
MEASURING = [
    *NETWORKS,
    "hardware",
    "compile",
    "engine",
    "network/onnx",
    "network/reference",
    "measure",
    "measure/parallel",
]
RESULTS = ["results/store", "results/ranking", "results/gate", "results/import", "results/report"]
TOP = "cli"
LAYERS = [*SHARED, *MEASURING, *RESULTS, TOP]


def layer_of(path):
    return max((layer for layer in LAYERS if path.startswith(layer + "/")), key=len, default=None)


def may_use(folder, other):
    stacks = SHARED + MEASURING, SHARED + RESULTS
    return folder == TOP or any(
        folder in stack and other in stack[: stack.index(folder) + 1] for stack in stacks
    )


def texts(*patterns):
    """Each file, its layer, and its text."""
    for base in ROOT / "src", ROOT / "kernels":
        for path in sorted(path for pattern in patterns for path in base.rglob(pattern)):
            name = path.relative_to(ROOT).as_posix()
            yield name, layer_of(name.removeprefix("src/")), path.read_text(encoding="utf-8")


def includes():
    for name, folder, text in texts("*.h", "*.cpp", "*.cu", "*.cuh", "*.inc", "*.in"):
        for other in re.findall(r'#include "([^"]+/)', text):
            if layer_of(other):
                yield name, folder, layer_of(other)


def links():
    lists = [(name, folder, re.sub("#.*", "", text)) for name, folder, text in texts("CMakeLists.txt")]
    defined = r"(?:cnnbench_library\(|add_library\(cnnbench_)(\w+)"
    homes = {target: folder for _, folder, text in lists for target in re.findall(defined, text)}
    for name, folder, text in lists:
        for target in re.findall(r"cnnbench_(\w+)\b(?!\()", text):
            if target in homes:
                yield name, folder, homes[target]


def test_every_folder_has_its_place():
    assert [name for name, folder, _ in texts("*.h") if folder is None] == []


@pytest.mark.parametrize("find_arrows", [includes, links])
def test_arrows_point_down(find_arrows):
    arrows = list(find_arrows())
    assert ("measure", "engine") in {(folder, other) for _, folder, other in arrows}
    assert [f"{name} uses {other}" for name, folder, other in arrows if not may_use(folder, other)] == []


@pytest.mark.parametrize(
    ("folder", "other"),
    [
        ("hardware", "engine"),
        ("measure/parallel", "cli"),
        ("measure", "results/import"),
        ("results/ranking", "hardware"),
        ("kernels", "network/graph"),
    ],
)
def test_an_arrow_up_or_across_is_refused(folder, other):
    assert not may_use(folder, other)
