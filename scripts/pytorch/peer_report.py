"""The peer script's results, as text and as JSON."""

from __future__ import annotations

import math
import statistics
from dataclasses import dataclass, field
from typing import Any, Collection

from .peer_cases import Case
from .workloads import MEGABYTE, WORKLOADS


@dataclass
class Timing:
    name: str  # a peer's mode, or an engine
    images_per_second: float | None = None
    # The peak beyond the data set, which is one batch for a peer. Neither side counts the CUDA context,
    # or what its search for kernels tried.
    working_memory_mb: float | None = None
    failure: str | None = None
    details: dict[str, Any] = field(default_factory=dict)


def data_set_megabytes(run: dict[str, Any]) -> float:
    """A built-in segmenter's size counts a label for each pixel, which its inference does not hold."""
    network = WORKLOADS.get(run["workload"])
    if network is None or not network.infers:
        return float(run["size_mb"])
    return float(run["images"] * (4 * math.prod(network.image_shape) + 8) / MEGABYTE)


def engine_timing(engine: str, run: dict[str, Any]) -> Timing:
    held = run.get("timed_memory_mb")
    return Timing(
        engine,
        run["images_per_second"],
        held - data_set_megabytes(run) if held else None,
        details={"run": run},
    )


@dataclass
class Comparison:
    case: Case
    peers: list[Timing] = field(default_factory=list)
    engines: list[Timing] = field(default_factory=list)

    @property
    def best_peer(self) -> Timing | None:
        timed = [peer for peer in self.peers if peer.images_per_second]
        return max(timed, key=lambda peer: peer.images_per_second or 0, default=None)

    def ratio(self, timing: Timing) -> float | None:
        best = self.best_peer.images_per_second if self.best_peer else None
        return timing.images_per_second / best if timing.images_per_second and best else None

    def memory_mb(self, timing: Timing) -> float | None:
        """An engine keeps the outputs of its whole data set. Only a batch's count, as for the peer."""
        run, peer = timing.details.get("run"), self.best_peer
        if timing.working_memory_mb is None or not (run and peer and self.case.infers):
            return timing.working_memory_mb
        other_batches = run["images"] / self.case.batch - 1
        return float(timing.working_memory_mb - other_batches * peer.details["result_mb"])

    def step_microseconds(self, timing: Timing) -> float | None:
        return 1e6 * self.case.batch / timing.images_per_second if timing.images_per_second else None

    def summary(self, timing: Timing) -> str:
        if timing.failure:
            return f"{timing.name} failed: {timing.failure}"
        return f"{timing.name} {self.step_microseconds(timing):,.1f} us a step"

    def row(self, timing: Timing) -> str:
        if timing.failure:
            return f"  {timing.name:<14}failed: {timing.failure}"
        megabytes = self.memory_mb(timing)
        memory = "" if megabytes is None else f"{megabytes:,.0f}"
        ratio = self.ratio(timing)
        remark = "best peer" if timing is self.best_peer else ""
        if timing.details.get("run", {}).get("status") == "flagged":
            remark = "flagged: " + ", ".join(timing.details["run"]["flags"])
        return (
            f"  {timing.name:<14}{self.step_microseconds(timing):>12,.1f}{timing.images_per_second:>14,.0f}"
            f"{memory:>12}{f'{ratio:.2f}x' if ratio else '':>9}  {remark}"
        ).rstrip()

    def table(self) -> str:
        heading = f"  {'':<14}{'step, us':>12}{'images/s':>14}{'memory, MB':>12}{'ratio':>9}"
        rows = [self.row(timing) for timing in sorted(self.peers, key=lambda peer: peer.name) + self.engines]
        if self.peers and self.case.for_the_peer != self.case:
            rows.append(f"  The peer runs in {self.case.for_the_peer.precision}.")
        if any(peer.failure for peer in self.peers):
            rows.append("  A peer failed, so the ratios may be too high.")
        return "\n".join([self.case.title, heading, *rows])

    def fields(self) -> dict[str, Any]:
        def timing_fields(key: str, timing: Timing) -> dict[str, Any]:
            return {
                key: timing.name,
                "images_per_second": timing.images_per_second,
                "step_microseconds": self.step_microseconds(timing),
                "working_memory_mb": self.memory_mb(timing),
                "ratio": self.ratio(timing),
                "failure": timing.failure,
                **timing.details,
            }

        return {
            **vars(self.case),
            "peer_precision": self.case.for_the_peer.precision,
            "best_peer": self.best_peer.name if self.best_peer else None,
            "peers": [timing_fields("mode", peer) for peer in self.peers],
            "engines": [timing_fields("engine", engine) for engine in self.engines],
        }


def ratios_by_engine(comparisons: Collection[Comparison]) -> dict[str, list[float]]:
    ratios: dict[str, list[float]] = {}
    for comparison in comparisons:
        for timing in comparison.engines:
            ratio = comparison.ratio(timing)
            ratios.setdefault(timing.name, []).extend([ratio] if ratio else [])
    return dict(sorted(ratios.items()))


def geometric_means(comparisons: Collection[Comparison]) -> dict[str, float | None]:
    return {
        engine: statistics.geometric_mean(ratios) if ratios else None
        for engine, ratios in ratios_by_engine(comparisons).items()
    }


def summary_cells(comparison: Comparison, timing: Timing | None) -> list[str]:
    """A step's milliseconds, the memory and the ratio."""
    microseconds = comparison.step_microseconds(timing) if timing else None
    if timing is None or microseconds is None:
        return ["failed" if timing else "", "", ""]
    memory, ratio = comparison.memory_mb(timing), comparison.ratio(timing)
    return [
        f"{microseconds / 1000:.3f}",
        "" if memory is None else f"{memory:.0f}",
        f"{ratio:.2f}x" if ratio else "",
    ]


def summary_table(comparisons: Collection[Comparison]) -> str:
    """A line for each case, what failed, and then each engine's ratios over all the cases."""
    ratios = ratios_by_engine(comparisons)
    rows = [["", "peer, ms", "MB", *(title for name in ratios for title in (f"{name}, ms", "MB", "ratio"))]]
    for each in comparisons:
        engines = {timing.name: timing for timing in each.engines}
        peer = summary_cells(each, each.best_peer or next(iter(each.peers), None))[:2]
        rows.append(
            [each.case.title, *peer, *(c for name in ratios for c in summary_cells(each, engines.get(name)))]
        )
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    ]
    lines += [
        f"{each.case.title}: {each.summary(timing)}"
        for each in comparisons
        for timing in each.peers + each.engines
        if timing.failure
    ]
    lines += [
        f"{engine}: geometric mean {mean:.2f}x over {len(ratios[engine])} of {len(comparisons)} cases, "
        f"worst {min(ratios[engine]):.2f}x"
        for engine, mean in geometric_means(comparisons).items()
        if mean
    ]
    return "\n".join(lines)
