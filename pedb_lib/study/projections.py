"""Fit what SentenceDebias and LEACE take out of the hidden states. Neither has a seed."""

import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from pedb_lib.cda.rotations import Rotations
from pedb_lib.data import corpus
from pedb_lib.methods import leace, sentence_debias
from pedb_lib.methods.batches import FamilyFile
from pedb_lib.methods.counterparts import counterparts, states_of
from pedb_lib.methods.swap_map import SwapMap
from pedb_lib.models.predictor import Predictor
from pedb_lib.progress import progress_bar
from pedb_lib.study.corpora import without_held_out
from pedb_lib.study.runs import Run
from pedb_lib.study.sources import words_of

DIRECTION = "direction.safetensors"
ERASER = "eraser.safetensors"
BATCH_TEXTS = 32


def load_projection(run: Run, model: Predictor, folder: Path) -> Predictor:
    if run.method == "leace":
        return leace.Leace(model, load_file(folder / ERASER))
    return sentence_debias.SentenceDebias(model, load_file(folder / DIRECTION)["direction"])


def fit_projection(run: Run, model: Predictor, data: Path, folder: Path) -> dict[str, Any]:
    started = time.perf_counter()
    sentences = corpus.sentences(data, tidied=corpus.is_own(run.corpus))
    summary = (_fit_eraser if run.method == "leace" else _fit_direction)(run, model, sentences, folder)
    return {**summary, "seconds": round(time.perf_counter() - started, 1)}


def _sample(tuples: FamilyFile, budget: int | None, tokens: Callable[[str], list[int]]) -> list[int] | range:
    """Under a budget, every run reads the same tuples."""
    chosen, spent = [], 0
    for number in np.random.default_rng(0).permutation(len(tuples.sizes)) if budget else ():
        if spent < (budget or 0):
            spent += sum(len(tokens(text)) for text in tuples[number])
            chosen.append(int(number))
    return chosen or range(len(tuples.sizes))


def _fit_direction(run: Run, model: Predictor, sentences: Iterator[str], folder: Path) -> dict[str, Any]:
    with FamilyFile(sentence_debias.swapped_tuples(sentences, words_of(run.bias, run.words))) as tuples:
        longest = sentence_debias.LONGEST_SENTENCE
        numbers = _sample(tuples, run.token_budget, lambda text: model.encode_truncated(text, longest))
        direction, variance = sentence_debias.bias_direction(model, (tuples[n] for n in numbers), len(numbers))
    save_file({"direction": direction}, folder / DIRECTION)
    return {"tuples": len(numbers) - len(numbers) % sentence_debias.BATCH_TUPLES, "variance_explained": variance}


@torch.no_grad()
def _fit_eraser(run: Run, model: Predictor, sentences: Iterator[str], folder: Path) -> dict[str, Any]:
    """On the states from which the model predicts ordinary words, in each group's version of a sentence."""
    words, generator = words_of(run.bias, run.words), np.random.default_rng(0)
    rotate, listed = Rotations(words), SwapMap(model, words).cells

    def in_every_group() -> Iterator[list[str]]:
        for text in without_held_out(sentences, run):
            named = {match.group for match in rotate.matcher.find(text)}
            if len(named) == 1:  # or a version would have no one label
                yield rotate(text, [group - min(named) for group in range(words.groups)], generator)

    def batches(tuples: FamilyFile) -> Iterator[tuple[Tensor, Tensor]]:
        remaining = iter(numbers)
        with progress_bar("embedding", len(numbers), "tuples") as bar:
            while batch := list(itertools.islice(remaining, max(1, BATCH_TEXTS // words.groups))):
                lined_up = [counterparts(model, tuples[n], listed, generator, attributes_masked=0) for n in batch]
                if any(family.spots for family in lined_up):
                    states = states_of(model, lined_up)
                    yield states.flatten(0, 1), torch.arange(words.groups).repeat_interleave(states.shape[1])
                bar.update(len(batch))

    with FamilyFile(in_every_group()) as tuples:
        numbers = _sample(tuples, run.token_budget, model.encode_truncated)
        save_file(leace.fit_eraser(batches(tuples), words.groups), folder / ERASER)
    return {"tuples": len(numbers)}
