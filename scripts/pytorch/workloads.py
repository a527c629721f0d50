"""The workloads' settings, stated again here so that a replay does not rest on what it checks."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

PRECISIONS = ("fp32", "tf32", "fp16", "bf16")
INT8 = "int8"  # for inference only. PyTorch has none on a GPU, so its peer runs in fp16
LEARNING_RATE = 0.001
MEGABYTE = 2**20
INFERENCE_SUFFIX = "-infer"


@dataclass(frozen=True)
class Workload:
    image_side: int
    classes: int
    batch: int
    epochs: int
    labels_each_pixel: bool = False
    has_batch_norm: bool = True
    infers: bool = False

    @property
    def image_shape(self) -> tuple[int, int, int]:
        return (3, self.image_side, self.image_side)

    @property
    def label_shape(self) -> tuple[int, ...]:
        return (self.image_side, self.image_side) if self.labels_each_pixel else ()

    @property
    def bytes_per_image(self) -> int:
        return 4 * math.prod(self.image_shape) + 8 * math.prod(self.label_shape)


TRAINING_WORKLOADS = {
    "cnn": Workload(image_side=32, classes=10, batch=2048, epochs=10, has_batch_norm=False),
    "resnet50": Workload(image_side=32, classes=10, batch=256, epochs=3),
    "resnet50-imagenet": Workload(image_side=224, classes=1000, batch=64, epochs=5),
    "mobilenet-v2": Workload(image_side=224, classes=1000, batch=32, epochs=5),
    "efficientnet-b0": Workload(image_side=224, classes=1000, batch=32, epochs=5),
    "convnext-tiny": Workload(image_side=224, classes=1000, batch=32, epochs=5, has_batch_norm=False),
    "unet": Workload(image_side=256, classes=8, batch=8, epochs=5, labels_each_pixel=True),
}
WORKLOADS = {
    **TRAINING_WORKLOADS,
    **{name + INFERENCE_SUFFIX: replace(each, infers=True) for name, each in TRAINING_WORKLOADS.items()},
}
ENGINES = ("cudnn", "fused", "cpu")


def network_name(workload: str) -> str:
    return workload[: -len(INFERENCE_SUFFIX)] if WORKLOADS[workload].infers else workload


def has_precision(engine: str, precision: str) -> bool:
    if precision == INT8:
        return engine != "cudnn"
    return engine != "cpu" or precision == "fp32"
