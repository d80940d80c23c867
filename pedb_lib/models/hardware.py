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
    """Return the first of "cuda", "mps" and "cpu" that works. For a job that asked for a GPU, "cpu" is an error."""
    if torch.cuda.is_available():
        device = "cuda"
    elif torch.backends.mps.is_available():
        device = "mps"
    elif os.environ.get(NEEDS_GPU_VARIABLE):
        raise PedbError(f"This job asked for a GPU, and torch {torch.__version__} cannot use one here.")
    else:
        device = "cpu"
    _announce(device)
    return device


@cache  # so that a process says it once
def _announce(device: str) -> None:
    if device != "cpu":
        say(f"Computing on the GPU, through {device.upper()}.")
    elif gpus():
        say(f"Computing on the CPU: torch {torch.__version__} cannot use this machine's GPU.")
    else:
        say("Computing on the CPU.")


def has_bfloat16(device: str) -> bool:
    """Return whether the device has bfloat16 in hardware. Emulated, it is slower than float32 as well as coarser."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device == "mps":
        return torch.backends.mps.is_macos_or_newer(14, 0)
    if platform.machine() == "x86_64":
        return torch.cpu._is_avx512_bf16_supported()
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def trains_in_bfloat16(precision: str) -> bool:
    """Return whether the precision "auto" or "fastest" trains in mixed precision on this machine.

    "fastest" does so on any device that has bfloat16, and "auto" only on a CUDA device that has it.
    """
    device = best_device()
    return (precision == "fastest" or device == "cuda") and has_bfloat16(device)


def gpu_memory() -> float:
    """Return the CUDA device's memory in bytes, or infinity if there is no such device to set a limit."""
    return torch.cuda.get_device_properties(0).total_memory if best_device() == "cuda" else math.inf
