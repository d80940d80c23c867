"""What the measurements share. They import torch only inside their own processes, whose memory is then their own."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

from pedb_lib.batch.profiles import load_profile
from pedb_lib.models.source import ModelSource, find_model

MODELS = {"BERT": "google-bert/bert-base-uncased", "GPT-2": "openai-community/gpt2"}

Figures = dict[str, float | str]
Result = TypeVar("Result")


def source(model: str) -> ModelSource:
    return find_model(MODELS[model], load_profile("paper")[1].revisions[MODELS[model]])


def alone(measure: Callable[..., Figures], *arguments: str | int) -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, *arguments).result()


def is_amd() -> bool:
    """Stock torch is slower there, so the targets are higher."""
    return (info := Path("/proc/cpuinfo")).exists() and b"AuthenticAMD" in info.read_bytes()


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def verdict(target: str, is_met: bool) -> Figures:
    return {"target": f"{target}, {'met' if is_met else 'MISSED'}"}
