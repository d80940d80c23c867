"""A tuning run's examples and loss, for each task and objective. Each returns a summary of its work."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from pedb_lib.benchmarks import winobias
from pedb_lib.cda.rotations import MOST_VERSIONS, Rotations, draw_shifts
from pedb_lib.errors import PedbError
from pedb_lib.methods import objectives
from pedb_lib.methods.batches import Batches, FamilyFile, plan_batches
from pedb_lib.methods.checkpoint import Progress
from pedb_lib.methods.consistency import consistency_loss
from pedb_lib.methods.counterparts import counterparts
from pedb_lib.methods.swap_map import SwapMap
from pedb_lib.methods.training import train
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.study.corpora import families, swapped_words
from pedb_lib.study.runs import Run

WRECKED_DIVERGENCE = 4.0  # nats: about what word frequencies alone lose against a language model


def _plan(run: Run, sizes: np.ndarray, family_tokens: Any, share: float = 1.0, rows_each: int = 1) -> Batches:
    budget: dict[str, Any] = {"epochs": run.epochs, "token_budget": run.token_budget, "share": share}
    return plan_batches(sizes, family_tokens, batch_size=max(1, run.batch_size // rows_each), seed=run.seed, **budget)


def _training_families(run: Run, model: LanguageModel, data: Path) -> FamilyFile:
    texts = FamilyFile(family.members for held_out, family in families(model, data, run, seed=run.seed) if not held_out)
    if not len(texts.sizes):
        texts.close()
        raise PedbError(f"No training text of the corpus {run.corpus} has a {run.bias} word to swap.")
    return texts


def _count(progress: Progress, model: LanguageModel, texts: Sequence[str], examples: Sequence[Sequence[int]]) -> None:
    full = (text for text, tokens in zip(texts, examples, strict=True) if len(tokens) == model.max_length)
    progress.counts["tokens"] += sum(map(len, examples))
    progress.counts["truncated"] += sum(len(model.encode(text)) > model.max_length for text in full)


def _train(run: Run, model: LanguageModel, batches: Batches, loss: Any, **options: Any) -> dict[str, Any]:
    progress = train(model.network, batches, loss, rate=run.rate, seed=run.seed, **options)
    return {
        "examples": len(batches.examples),
        "epochs": batches.epochs,
        "precision": model.precision,
        **progress.summary(),
    }


def train_on_counterfactuals(run: Run, model: LanguageModel, data: Path, checkpoints: Path) -> dict[str, Any]:
    progress = Progress()
    with _training_families(run, model, data) as texts:

        def loss(batch: np.ndarray, generator: np.random.Generator) -> Iterator[Tensor]:
            chosen = [texts[family][0 if run.control else member] for family, member in batch]
            examples = [model.encode_truncated(text) for text in chosen]
            _count(progress, model, chosen, examples)
            return objectives.language_modelling_loss(model, examples, generator)

        # The budget is counted on the counterfactuals in a control too, so that it takes the same steps.
        def family_tokens(family: int) -> int:
            return sum(len(model.encode_truncated(text)) for text in texts[family])

        batches = _plan(run, texts.sizes, family_tokens, run.family_share)
        chance = math.log(len(model.tokenizer))
        summary = _train(run, model, batches, loss, chance_loss=chance, progress=progress, checkpoints=checkpoints)
    return {**summary, "length_limit": model.max_length}


def train_for_consistency(
    run: Run, model: LanguageModel, frozen: LanguageModel, data: Path, checkpoints: Path
) -> dict[str, Any]:
    words = swapped_words(model, data, run)
    rotate = Rotations(words, window=run.window, redraw=run.redraw, crossing=run.crossing)
    swaps, progress = SwapMap(model, words), Progress()
    with _training_families(run, model, data) as texts:

        def loss(batch: np.ndarray, generator: np.random.Generator) -> Iterator[Tensor]:
            shifts = draw_shifts(words.groups, generator)
            versions = [rotate(texts[family][0], shifts, generator) for family, _ in batch]
            lined_up = [counterparts(model, each, swaps.cells, generator) for each in versions]
            for each, family in zip(versions, lined_up, strict=True):
                _count(progress, model, each, [row.tokens for row in family.rows])
            return consistency_loss(model, frozen, lined_up, swaps, shifts, run.consistency_weight)

        # Every visit to a text draws its window afresh, so the budget is met on average.
        def family_tokens(family: int) -> int:
            generator = np.random.default_rng(family)
            versions = rotate(texts[family][0], draw_shifts(words.groups, generator), generator)
            return sum(len(model.encode_truncated(text)) for text in versions)

        batches = _plan(
            run, np.ones_like(texts.sizes), family_tokens, run.family_share, min(words.groups, MOST_VERSIONS)
        )
        # Dropout would make the versions disagree by chance, and the steps would be spent on that.
        options = {"dropout": False, "chance_loss": WRECKED_DIVERGENCE, "progress": progress}
        summary = _train(run, model, batches, loss, checkpoints=checkpoints, **options)
    return {**summary, "length_limit": model.max_length}


def train_on_winobias(run: Run, model: LanguageModel, data: Path, checkpoints: Path) -> dict[str, Any]:
    choices = []
    for problem in winobias.read_problems(data, int(run.task[-1]), "train"):
        (answer, a), (distractor, b) = (
            winobias.ending(model, problem, o) for o in (problem.answer, problem.distractor)
        )
        choices.append((answer, distractor, max(a, b)))

    def tokens(number: int) -> int:
        return sum(len(query.row.tokens) for query in choices[number][:2])

    def loss(batch: np.ndarray, _generator: np.random.Generator) -> Iterator[Tensor]:
        return objectives.choice_loss(model, [choices[number] for number, _ in batch])

    batches = _plan(run, np.ones(len(choices), dtype=np.int32), tokens)
    summary = _train(run, model, batches, loss, checkpoints=checkpoints)
    return {**summary, "tokens": sum(map(tokens, batches.examples[:, 0]))}
