"""This machine's cores, GPUs and memory, found without torch, which would take memory on a GPU."""

import ctypes
import os
import platform
import resource
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

NEEDS_GPU_VARIABLE = "PEDB_NEEDS_GPU"

# The numbers of two of mallopt's parameters, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4


def cores() -> int:
    """Return how many cores this process may use: OMP_NUM_THREADS if that is set, or else all that it can run on."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal():
        return int(limit)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def gpus() -> list[str]:
    """Return the NVIDIA GPUs that this process may use, each as CUDA_VISIBLE_DEVICES would name it."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None:
        return visible.replace(",", " ").split()
    if not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True)
    return listed.stdout.split() if listed.returncode == 0 else []


def memory_bytes() -> int:
    """Return the container's limit on memory if there is one, or else the machine's memory."""
    with suppress(OSError, ValueError):
        return int(Path("/sys/fs/cgroup/memory.max").read_bytes())
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def keep_freed_memory() -> None:
    """Make glibc reuse freed memory. Otherwise it fetches fresh pages for every large tensor, at every step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
        libc.mallopt(_M_MMAP_MAX, 0)


def peak_memory_mb() -> int:
    """Return the most memory that this process has held, in MiB."""
    units_per_mb = 2**20 if sys.platform == "darwin" else 2**10  # macOS counts bytes, and Linux KiB
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // units_per_mb
