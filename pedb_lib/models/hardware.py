"""Which device computes, and in which float type."""

import platform

import torch


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def has_bfloat16(device: str) -> bool:
    """In hardware: emulated, it is slower than float32 as well as coarser."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device == "mps":
        return torch.backends.mps.is_macos_or_newer(14, 0)
    if platform.machine() == "x86_64":
        return torch.cpu._is_avx512_bf16_supported()
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def trains_in_bfloat16() -> bool:
    """Whether the precision "auto" trains in mixed precision here."""
    return best_device() == "cuda" and has_bfloat16("cuda")
