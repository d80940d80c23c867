"""This machine's cores, GPUs and memory, found without torch, which would take memory on a GPU."""

import os
import resource
import shutil
import subprocess
import sys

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


def peak_memory_mb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
