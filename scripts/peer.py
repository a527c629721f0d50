#!/usr/bin/env python3
"""Times PyTorch beside cnnbench's engines on the same work, and prints the ratios.

A CASE is WORKLOAD[:PRECISION[:BATCH[:MODE]]], and each part may be a list:
  peer.py                            cnn, fp32, batch 2048
  peer.py cnn:fp32,fp16 resnet50:bf16
  peer.py cnn:fp32:256,16384:graph-nchw
  peer.py resnet50-imagenet-infer:fp16:1,256
  peer.py resnet50-imagenet-infer:int8     against PyTorch in fp16
A WORKLOAD is built in, or else SOURCE/NAME[@SIZE], which is exported to ONNX for cnnbench.
It is trained, unless it ends in -infer:
  peer.py torchvision/resnet18:bf16:128 timm/regnety_016-infer:fp16:1,32
  peer.py my_models.py/detector@480x640-infer:fp16     detector() returns a torch.nn.Module
Modes: original, graph-nchw, graph-nhwc, compile-nchw, compile-nhwc.
Engines named among the modes take the place of --engine for that case.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import fcntl
import functools
import math
import os
import tempfile
import time
from pathlib import Path
from typing import Any

from pytorch import command_line, programs
from pytorch.command_line import Failure, names_from, note, positive_integer
from pytorch.models import Model
from pytorch.peer_cases import (
    Entrant,
    distinct_models,
    engine_run_size,
    next_to_start,
    parse_entrants,
    with_engines,
    with_run_flags,
)
from pytorch.peer_report import Comparison, Timing, engine_timing, geometric_means, summary_table
from pytorch.turns import Card, run_in_turns
from pytorch.workloads import ENGINES, WORKLOADS

# A waiting peer holds about 1 GB of the card, and the one being timed needs the other three quarters.
MEGABYTES_FOR_A_JOB = 4000


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", metavar="CASE", nargs="*")
    parser.add_argument(
        "--engine", metavar="E,...", type=names_from([*ENGINES, "none"]), help="default: cudnn,fused"
    )
    parser.add_argument(
        "--device", choices=("cuda", "cpu"), default="cuda", help="for PyTorch (default: cuda)"
    )
    parser.add_argument(
        "--best-peer",
        action="store_true",
        help="time only the mode that is usually fastest, where a case names none",
    )
    parser.add_argument("--export-to", metavar="DIR", type=Path, help="keep the models' ONNX files here")
    parser.add_argument("--export-only", action="store_true", help="write those files, and time nothing")
    parser.add_argument(
        "--exhaustive", action="store_true", help="try every cuDNN algorithm, and compile with max-autotune"
    )
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=positive_integer, default=1800, help="for a peer (default: 1800)"
    )
    parser.add_argument(
        "--original",
        action="store_true",
        help="run benchmark_cnn's whole protocol instead, and print its log entry",
    )
    parser.add_argument(
        "--size", metavar="MB", type=positive_integer, help="for --original (default: automatic)"
    )
    command_line.add_shared_options(parser, "summary")
    options = parser.parse_args()
    if options.original and (options.cases or options.engine or options.exhaustive or options.run_flags):
        parser.error(
            "--original has its own settings: leave out the cases, --engine, --exhaustive and --run-flags"
        )
    if options.size and not options.original:
        parser.error("--size goes with --original")
    if options.original and options.device == "cpu" and not options.size:
        parser.error("the automatic size needs a GPU: give a --size")
    default_engines = ["cudnn", "fused"] if options.device == "cuda" else ["cpu"]
    engines = [engine for engine in options.engine or default_engines if engine != "none"]
    try:
        named = [
            each for case in options.cases or ["cnn"] for each in parse_entrants(case, options.best_peer)
        ]
        options.models = distinct_models(named)
    except argparse.ArgumentTypeError as error:
        parser.error(str(error))
    if options.export_only and not (options.export_to and options.models):
        parser.error("--export-only needs --export-to DIR, and a case such as torchvision/resnet18-infer")
    options.entrants = with_engines(named, engines)
    return options


def exported_file(model: Model, options: argparse.Namespace) -> Path:
    """The first job that needs the file exports it, and the others wait for it."""
    from pytorch.torch_models import export_model

    path: Path = (options.export_to or options.scratch) / model.file_name
    finished = options.scratch / f"{model.file_name}.finished"
    with open(options.scratch / f"{model.file_name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            export_model(model, path)
            finished.touch()
    return path.resolve()


def run_undisturbed(card: Card, cnnbench: str, flags: list[str]) -> dict[str, Any]:
    """Peers compile during an engine's turn, and a compiler may use the card, as to fold constants."""
    card.take()
    run = programs.run_cnnbench(cnnbench, flags)
    if "shared_card" not in (run.get("flags") or []):
        return run
    card.pause_others()
    return programs.run_cnnbench(cnnbench, flags)


