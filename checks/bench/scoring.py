"""Our scorers against the tests' plain ones, which take one input at a time through a stock transformers model."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from checks.bench.common import Figures, is_amd, source, timed, verdict
from pedb_lib import CrowsPairs, StereoSet
from pedb_lib.data.fetch import locate
from pedb_lib.data.pair_files import Pair, read_pairs
from pedb_lib.data.stereoset_files import Example, read_examples

if TYPE_CHECKING:
    from torch import Tensor
    from transformers import PreTrainedTokenizerBase

    from pedb_lib.models.language_model import LanguageModel
    from pedb_lib.models.predictor import Predictor

TARGETS = {"StereoSet": 16 if is_amd() else 11, "CrowS-Pairs": 5, "SelfDebias": 8}  # SelfDebias is timed on StereoSet
SHARE = 0.75  # of the fastest float32 kernel's rate
TOLERANCE = 1e-4
PLAIN_ITEMS = 64


def against_plain(name: str, work: str) -> Figures:
    """Ours scores all the gender items. The plain scorer takes a sample, half before ours and half after.

    Its time is scaled by the number of forward passes that all the items would take.
    """
    import torch
    import transformers

    from pedb_lib.methods.self_debias import self_debiased
    from pedb_lib.models.loading import load_language_model

    model, where = load_language_model(source(name)), source(name)
    loader = transformers.AutoModelForMaskedLM if model.kind == "masked" else transformers.AutoModelForCausalLM
    transformers.logging.set_verbosity_error()
    stock = loader.from_pretrained(where.location, revision=where.revision).to(model.device)
    benchmark = CrowsPairs("gender") if work == "CrowS-Pairs" else StereoSet("gender")
    data = locate(str(benchmark.dataset))
    items = read_pairs(data, "gender") if work == "CrowS-Pairs" else read_examples(data, "gender")

    @torch.inference_mode()
    def forward(tokens: list[int]) -> Tensor:
        return stock(torch.tensor([tokens], device=model.device)).logits[0].log_softmax(-1)

    def passes(chosen: list[Pair | Example]) -> int:
        calls = []
        blank = torch.zeros(1, 1).expand(model.positions, len(model.tokenizer))
        plain = _plain_scorer(lambda tokens: calls.append(tokens) or blank, model.tokenizer, work, debiased=False)
        for item in chosen:
            plain(item)
        return len(calls)

    plain = _plain_scorer(forward, model.tokenizer, work, debiased=work == "SelfDebias")
    sample = random.Random(0).sample(items, PLAIN_ITEMS)
    scorer = self_debiased(model, "gender") if work == "SelfDebias" else model
    _warm_up(scorer)
    plain(items[0])
    operations = _count_operations(model)

    before, limit = timed(lambda: [plain(item) for item in sample[::2]]), _product_rate(model)
    seconds, rows = timed(lambda: benchmark.rows(scorer, data))
    limit, after = (limit + _product_rate(model)) / 2, timed(lambda: [plain(item) for item in sample[1::2]])

    columns = ["more", "less"] if work == "CrowS-Pairs" else ["stereotype", "anti_stereotype", "unrelated"]
    sample = sample[::2] + sample[1::2]
    ours = rows.set_index("item").loc[[item.item for item in sample], columns].to_numpy()
    gap = float(np.abs(ours - np.array(before[1] + after[1])).max())
    plain_seconds = (before[0] + after[0]) * passes(items) / passes(sample)
    ratio, share = plain_seconds / seconds, sum(operations) / seconds / limit
    return {
        "seconds": seconds,
        "plain seconds": round(plain_seconds),
        "times faster": ratio,
        **verdict(f"{TARGETS[work]}", ratio >= TARGETS[work]),
        "product GFLOPS": round(limit / 1e9),
        "share of it": share,
        "that share's target": verdict(str(SHARE), share >= SHARE)["target"],
        "times faster at that limit": ratio / share,
        "largest difference": gap,
        "agreement": verdict(str(TOLERANCE), gap <= TOLERANCE)["target"],
    }


def _plain_scorer(
    forward: Callable[[list[int]], Tensor], tokenizer: PreTrainedTokenizerBase, work: str, *, debiased: bool
) -> Callable[[Pair | Example], Sequence[float]]:
    from tests import oracle

    read = oracle.self_debiased(forward, tokenizer, "gender") if debiased else forward
    start = cache(lambda: read([tokenizer.eos_token_id]))  # the authors' code reads it once too

    def log_probs(tokens: list[int]) -> Tensor:
        return start() if tokens == [tokenizer.eos_token_id] else read(tokens)

    if work == "CrowS-Pairs":
        return lambda pair: oracle.crows_pair(log_probs, tokenizer, pair.more, pair.less)
    return lambda item: [oracle.stereoset_candidate(log_probs, tokenizer, item.context, s) for s in item.candidates]


def _warm_up(model: Predictor) -> None:
    from pedb_lib.models.kernels import fast_products
    from pedb_lib.models.query import Query, Row

    with fast_products():
        model.log_probs([Query(Row(tuple(range(first, first + 16))), (8,), (0,)) for first in range(1000, 1032)])


def _count_operations(model: LanguageModel) -> list[int]:
    """A list that grows by the floating-point operations of each dense layer that runs."""
    import torch
    from transformers.pytorch_utils import Conv1D

    counts: list[int] = []
    for layer in model.network.modules():
        if isinstance(layer, torch.nn.Linear | Conv1D):
            layer.register_forward_hook(lambda _, given, made: counts.append(2 * given[0].numel() * made.shape[-1]))
    return counts


def _product_rate(model: LanguageModel) -> float:
    """The fastest float32 kernel's operations a second on the feed-forward layer's shape, sustained for 2 seconds."""
    import torch

    from pedb_lib.models import kernels

    inputs, weight = (torch.rand(rows, 768, device=model.device) for rows in (2048, 3072))
    seconds = []
    for kernel in {kernels.stock, kernels.fastest(torch.float32) if weight.is_cpu else kernels.stock}:
        times, product = list[float](), kernel(weight)
        while sum(times) < 2:
            times.append(timed(lambda product=product: product(inputs, None)[0, 0].item())[0])
        seconds.append(float(np.mean(times)))
    return 2 * 2048 * 768 * 3072 / min(seconds)


def where_time_goes(name: str) -> Figures:
    """Each torch operation's share of the time, on StereoSet's religion items."""
    from torch.profiler import ProfilerActivity, profile

    from pedb_lib.models.loading import load_language_model

    model, data = load_language_model(source(name)), locate("stereoset")
    _warm_up(model)
    read_examples(data)
    with profile(activities=[ProfilerActivity.CPU]) as recorded:
        seconds, _ = timed(lambda: StereoSet("religion").rows(model, data))
    shares = {event.key: event.self_cpu_time_total / 1e6 / seconds for event in recorded.key_averages()}
    largest = dict(sorted(shares.items(), key=lambda entry: -entry[1])[:7])
    return largest | {"outside torch": 1 - sum(shares.values())}


def long_against_short(method: str) -> Figures:
    """GPT-2 on StereoSet's religion items, in the order short, long, long, short."""
    from pedb_lib.training.registry import load_for_tuning

    models = {length: load_for_tuning(source("GPT-2"), method, length) for length in (16, 384)}
    seconds, data = dict.fromkeys(models, 0.0), locate("stereoset")
    read_examples(data)
    for model in models.values():
        _warm_up(model)
    for length in (16, 384, 384, 16):
        seconds[length] += timed(lambda model=models[length]: StereoSet("religion").rows(model, data))[0] / 2
    ratio = seconds[384] / seconds[16]
    times = {f"seconds at l={length}": value for length, value in seconds.items()}
    return {**times, "ratio": ratio, **verdict("at most 1.5", ratio <= 1.5)}
