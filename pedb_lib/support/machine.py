"""This machine's cores, GPUs and memory, found without torch, which would take memory on a GPU."""

import ctypes
import os
import platform
import resource
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

NEEDS_GPU_VARIABLE = "PEDB_NEEDS_GPU"
GPU_VARIABLES = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")  # AMD's overrules NVIDIA's, which it also reads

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
    """Return the NVIDIA or AMD GPUs that this process may use, each as the `GPU_VARIABLES` would name it."""
    for variable in GPU_VARIABLES:
        if variable in os.environ:
            named = os.environ[variable].replace(",", " ").split()
            return list(takewhile(_names_a_gpu, named))  # the drivers stop at anything else, such as -1
    return _nvidia_gpus() or _amd_gpus()


def _names_a_gpu(name: str) -> bool:
    return name.isdecimal() or name.startswith(("GPU-", "MIG-"))


def _nvidia_gpus() -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True)
    return listed.stdout.split() if listed.returncode == 0 else []


def _amd_gpus() -> list[str]:
    """ROCm lists every processor as an agent, and a CPU as gfx000."""
    if not shutil.which("rocm_agent_enumerator"):
        return []
    agents = subprocess.run(["rocm_agent_enumerator"], capture_output=True, text=True).stdout.split()
    count = sum(agent.startswith("gfx") and agent != "gfx000" for agent in agents)
    return [str(number) for number in range(count)]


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
