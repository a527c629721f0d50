"""One SGD step in PyTorch at one of cnnbench's precisions."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, ContextManager

import torch
from torch import Tensor, nn
from torch.nn import functional

from .command_line import Failure

OLDEST_CAPABILITY = {"tf32": (8, 0), "fp16": (5, 3), "bf16": (8, 0)}
SIXTEEN_BIT_TYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}

# Fixed, which spares PyTorch a pass over the gradients in search of overflow.
FP16_LOSS_SCALE = 1024


def require_device(device: str, precision: str) -> None:
    if device == "cpu":
        return
    if not torch.cuda.is_available():
        raise Failure(f"PyTorch {torch.__version__} sees no GPU: install a CUDA build, or pass --device cpu")
    if torch.cuda.get_device_capability() < OLDEST_CAPABILITY.get(precision, (0, 0)):
        raise Failure(f"the {torch.cuda.get_device_name()} lacks {precision}")


def library_versions(device: str) -> dict[str, str | None]:
    on_gpu = device != "cpu"
    cudnn = torch.backends.cudnn.version() if on_gpu else None
    major, rest = divmod(cudnn, 10000 if cudnn >= 90000 else 1000) if cudnn else (0, 0)
    return {
        "pytorch": str(torch.__version__),
        "cuda": torch.version.cuda if on_gpu else None,
        "cudnn": f"{major}.{rest // 100}.{rest % 100}" if cudnn else None,
    }


def allow_tf32(convolutions: bool, matrix_products: bool) -> None:
    torch.backends.cudnn.allow_tf32 = convolutions
    torch.backends.cuda.matmul.allow_tf32 = matrix_products


def autocast(device: str, precision: str) -> ContextManager[Any]:
    if precision not in SIXTEEN_BIT_TYPES:
        return contextlib.nullcontext()
    # A CUDA graph cannot hold the cache of cast weights.
    return torch.autocast(device, SIXTEEN_BIT_TYPES[precision], cache_enabled=False)


def first_output(outputs: Any) -> Tensor:
    """Of a network that returns a tensor, or tuples, lists and dictionaries of them."""
    if isinstance(outputs, Tensor):
        return outputs
    return first_output(next(iter(outputs.values() if isinstance(outputs, dict) else outputs)))


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    if logits.shape[1] == 1:
        return functional.binary_cross_entropy_with_logits(logits[:, 0], labels.to(logits.dtype))
    return functional.cross_entropy(logits, labels)


class Trainer:
    def __init__(self, network: nn.Module, precision: str, learning_rate: float) -> None:
        self.precision = precision
        self.loss_scale = FP16_LOSS_SCALE if precision == "fp16" else 1
        self.optimizer = torch.optim.SGD(network.parameters(), lr=learning_rate / self.loss_scale)
        self.loss: Callable[[Tensor, Tensor], Tensor] = lambda pixels, labels: cross_entropy(
            first_output(network(pixels)), labels
        )

    def step(self, pixels: Tensor, labels: Tensor) -> Tensor:
        self.optimizer.zero_grad(set_to_none=True)
        with autocast(pixels.device.type, self.precision):
            loss = self.loss(pixels, labels)
        (loss if self.loss_scale == 1 else loss * self.loss_scale).backward()
        self.optimizer.step()
        return loss.detach()
