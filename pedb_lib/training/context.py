"""What a hook gets when it asks for `context`. No torch."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from pedb_lib.cda import BIAS_TYPES, WordList, word_list
from pedb_lib.cda.placebo import placebo_list
from pedb_lib.cda.rotations import Rotations
from pedb_lib.errors import PedbError
from pedb_lib.models.source import ModelSource
from pedb_lib.support.progress import progress_bar
from pedb_lib.training.batches import FamilyFile
from pedb_lib.training.corpora import Corpus


class Settings(SimpleNamespace):
    """Only those that are in the run's key, so that a hook cannot depend on one that the store would overlook."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise PedbError(f"A hook reads the setting {name}, which its file must name in SETTINGS or READS.")


@dataclass
class Context:
    source: ModelSource
    settings: Settings
    listed: Callable[[], WordList] | None = None  # the run's word list
    locate: Callable[[str], Path] = Path  # a data set, by name
    has_placebo: bool = False
    precision: str = "float32"
    model: Any = None
    load_original: Callable[[], Any] | None = None
    fitted: dict[Any, Any] = field(default_factory=dict)  # the tensors that `fit` returned, or what a loss keeps
    saved: dict[str, Any] = field(default_factory=dict)  # the description of the weights that are being loaded
    summary: dict[str, Any] = field(default_factory=dict)  # figures for `study.training`
    counts: Counter[str] = field(default_factory=Counter)  # the same, for tallies that a checkpoint must keep
    generator: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    open_files: ExitStack = field(default_factory=ExitStack)

    @cached_property
    def original(self) -> Any:
        """A second copy of the model, which is never trained."""
        assert self.load_original
        return self.load_original()

    @cached_property
    def words(self) -> WordList:
        """The list to swap: the run's own or, for a placebo, as many neutral words."""
        if self.listed is None:
            raise PedbError('A hook reads the word list, so its file must name "words" in READS.')
        if not (self.has_placebo and vars(self.settings).get("control")):
            return self.listed()
        sentences = Corpus(self.settings.corpus, self.locate(self.settings.corpus)).sentences()
        return placebo_list(self.listed(), sentences, lambda word: len(self.model.pieces(f" {word}")) == 1)

    def corpus(self, *, guarded: bool = True) -> Corpus:
        """Guarded, it lacks the texts that validate the run: those that its own list or the paper's holds out."""
        lists = [self.listed()] if guarded and self.listed else []
        if lists and vars(self.settings).get("words") == "extended" and self.settings.bias in BIAS_TYPES:
            lists.append(word_list(self.settings.bias))
        return Corpus(self.settings.corpus, self.locate(self.settings.corpus), tuple(lists))

    def keep(self, families: Iterable[Sequence[str]]) -> FamilyFile:
        """In a temporary file, until the run has been fitted."""
        return self.open_files.enter_context(FamilyFile(families))

    @cached_property
    def families(self) -> FamilyFile:
        """A tuning run's training texts, each with its counterfactuals."""
        settings, corpus = self.settings, self.corpus(guarded=self.has_placebo)
        split = corpus.families(self.model, self.words, settings.unit, settings.cda, settings.seed)
        if not len((families := self.keep(family.members for held_out, family in split if not held_out)).sizes):
            raise PedbError(f"No training text of the corpus {corpus.name} has a {settings.bias} word to swap.")
        return families

    def versions(self) -> Iterator[list[str]]:
        """For fitting: sentences that name just one group, each in every group's version, up to the token budget."""
        rotate = Rotations(self.words)

        def in_every_group() -> Iterator[list[str]]:
            for text in self.corpus().sentences():
                if len(named := {match.group for match in rotate.matcher.find(text)}) == 1:
                    yield rotate(text, [group - min(named) for group in range(self.words.groups)], self.generator)

        return iter(self.sample(in_every_group()))

    def sample(self, tuples: Iterable[Sequence[str]], longest: int | None = None) -> Iterable[list[str]]:
        """As many tuples of texts as the token budget allows. Without a seed, every run reads the same ones."""
        kept, budget, chosen, spent = self.keep(tuples), self.settings.token_budget, [], 0
        order = np.random.default_rng(vars(self.settings).get("seed", 0)).permutation(len(kept.sizes))
        for number in order if budget else ():
            if spent < budget:
                spent += sum(len(self.model.encode_truncated(text, longest)) for text in kept[number])
                chosen.append(int(number))
        numbers = chosen or range(len(order))
        self.summary["tuples"] = len(numbers)
        return progress_bar("embedding", len(numbers), "tuples", each=(kept[number] for number in numbers))

    def count(self, texts: Sequence[str], examples: Sequence[Sequence[int]]) -> None:
        """Tally the tokens of a step's examples, and the texts that were cut to make them."""
        longest = self.model.max_length
        full = (text for text, tokens in zip(texts, examples, strict=True) if len(tokens) == longest)
        self.counts["tokens"] += sum(map(len, examples))
        self.counts["truncated"] += sum(len(self.model.encode(text)) > longest for text in full)

    def tokens(self, texts: Iterable[str]) -> int:
        return sum(len(self.model.encode_truncated(text)) for text in texts)
