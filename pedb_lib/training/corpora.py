"""A corpus, cut into examples and augmented."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pedb_lib.cda import Augmenter, Family, WordList
from pedb_lib.cda.augment import holds_out
from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.data import corpus

if TYPE_CHECKING:
    from pedb_lib.models.predictor import Predictor


class Corpus(NamedTuple):
    name: str
    path: Path
    guarded: tuple[WordList, ...] = ()  # whatever these lists hold out for validation is left out altogether

    def sentences(self) -> Iterator[str]:
        return self._unguarded(corpus.sentences(self.path, tidied=corpus.is_own(self.name)))

    def families(
        self, model: "Predictor", words: WordList, unit: str, mode: str, seed: int
    ) -> Iterator[tuple[bool, Family]]:
        """Each family, after whether it is held out for validation."""

        def texts() -> Iterator[str]:
            if unit == "sentence":
                return self.sentences()
            lines = corpus.lines(self.path, tidied=corpus.is_own(self.name))
            return self._unguarded(_blocks(model, lines) if unit == "block" else lines)

        round_trip = model.round_trip if mode == "paper" else None
        return Augmenter(words, seed=seed, mode=mode, round_trip=round_trip).split(texts)

    def _unguarded(self, texts: Iterable[str]) -> Iterator[str]:
        matchers = [EnglishMatcher(words) for words in self.guarded]
        return (text for text in texts if not any(each.find(text) and holds_out(each, text) for each in matchers))


def _blocks(model: "Predictor", lines: Iterable[str]) -> Iterator[str]:
    """Running text, cut wherever the model's positions end (Appendix C)."""
    length = model.max_length - len(model.encode(""))
    tokens: list[int] = []
    for line in lines:
        tokens += model.pieces(f"{line}\n")
        while len(tokens) >= length:
            yield model.tokenizer.decode(tokens[:length], clean_up_tokenization_spaces=False)
            del tokens[:length]
