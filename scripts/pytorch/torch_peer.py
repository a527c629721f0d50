"""Times one of PyTorch's modes on one resident batch. It runs in a process of its own."""

from __future__ import annotations

import math
import statistics
import time
import warnings
from typing import Any, Callable

import torch
from torch import Tensor, nn

from .command_line import Failure
from .models import LIBRARIES
from .peer_cases import Case, Entrant
from .peer_report import Timing
from .torch_inference import CALIBRATION_IMAGES, calibrate, predictor, train_only_batch_norms
from .torch_models import build_model, image_shape
from .torch_networks import build_network
from .torch_training import Trainer, allow_tf32, first_output, library_versions, require_device
from .turns import Card, Use
from .workloads import LEARNING_RATE, MEGABYTE, WORKLOADS

TIMINGS = 5
SECONDS_A_TIMING = 0.1
WARM_UP_SECONDS = 0.2


def compile_off_the_card(function: Callable[..., Tensor], peer: Entrant, card: Card, exhaustive: bool) -> Any:
    """torch.compile with Inductor, which waits for the card only to benchmark or to run what it made."""
    import torch._functorch.config
    import torch._inductor.config
    from torch._inductor.compile_fx import compile_fx

    warnings.filterwarnings("ignore", "TensorFloat32 tensor cores")  # fp32 goes without them on purpose
    # Inductor would otherwise turn NCHW convolutions into NHWC ones.
    torch._inductor.config.layout_optimization = peer.name.endswith("nhwc")
    torch._inductor.config.max_autotune = torch._inductor.config.coordinate_descent_tuning = exhaustive
    if peer.case.infers:
        torch._inductor.config.freezing = True  # makes the weights constants, and so folds batch norm
    try:
        from torch._inductor.runtime.benchmarking import benchmarker

        benchmark = benchmarker.benchmark_gpu
        benchmarker.benchmark_gpu = card.borrow_for(Use.TUNE, benchmark)
        torch._functorch.config.force_non_lazy_backward_lowering = True
    except (ImportError, AttributeError):
        card.take()  # an older PyTorch, which has to compile during its turn

    def inductor(graph: Any, example_inputs: Any) -> Callable[..., Any]:
        compiled = compile_fx(graph, example_inputs)

        def run(*inputs: Any) -> Any:
            card.take()
            return compiled(*inputs)

        return run

    return torch.compile(function, backend=inductor, fullgraph=peer.case.model is None, dynamic=False)


def in_cuda_graph(step: Callable[[], Tensor], network: nn.Module) -> Callable[[], Tensor]:
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):  # the first one compiles and autotunes
            step()
    network.zero_grad(set_to_none=True)
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()  # leaves out the workspaces that the search tried
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        result = step()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay


def seconds_a_step(step: Callable[[], Any], steps: int, device: str) -> float:
    synchronize = torch.cuda.synchronize if device == "cuda" else lambda: None
    synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    synchronize()
    return (time.perf_counter() - start) / steps


def time_steps(step: Callable[[], Any], device: str) -> list[float]:
    warm_until = time.perf_counter() + WARM_UP_SECONDS
    estimate = seconds_a_step(step, 1, device)
    while time.perf_counter() < warm_until:
        estimate = seconds_a_step(step, 1, device)
    steps = max(2, math.ceil(SECONDS_A_TIMING / estimate))
    return [seconds_a_step(step, steps, device) for _ in range(TIMINGS)]


def platform(device: str) -> dict[str, Any]:
    return {"card": torch.cuda.get_device_name() if device == "cuda" else "CPU", **library_versions(device)}


def random_labels(network: nn.Module, pixels: Tensor) -> Tensor:
    """As cnnbench trains a file: its first output holds the logits, with a label for each of its pixels."""
    _, classes, *sides = first_output(network.eval()(pixels[:1])).shape
    # One logit stands for two classes.
    return torch.randint(max(classes, 2), (len(pixels), *sides), device=pixels.device)


def set_up(peer: Entrant, network: nn.Module, device: str, exhaustive: bool) -> tuple[Tensor, Tensor | None]:
    """Moves the network to the device. Returns one batch's pixels and, for training, its labels."""
    case, original = peer.case, peer.name == "original"
    layout = torch.channels_last if peer.name.endswith("nhwc") else torch.contiguous_format
    require_device(device, case.precision)
    network.to(device, memory_format=layout)
    shape = image_shape(case.model) if case.model else WORKLOADS[case.workload].image_shape
    pixels, labels = torch.randn(case.batch, *shape, device=device).contiguous(memory_format=layout), None
    # PyTorch keeps its first choice of cuDNN algorithm for each shape, so these passes must not make one.
    torch.backends.cudnn.enabled = False
    with torch.no_grad():
        if case.infers:
            calibrate(network, torch.randn(CALIBRATION_IMAGES, *shape, device=device))
            # A model that keeps something from its first call, such as anchors, would be compiled twice.
            if case.model and case.model.source not in LIBRARIES:
                predictor(network, case.precision)(pixels)
        else:
            labels = random_labels(network, pixels)
            train_only_batch_norms(network)
    torch.backends.cudnn.enabled = True
    # The original keeps PyTorch's defaults: no search, and TF32 in convolutions alone.
    torch.backends.cudnn.benchmark = not original
    allow_tf32(case.precision == "tf32", case.precision == "tf32" and not original)
    if exhaustive:
        torch.backends.cudnn.benchmark_limit = 0
    return pixels, labels


def make_step(
    case: Case, network: nn.Module, pixels: Tensor, labels: Tensor | None, prepare: Callable[[Any], Any]
) -> Callable[[], Tensor]:
    """A step returns its loss or its outputs. `prepare` is given the part that can be compiled."""
    if labels is None:
        predict = torch.no_grad()(prepare(predictor(network, case.precision)))
        return lambda: first_output(predict(pixels))
    trainer = Trainer(network, case.precision, LEARNING_RATE)
    trainer.loss = prepare(trainer.loss)
    return lambda: trainer.step(pixels, labels)


def time_peer(peer: Entrant, card: Card, device: str, exhaustive: bool) -> Timing:
    case = peer.case
    torch.manual_seed(0)
    network = build_model(case.model) if case.model else build_network(case.workload, "cpu")
    with card.borrow(Use.SET_UP):
        pixels, labels = set_up(peer, network, device, exhaustive)
        pixels.max().item()  # waits for all of it

    def prepare(function: Callable[..., Tensor]) -> Any:
        if peer.compiles:
            return compile_off_the_card(function, peer, card, exhaustive)
        card.take()
        return function

    step = make_step(case, network, pixels, labels, prepare)

    def step_and_wait() -> Tensor:
        return step().cpu()

    if peer.name == "original":
        timed: Callable[[], Tensor] = step_and_wait  # the original shows every step's loss
    else:
        timed = in_cuda_graph(step, network) if device == "cuda" else step
    timed()
    card.pause_others()
    seconds = time_steps(timed, device)
    peak = torch.cuda.max_memory_allocated() / MEGABYTE if device == "cuda" else None
    result = timed()
    if not result.isfinite().all():
        raise Failure("its result is not finite")
    batch_bytes = 4 * pixels.numel() + (0 if labels is None else 8 * labels.numel())
    return Timing(
        peer.name,
        images_per_second=case.batch / statistics.median(seconds),
        working_memory_mb=peak - batch_bytes / MEGABYTE if peak else None,
        details={
            "peak_memory_mb": peak,
            "result_mb": result.numel() * result.element_size() / MEGABYTE,
            "step_seconds": seconds,
            **platform(device),
        },
    )
