"""What the peer script times."""

from __future__ import annotations

import argparse
import itertools
import math
from dataclasses import dataclass, replace
from typing import Sequence

from .command_line import names_from, positive_integer
from .models import MODEL_BATCH, Model, is_model, parse_model
from .workloads import ENGINES, INT8, MEGABYTE, PRECISIONS, WORKLOADS, has_precision

MODES = ("original", "graph-nchw", "graph-nhwc", "compile-nchw", "compile-nhwc")

# For each precision, work that takes the cudnn engine 2 to 3 s on the fastest cards.
IMAGES_TO_TRAIN = {
    "cnn": (5e6, 10e6, 15e6, 15e6),
    "resnet50": (10e3, 40e3, 65e3, 65e3),
    "resnet50-imagenet": (3e3, 10e3, 20e3, 20e3),
    "mobilenet-v2": (8e3, 10e3, 25e3, 25e3),
    "efficientnet-b0": (6e3, 8e3, 17e3, 17e3),
    "convnext-tiny": (2e3, 5e3, 11e3, 11e3),
    "unet": (1e3, 3e3, 6e3, 6e3),
}
MOST_STEPS = 50_000


@dataclass(frozen=True)
class Case:
    workload: str
    precision: str
    batch: int

    @property
    def model(self) -> Model | None:
        """None for a built-in workload."""
        return parse_model(self.workload) if is_model(self.workload) else None

    @property
    def infers(self) -> bool:
        return (self.model or WORKLOADS[self.workload]).infers

    @property
    def for_the_peer(self) -> Case:
        return replace(self, precision="fp16") if self.precision == INT8 else self

    @property
    def title(self) -> str:
        return f"{self.model.title if self.model else self.workload} {self.precision} batch {self.batch}"


@dataclass(frozen=True)
class Entrant:
    case: Case
    name: str  # one of PyTorch's modes, or one of cnnbench's engines

    @property
    def is_engine(self) -> bool:
        return self.name in ENGINES

    @property
    def compiles(self) -> bool:
        return self.name.startswith("compile")


def default_modes(precision: str, best_only: bool) -> list[str]:
    # Tensor cores want NHWC, so compiling for NCHW can win only without them.
    if best_only:
        return ["compile-nchw" if precision == "fp32" else "compile-nhwc"]
    return [mode for mode in MODES if mode != "compile-nchw" or precision == "fp32"]


def parse_workloads(text: str) -> list[str]:
    workloads = []
    for name in text.split(","):
        if is_model(name):
            parse_model(name)
        workloads += [name] if is_model(name) else names_from(WORKLOADS)(name)
    return workloads


def parse_entrants(text: str, best_only: bool = False) -> list[Entrant]:
    """WORKLOADS[:PRECISIONS[:BATCHES[:MODES]]], each a list with commas, or empty for its default."""
    parts = text.split(":")
    if len(parts) > 4:
        raise argparse.ArgumentTypeError(f"{text!r} has more parts than WORKLOAD:PRECISION:BATCH:MODE")
    workloads, precisions, batches, modes = parts + [""] * (4 - len(parts))
    entrants = []
    for workload, precision in itertools.product(
        parse_workloads(workloads), names_from([*PRECISIONS, INT8])(precisions or "fp32")
    ):
        if precision == INT8 and not Case(workload, precision, 1).infers:
            raise argparse.ArgumentTypeError(f"int8 is for inference only: write {workload}-infer")
        default_batch = MODEL_BATCH if is_model(workload) else WORKLOADS[workload].batch
        for batch in map(positive_integer, (batches or str(default_batch)).split(",")):
            names = names_from(MODES + ENGINES)(modes) if modes else default_modes(precision, best_only)
            entrants += [Entrant(Case(workload, precision, batch), name) for name in names]
    return entrants


def distinct_models(entrants: list[Entrant]) -> list[Model]:
    models = list(dict.fromkeys(entrant.case.model for entrant in entrants if entrant.case.model))
    for first, second in itertools.combinations(models, 2):
        if first.file_name == second.file_name:
            raise argparse.ArgumentTypeError(f"{first.source} and {second.source} have one name: rename one")
    return models


def with_engines(entrants: list[Entrant], engines: list[str]) -> list[Entrant]:
    """Adds those of `engines` that can run it to each case that names no engine."""
    named = {entrant.case for entrant in entrants if entrant.is_engine}
    added = [
        Entrant(case, engine)
        for case in (entrant.case for entrant in entrants if entrant.case not in named)
        for engine in engines
        if has_precision(engine, case.precision)
    ]
    return list(dict.fromkeys(entrants + added))


def next_to_start(waiting: Sequence[Entrant], running: Sequence[Entrant]) -> Entrant:
    """The longest compilations first, but beside a few engines, which keep the card busy meanwhile."""
    engines = sum(entrant.is_engine for entrant in running)
    # One has the card, and the others export their files.
    wants_engine = engines < min(3, len(running) - engines)

    def rank(entrant: Entrant) -> int:
        if entrant.compiles:
            return 3 if entrant.case.workload == "cnn" else 1
        if entrant.is_engine:
            return 0 if wants_engine else 2
        return 4

    return min(waiting, key=rank)


def engine_run_size(entrant: Entrant, bytes_per_image: int, free_megabytes: int | None) -> dict[str, int]:
    """The flags that size an engine's run, in whole batches as the peer has them."""
    case = entrant.case
    if entrant.name == "cpu":
        return {"images": case.batch, "epochs": 3}
    batch_megabytes = case.batch * bytes_per_image / MEGABYTE
    fewest_batches = math.ceil(256 / batch_megabytes)  # a smaller data set would sit in the cache
    if case.infers:
        return {"images": fewest_batches * case.batch}  # inference repeats its epochs for 2 s
    if case.model:
        return {"images": fewest_batches * case.batch, "seconds": 2}
    work = IMAGES_TO_TRAIN[case.workload][PRECISIONS.index(case.precision)]
    if (entrant.name, case.workload) == ("fused", "cnn"):
        work *= 5  # it is that much faster, or more
    steps = min(MOST_STEPS, work / case.batch)
    most_batches = int((free_megabytes or 0) / 8 / batch_megabytes)
    batches = max(fewest_batches, min(most_batches, math.ceil(steps / 5)))
    return {"images": batches * case.batch, "epochs": max(1, round(steps / batches))}


def with_run_flags(settings: dict[str, object], run_flags: Sequence[str]) -> list[str]:
    """A length or a size among the user's flags replaces ours, which `run` would refuse beside it."""
    given = {flag.removeprefix("--").partition("=")[0] for flag in run_flags if flag.startswith("--")}
    replaced = {
        name for rivals in ({"epochs", "seconds"}, {"images", "size"}) if rivals & given for name in rivals
    }
    return [f"--{name}={value}" for name, value in settings.items() if name not in replaced] + list(run_flags)