def time_engine(
    entrant: Entrant, card: Card, options: argparse.Namespace, free_megabytes: int | None
) -> Timing:
    case = entrant.case
    settings: dict[str, Any] = {**vars(case), "engine": entrant.name}
    if case.model:
        from pytorch.torch_models import image_shape

        settings.update(workload=exported_file(case.model, options), task="infer" if case.infers else "train")
        bytes_per_image = 4 * math.prod(image_shape(case.model))
    else:
        bytes_per_image = WORKLOADS[case.workload].bytes_per_image
    settings.update(engine_run_size(entrant, bytes_per_image, free_megabytes))
    flags = with_run_flags(settings, options.run_flags)
    return engine_timing(entrant.name, run_undisturbed(card, options.cnnbench, flags))


def time_entrant(
    entrant: Entrant, card: Card, options: argparse.Namespace, free_megabytes: int | None
) -> Timing:
    if entrant.is_engine:
        return time_engine(entrant, card, options, free_megabytes)
    # The small network has too few kernels to pay for a pool of compilers.
    compilers = 1 if entrant.case.workload == "cnn" else min(8, len(os.sched_getaffinity(0)))
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", str(compilers))
    from pytorch.torch_peer import time_peer

    peer = Entrant(entrant.case.for_the_peer, entrant.name)
    return time_peer(peer, card, options.device, options.exhaustive)


def compare(options: argparse.Namespace) -> bool:
    started = time.monotonic()
    entrants: list[Entrant] = options.entrants
    if any(entrant.is_engine for entrant in entrants):
        programs.require_cnnbench(options.cnnbench)
    comparisons = {entrant.case: Comparison(entrant.case) for entrant in entrants}
    unfinished = collections.Counter(entrant.case for entrant in entrants)
    free_megabytes = programs.free_gpu_megabytes() if options.device == "cuda" else None
    spare_megabytes = free_megabytes and free_megabytes - MEGABYTES_FOR_A_JOB
    outcomes = run_in_turns(
        functools.partial(time_entrant, options=options, free_megabytes=free_megabytes),
        entrants,
        programs.jobs_that_fit(options.jobs, spare_megabytes, MEGABYTES_FOR_A_JOB),
        options.timeout,
        preload=["torch"],
        choose=next_to_start,
    )
    try:
        for entrant, outcome in outcomes:
            comparison = comparisons[entrant.case]
            timing = Timing(entrant.name, failure=str(outcome)) if isinstance(outcome, Failure) else outcome
            (comparison.engines if entrant.is_engine else comparison.peers).append(timing)
            note(f"{time.monotonic() - started:4.0f} s  {entrant.case.title}: {comparison.summary(timing)}")
            document = {
                "cases": [each.fields() for each in comparisons.values()],
                "geometric_means": geometric_means(comparisons.values()),
            }
            command_line.save_json(options.output, document)
            unfinished[entrant.case] -= 1
            if options.format == "table" and unfinished[entrant.case] == 0:
                print(comparison.table(), end="\n\n", flush=True)
    finally:
        # Also after an interruption, so that the cases that were timed are not lost.
        if options.format == "summary" or (options.format == "table" and len(comparisons) > 1):
            print(summary_table(comparisons.values()), flush=True)
        outcomes.close()
    if options.format == "json":
        print(command_line.to_json(document))
    return not any(timing.failure for each in comparisons.values() for timing in each.peers + each.engines)


def export_job(model: Model, _card: Card, options: argparse.Namespace) -> Path:
    return exported_file(model, options)


def export_all(options: argparse.Namespace) -> bool:
    work = functools.partial(export_job, options=options)
    all_exported = True
    with contextlib.closing(
        run_in_turns(work, options.models, options.jobs, options.timeout, ["torch"])
    ) as outcomes:
        for model, outcome in outcomes:
            if isinstance(outcome, Failure):
                note(f"{model.title} was not exported: {outcome}")
                all_exported = False
            else:
                print(outcome, flush=True)
    return all_exported


def write_log_entry(options: argparse.Namespace) -> bool:
    from pytorch.torch_original import run_original

    entry = run_original(options.size, options.device)
    document = {"original": {**vars(entry), "size_mb": entry.size_mb, "score": entry.score}}
    print(entry.text() if options.format != "json" else command_line.to_json(document))
    command_line.save_json(options.output, document)
    return True


def main() -> bool:
    options = parse_options()
    command_line.check_output(options.output)
    command_line.require_packages()
    programs.use_one_card()
    if options.original:
        return write_log_entry(options)
    if options.export_to:
        options.export_to.mkdir(parents=True, exist_ok=True)
    if options.device == "cuda":
        # A dozen processes prepare side by side, and each would otherwise start a thread on every core.
        os.environ.setdefault("OMP_NUM_THREADS", "2")
    with tempfile.TemporaryDirectory(prefix="cnnbench-peer-") as scratch:
        options.scratch = Path(scratch)
        return export_all(options) if options.export_only else compare(options)


if __name__ == "__main__":
    command_line.run_script(main)
