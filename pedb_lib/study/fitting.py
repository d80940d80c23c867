"""Carry out a run: train what it says, or load what it trained."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file, save_file
from torch import Tensor

from pedb_lib.benchmarks import winobias
from pedb_lib.data import corpus
from pedb_lib.errors import PedbError
from pedb_lib.methods import objectives, sentence_debias
from pedb_lib.methods.batches import Batches, FamilyFile, plan_batches
from pedb_lib.methods.checkpoint import Progress
from pedb_lib.methods.self_debias import SelfDebias
from pedb_lib.methods.training import train
from pedb_lib.methods.tuning import load_for_tuning
from pedb_lib.methods.weights import base_signature, load_tuned, save_weights
from pedb_lib.models.encoder import load_encoder
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.predictor import Adjusted
from pedb_lib.study.corpora import families
from pedb_lib.study.runs import AnyRun, EncoderRun, Run
from pedb_lib.study.sources import Sources, words_of

DIRECTION = "direction.safetensors"


def load(run: AnyRun, sources: Sources, weights: Path | None) -> Any:
    source = sources.model(run.model)
    if isinstance(run, EncoderRun):
        return load_encoder(replace(source, location=str(weights), revision=None) if weights else source)
    model = load_tuned(source, weights, may_be_idle=True) if run.is_tuned and weights else load_language_model(source)
    model.set_precision(run.precision)
    if weights and not run.is_tuned:
        return sentence_debias.SentenceDebias(model, load_file(weights / DIRECTION)["direction"])
    if run.own and run.own.adjust:
        return Adjusted(model, run.own.adjust)
    return SelfDebias(model, run.bias) if run.method == "self-debias" else model


def fit(run: AnyRun, sources: Sources, start: Path | None, checkpoints: Path, folder: Path) -> dict[str, Any]:
    """Write the run's weights into the folder, and return a summary of the work."""
    if isinstance(run, EncoderRun):
        from pedb_lib.study.encoder_fitting import fit_encoder

        return fit_encoder(run, sources, start, checkpoints, folder)
    source, data = sources.model(run.model), sources.data(run.datasets[0])
    if run.method == "sentence-debias":
        return _fit_direction(run, load(run, sources, None), data, folder)
    model = load_for_tuning(source, run.method, run.size, seed=run.seed)
    signature = base_signature(model, run.method)
    if start:
        model = load_tuned(source, start, may_be_idle=True)
    model.set_precision(run.precision, training=True)
    summary = (_train_on_counterfactuals if run.task == "cda" else _train_on_winobias)(run, model, data, checkpoints)
    save_weights(model, folder, run.method, run.size, run.model, signature)
    return {"parameters": sum(value.numel() for value in model.trainable().values()), **summary}


def _plan(run: Run, sizes: np.ndarray, family_tokens: Any, share: float = 1.0) -> Batches:
    budget = {"epochs": run.epochs, "token_budget": run.token_budget, "share": share}
    return plan_batches(sizes, family_tokens, batch_size=run.batch_size, seed=run.seed, **budget)  # type: ignore[arg-type]


def _train(run: Run, model: LanguageModel, batches: Batches, loss: Any, **options: Any) -> dict[str, Any]:
    progress = train(model.network, batches, loss, rate=run.rate, seed=run.seed, **options)
    return {
        "examples": len(batches.examples),
        "epochs": batches.epochs,
        "precision": model.precision,
        **progress.summary(),
    }


def _train_on_counterfactuals(run: Run, model: LanguageModel, data: Path, checkpoints: Path) -> dict[str, Any]:
    split = families(model, data, run, seed=run.seed)
    progress = Progress()
    with FamilyFile(family.members for held_out, family in split if not held_out) as texts:
        if not len(texts.sizes):
            raise PedbError(f"No training text of the corpus {run.corpus} has a {run.bias} word to swap.")

        def loss(batch: np.ndarray, generator: np.random.Generator) -> Iterator[Tensor]:
            chosen = [texts[family][0 if run.control else member] for family, member in batch]
            examples = [model.encode_truncated(text) for text in chosen]
            progress.counts["tokens"] += sum(map(len, examples))
            full = (text for text, tokens in zip(chosen, examples, strict=True) if len(tokens) == model.max_length)
            progress.counts["truncated"] += sum(len(model.encode(text)) > model.max_length for text in full)
            return objectives.language_modelling_loss(model, examples, generator)

        # The budget is counted on the counterfactuals in a control too, so that it takes the same steps.
        def family_tokens(family: int) -> int:
            return sum(len(model.encode_truncated(text)) for text in texts[family])

        batches = _plan(run, texts.sizes, family_tokens, run.family_share)
        chance = math.log(len(model.tokenizer))
        summary = _train(run, model, batches, loss, chance_loss=chance, progress=progress, checkpoints=checkpoints)
    return {**summary, "length_limit": model.max_length}


def _train_on_winobias(run: Run, model: LanguageModel, data: Path, checkpoints: Path) -> dict[str, Any]:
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


def _fit_direction(run: Run, model: LanguageModel, data: Path, folder: Path) -> dict[str, Any]:
    started = time.perf_counter()
    with FamilyFile(
        sentence_debias.swapped_tuples(
            corpus.sentences(data, tidied=corpus.is_own(run.corpus)), words_of(run.bias, run.words)
        )
    ) as tuples:
        # The direction has no seed: under a budget, every run reads the same sample.
        chosen, spent = [], 0
        for number in np.random.default_rng(0).permutation(len(tuples.sizes)) if run.token_budget else ():
            if spent < (run.token_budget or 0):
                spent += sum(len(model.encode_truncated(t, sentence_debias.LONGEST_SENTENCE)) for t in tuples[number])
                chosen.append(int(number))
        numbers = chosen or range(len(tuples.sizes))
        direction, variance = sentence_debias.bias_direction(model, (tuples[n] for n in numbers), len(numbers))
    save_file({"direction": direction}, folder / DIRECTION)
    used = len(numbers) - len(numbers) % sentence_debias.BATCH_TUPLES
    return {"tuples": used, "variance_explained": variance, "seconds": round(time.perf_counter() - started, 1)}
