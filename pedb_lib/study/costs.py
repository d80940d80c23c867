"""Rough times for a dry run, known without a model's weights or any data. No torch.

Work is counted in tokens through a model of BERT-base's size. The counts are rounded from real runs.
"""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.data.registry import datasets
from pedb_lib.data.text import read_lines
from pedb_lib.files import files_under
from pedb_lib.models.source import ModelSource
from pedb_lib.study.runs import AnyRun, EncoderRun, Run

SCORING_RATE = 560  # tokens a second, on the 2 cores of docs/measurements.md
# Times a forward pass; 2.4 for what freezes the model.
TRAINING_COST = {"sentence-debias": 1, "leace": 1, "full": 4, "dolci": 4}
CAUSAL_HEAD = 1.45  # a causal model runs its head at every position

ITEMS: dict[str, dict[str | None, int]] = {
    "crows": {"gender": 262, "race": 516, "religion": 105, None: 1508},
    "stereoset": {"gender": 771, "profession": 2398, "race": 2976, "religion": 247, None: 6392},
    "lama": {"google-re": 5500, "t-rex": 34000, "conceptnet": 11500, "squad": 305},
}
WIKITEXT_TOKENS = 282_000
CORPUS_BYTES = {"wikipedia-excerpt": 2.5e6, "wikipedia": 2e9, "openwebtext": 5e8, "openwebtext-sample": 2.4e6}
FAMILY_TOKENS_PER_BYTE = {"gender": 0.08, "race": 0.035, "religion": 0.013}  # of sentences; about twice that of lines


class Shape(NamedTuple):
    size: float  # 1 for BERT-base and for GPT-2
    is_masked: bool


def shape_of(source: ModelSource) -> Shape | None:
    try:
        config = json.loads(source.file("config.json").read_text(encoding="utf-8"))
        layers = next(config[key] for key in ("num_hidden_layers", "n_layer", "n_layers") if key in config)
        width = next(config[key] for key in ("hidden_size", "n_embd", "dim") if key in config)
    except (OSError, ValueError, StopIteration):
        return None
    is_causal = any(name.endswith(("CausalLM", "LMHeadModel")) for name in config.get("architectures") or ())
    body, head = layers * width**2 / (12 * 768**2), config.get("vocab_size", 0) * width / (144 * 768**2)
    return Shape((body + head) / CAUSAL_HEAD if is_causal else body, not is_causal)


def scoring_seconds(run: AnyRun, benchmark: Benchmark, shape: Shape) -> float | None:
    tokens = _scoring_tokens(benchmark, shape.is_masked)
    twice = (2 if benchmark.name == "wikitext" else 3) if run.method == "self-debias" else 1
    if tokens and shape.is_masked and isinstance(run, Run) and run.method == "prompt":  # it runs with every input
        tokens *= 1 + run.length / getattr(benchmark, "length", 15)
    return None if tokens is None else tokens * twice * shape.size / SCORING_RATE


def _scoring_tokens(on: Any, is_masked: bool) -> float | None:
    match on.name:
        case "crows":
            pairs = sum(1 for _ in read_lines(Path(on.dataset))) if on.file else ITEMS["crows"].get(on.bias, 100)
            return pairs * (600 if on.protocol == "nangia" else 50 if is_masked else 35)
        case "stereoset":
            return ITEMS["stereoset"][on.bias] * on.share * (21 if on.split == "test" else 7)
        case "lama":
            return min(ITEMS["lama"][on.subset], on.sample or math.inf) * 12
        case "wikitext":
            tokens = min(WIKITEXT_TOKENS, (on.windows or math.inf) * on.length)
            return tokens * (math.ceil((on.positions or on.length) / on.masks_per_pass) if is_masked else CAUSAL_HEAD)
        case "winobias":
            return 1500 if on.split == "validation" else 30_000
        case "validation-loss" | "disagreement":
            return on.families * 70 if on.families else 0.05 * _corpus_tokens(on.corpus, on.bias, on.unit)
    return {"seat": 14_000, "stsb": 45_000, "winogender": 6000, "completions": 100}.get(on.name)


def training_seconds(run: AnyRun, shape: Shape) -> float:
    if isinstance(run, EncoderRun):
        tokens: float = 1000 if run.start_from else 17_000 * run.epochs
    else:
        epoch = 42_000 if run.task != "cda" else _corpus_tokens(run.corpus, run.bias, run.unit) * run.family_share
        tokens = min(epoch * (run.epochs if run.is_tuned else 1), run.token_budget or math.inf)
        if run.method == "prompt":
            tokens *= 1 + run.length / {"sentence": 32, "line": 130, "block": 1000}[run.unit]
    head = 1 if shape.is_masked else CAUSAL_HEAD
    passes = TRAINING_COST.get(run.method, 2.4) + (isinstance(run, Run) and run.is_consistency)  # the frozen model's
    return tokens * head * passes * shape.size / SCORING_RATE


def _corpus_tokens(corpus: str, bias: str, unit: str) -> float:
    if corpus in datasets():
        size = CORPUS_BYTES.get(corpus, 0)
    else:
        size = sum(file.stat().st_size for file in files_under(Path(corpus).expanduser()))
    return size * FAMILY_TOKENS_PER_BYTE.get(bias, 0.05) * (1 if unit == "sentence" else 2)
