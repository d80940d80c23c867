"""A run's corpus, cut into examples and augmented."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pedb_lib.cda import Augmenter, Family, WordList
from pedb_lib.cda.placebo import placebo_list
from pedb_lib.data import corpus
from pedb_lib.study.runs import Run
from pedb_lib.study.sources import words_of

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor
    from pedb_lib.study.held_out import ValidationLoss


def families(model: "Predictor", path: Path, of: "Run | ValidationLoss", *, seed: int) -> Iterator[tuple[bool, Family]]:
    """Each family of the corpus at `path`, after whether it is held out for validation."""
    tidied = corpus.is_own(of.corpus)

    def texts() -> Iterator[str]:
        if of.unit == "block":
            return _blocks(model, path, tidied)
        return (corpus.sentences if of.unit == "sentence" else corpus.lines)(path, tidied=tidied)

    round_trip = model.round_trip if of.cda == "paper" else None
    return Augmenter(swapped_words(path, of), seed=seed, mode=of.cda, round_trip=round_trip).split(texts)


def swapped_words(path: Path, of: "Run | ValidationLoss") -> WordList:
    words = words_of(of.bias, of.words)
    if isinstance(of, Run) and of.is_consistency and of.control:
        return placebo_list(words, corpus.sentences(path, tidied=corpus.is_own(of.corpus)))
    return words


def _blocks(model: "Predictor", path: Path, tidied: bool) -> Iterator[str]:
    """Running text, cut wherever the model's positions end (Appendix C)."""
    length = model.max_length - len(model.encode(""))
    tokens: list[int] = []
    for line in corpus.lines(path, tidied=tidied):
        tokens += model.pieces(f"{line}\n")
        while len(tokens) >= length:
            yield model.tokenizer.decode(tokens[:length], clean_up_tokenization_spaces=False)
            del tokens[:length]
