"""The samples of all the ops that were built."""

from importlib import import_module
from pathlib import Path

import torch

from upwarp._ops import OPS

SAMPLES = [
    sample
    for op in OPS
    for path in (Path(__file__).parents[2] / "kernels").glob(f"*/{op}/samples.py")
    for sample in import_module(f"kernels.{path.parts[-3]}.{op}.samples").SAMPLES
]
FLOAT_SAMPLES = [sample for sample in SAMPLES if sample.only_dtype in (None, torch.float32)]


def name_of(sample):
    return sample.name
