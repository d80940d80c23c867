"""Which device computes, and in which float type."""

import math
import os
import platform
from functools import cache

import torch

from pedb_lib.errors import PedbError
from pedb_lib.support.machine import NEEDS_GPU_VARIABLE, gpus
from pedb_lib.support.progress import say


def best_device() -> str:
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    if device == "cpu" and os.environ.get(NEEDS_GPU_VARIABLE):
        raise PedbError(f"This job asked for a GPU, and torch {torch.__version__} cannot use one here.")
    _announce(device)
    return device


@cache
def _announce(device: str) -> None:
    unusable = f": torch {torch.__version__} cannot use this machine's GPU" if device == "cpu" and gpus() else ""
    say(f"Computing on {'the CPU' if device == 'cpu' else f'the GPU, through {device.upper()}'}{unusable}.")


def has_bfloat16(device: str) -> bool:
    """In hardware: emulated, it is slower than float32 as well as coarser."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device == "mps":
        return torch.backends.mps.is_macos_or_newer(14, 0)
    if platform.machine() == "x86_64":
        return torch.cpu._is_avx512_bf16_supported()
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def trains_in_bfloat16(precision: str) -> bool:
    """Whether "auto" or "fastest" trains in mixed precision here."""
    device = best_device()
    return (precision == "fastest" or device == "cuda") and has_bfloat16(device)


def gpu_memory() -> float:
    """In bytes; without a CUDA device there is no such limit."""
    return torch.cuda.get_device_properties(0).total_memory if best_device() == "cuda" else math.inf
