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


def cores() -> int:
    """How many this process may use."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gpus() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return visible.replace(",", " ").split()
    if not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True)
    return listed.stdout.split() if listed.returncode == 0 else []


def listed_bfloat16() -> bool | None:
    """Whether an x86 processor has bfloat16 arithmetic, as Linux lists it. None on any other machine."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return None
    return "avx512_bf16" in Path("/proc/cpuinfo").read_text(encoding="utf-8")


def memory_bytes() -> int:
    """The machine's, or its container's limit."""
    with suppress(OSError, ValueError):
        return int(Path("/sys/fs/cgroup/memory.max").read_bytes())
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def keep_freed_memory() -> None:
    """Or glibc would fetch fresh pages from the system for every large tensor, at every step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def peak_memory_mb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
