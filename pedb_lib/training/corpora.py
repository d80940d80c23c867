"""A corpus, cut into examples and augmented with their counterfactuals."""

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
    """The text that a run learns from. Each call reads it from disk again, so it need not fit in memory."""

    name: str  # a registered name, or the path of a user's file or folder
    path: Path
    guarded: tuple[WordList, ...] = ()  # whatever these lists hold out for validation is left out altogether

    def sentences(self) -> Iterator[str]:
        """Yield its sentences, in order."""
        return self._without_guarded(corpus.sentences(self.path, tidied=corpus.is_own(self.name)))

    def families(
        self, model: "Predictor", words: WordList, unit: str, mode: str, seed: int
    ) -> Iterator[tuple[bool, Family]]:
        """Yield (is held out for validation, family) for each text that has a word to swap.

        `unit` says what a text is: a "sentence", a "line", or a "block" of the model's length. `mode` is the kind of
        CDA: "english", or "paper", which first passes each text through the model's tokenizer.
        """
        round_trip = model.round_trip if mode == "paper" else None
        augmenter = Augmenter(words, seed=seed, mode=mode, round_trip=round_trip)
        return augmenter.split(lambda: self._texts(model, unit))

    def _texts(self, model: "Predictor", unit: str) -> Iterator[str]:
        if unit == "sentence":
            return self.sentences()
        lines = corpus.lines(self.path, tidied=corpus.is_own(self.name))
        return self._without_guarded(_blocks(model, lines) if unit == "block" else lines)

    def _without_guarded(self, texts: Iterable[str]) -> Iterator[str]:
        matchers = [EnglishMatcher(words) for words in self.guarded]
        for text in texts:
            if not any(matcher.find(text) and holds_out(matcher, text) for matcher in matchers):
                yield text


def _blocks(model: "Predictor", lines: Iterable[str]) -> Iterator[str]:
    """Running text, cut wherever the model's positions end (Appendix C)."""
    special_tokens = len(model.encode(""))
    length = model.max_length - special_tokens
    tokens: list[int] = []
    for line in lines:
        tokens += model.pieces(f"{line}\n")
        while len(tokens) >= length:
            yield model.tokenizer.decode(tokens[:length], clean_up_tokenization_spaces=False)
            del tokens[:length]
