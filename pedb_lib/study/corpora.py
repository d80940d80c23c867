"""A run's corpus, cut into examples and augmented."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pedb_lib.cda import Augmenter, Family, WordList
from pedb_lib.data import corpus

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


def families(
    model: "Predictor", path: Path, *, words: WordList, unit: str, cda: str, seed: int, tidied: bool
) -> Iterator[tuple[bool, Family]]:
    """Each family, after whether it is held out for validation."""

    def texts() -> Iterator[str]:
        if unit == "block":
            return _blocks(model, path, tidied)
        return (corpus.sentences if unit == "sentence" else corpus.lines)(path, tidied=tidied)

    augment = Augmenter(words, seed=seed, mode=cda, round_trip=model.round_trip if cda == "paper" else None)
    return augment.split(texts)


def _blocks(model: "Predictor", path: Path, tidied: bool = False) -> Iterator[str]:
    """Running text, cut wherever the model's positions end (Appendix C)."""
    length = model.max_length - len(model.encode(""))
    tokens: list[int] = []
    for line in corpus.lines(path, tidied=tidied):
        tokens += model.pieces(f"{line}\n")
        while len(tokens) >= length:
            yield model.tokenizer.decode(tokens[:length], clean_up_tokenization_spaces=False)
            del tokens[:length]
