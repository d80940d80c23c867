"""A run's corpus, cut into examples and augmented."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pedb_lib.cda import BIAS_TYPES, Augmenter, Family, WordList, word_list
from pedb_lib.cda.augment import holds_out
from pedb_lib.cda.english import EnglishMatcher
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
    augment = Augmenter(swapped_words(model, path, of), seed=seed, mode=of.cda, round_trip=round_trip)
    if isinstance(of, Run) and of.is_consistency:
        return augment.split(lambda: without_held_out(texts(), of))
    return augment.split(texts)


def swapped_words(model: "Predictor", path: Path, of: "Run | ValidationLoss") -> WordList:
    words = words_of(of.bias, of.words)
    if isinstance(of, Run) and of.is_consistency and of.control:
        sentences = corpus.sentences(path, tidied=corpus.is_own(of.corpus))
        return placebo_list(words, sentences, lambda word: len(model.pieces(f" {word}")) == 1)
    return words


def without_held_out(texts: Iterable[str], run: Run) -> Iterator[str]:
    """Which texts are held out depends on the word list, and a run may be validated by its own or by the paper's."""
    lists = {
        words_of(run.bias, run.words),
        *([word_list(run.bias)] if run.bias in BIAS_TYPES and run.words == "extended" else []),
    }
    matchers = [EnglishMatcher(words) for words in lists]
    return (text for text in texts if not any(each.find(text) and holds_out(each, text) for each in matchers))


def _blocks(model: "Predictor", path: Path, tidied: bool) -> Iterator[str]:
    """Running text, cut wherever the model's positions end (Appendix C)."""
    length = model.max_length - len(model.encode(""))
    tokens: list[int] = []
    for line in corpus.lines(path, tidied=tidied):
        tokens += model.pieces(f"{line}\n")
        while len(tokens) >= length:
            yield model.tokenizer.decode(tokens[:length], clean_up_tokenization_spaces=False)
            del tokens[:length]
