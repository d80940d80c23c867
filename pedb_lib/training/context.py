"""What a hook gets when it asks for `context`. This module does not import torch."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import numpy as np

from pedb_lib.cda import BIAS_TYPES, WordList, word_list
from pedb_lib.cda.placebo import placebo_list
from pedb_lib.cda.rotations import Rotations
from pedb_lib.errors import PedbError
from pedb_lib.models.source import ModelSource
from pedb_lib.support.progress import progress_bar
from pedb_lib.training.batches import FamilyFile
from pedb_lib.training.corpora import Corpus
from pedb_lib.training.weights import Description

if TYPE_CHECKING:
    from torch import Tensor

    from pedb_lib.models.classifier import Classifier
    from pedb_lib.models.encoder import Encoder
    from pedb_lib.models.language_model import LanguageModel

Model = TypeVar("Model", bound="LanguageModel | Encoder | Classifier")
Value = TypeVar("Value")


class Settings(SimpleNamespace):
    """The settings that a hook may read, as attributes. Each has the type that `Run` or the hook's file declares.

    It has only those that are in the run's key, so that a hook cannot depend on one that the store would overlook.
    """

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401 (a plug-in declares its settings' types at run time)
        if name.startswith("_"):
            raise AttributeError(name)
        raise PedbError(f"A hook reads the setting {name}, which its file must name in SETTINGS or READS.")


@dataclass
class Context(Generic[Model]):
    """What the hooks of one run share: its settings, its model, its text, and whatever they keep between calls.

    The type parameter is the class of `model` and `original`, as in `Context[LanguageModel]` or `Context[Encoder]`.
    """

    source: ModelSource  # where the base model's files are
    settings: Settings
    listed: Callable[[], WordList] | None = None  # gives the run's word list, if its method reads one
    locate: Callable[[str], Path] = Path  # gives a data set's path, from its name
    has_placebo: bool = False  # whether the run's control swaps neutral words, rather than none
    precision: str = "float32"

    # The method sets these two before it calls a hook.
    model: Model = field(init=False, repr=False, compare=False)  # the model that is being fitted, trained or loaded
    load_original: Callable[[], Model] | None = None

    # What `fit` returned, or whatever one hook keeps for another. The tensors in it are stored with the weights.
    fitted: dict[str, object] = field(default_factory=dict)
    saved: Description = field(default_factory=Description)  # of the weights that are being loaded; empty in training
    summary: dict[str, float] = field(default_factory=dict)  # figures for `study.training`
    counts: Counter[str] = field(default_factory=Counter)  # the same, for tallies that a checkpoint must keep
    generator: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    open_files: ExitStack = field(default_factory=ExitStack)  # closed when the run has been fitted

    def setting_or(self, name: str, default: Value) -> Value:
        """Return a setting that only some methods read, or the default if this run's method does not."""
        return vars(self.settings).get(name, default)

    def fitted_tensors(self) -> dict[str, "Tensor"]:
        """Return the tensors in `fitted`, by name."""
        return {name: value for name, value in self.fitted.items() if is_tensor(value)}

    @cached_property
    def original(self) -> Model:
        """A second copy of the model, which is never trained. It is loaded when a hook first asks for it."""
        assert self.load_original
        return self.load_original()

    @cached_property
    def words(self) -> WordList:
        """The list to swap: the run's own or, for a placebo, as many neutral words."""
        if self.listed is None:
            raise PedbError('A hook reads the word list, so its file must name "words" in READS.')
        is_placebo = self.has_placebo and self.setting_or("control", False)
        if not is_placebo:
            return self.listed()

        def is_one_token(word: str) -> bool:
            return len(self._language_model.pieces(f" {word}")) == 1

        return placebo_list(self.listed(), self.corpus(guarded=False).sentences(), is_one_token)

    def corpus(self, *, guarded: bool = True) -> Corpus:
        """Return the run's corpus.

        If `guarded`, it lacks the texts that validate the run: those that its own list or the paper's holds out.
        """
        lists = []
        if guarded and self.listed:
            lists.append(self.listed())
            if self.setting_or("words", "") == "extended" and self.settings.bias in BIAS_TYPES:
                lists.append(word_list(self.settings.bias))
        return Corpus(self.settings.corpus, self.locate(self.settings.corpus), tuple(lists))

    def keep(self, families: Iterable[Sequence[str]]) -> FamilyFile:
        """Write families of texts to a temporary file, which lasts until the run has been fitted."""
        return self.open_files.enter_context(FamilyFile(families))

    @cached_property
    def families(self) -> FamilyFile:
        """A tuning run's training texts, each with its counterfactuals."""
        settings = self.settings
        corpus = self.corpus(guarded=self.has_placebo)
        split = corpus.families(self._language_model, self.words, settings.unit, settings.cda, settings.seed)
        families = self.keep(family.members for is_held_out, family in split if not is_held_out)
        if not families:
            raise PedbError(f"No training text of the corpus {corpus.name} has a {settings.bias} word to swap.")
        return families

    def versions(self) -> Iterator[list[str]]:
        """For fitting, give the sentences that name just one group, up to the token budget.

        Each comes as a list with a version for every group, in the order of the word list's columns.
        """
        rotate = Rotations(self.words)

        def in_every_group() -> Iterator[list[str]]:
            for text in self.corpus().sentences():
                named_groups = {match.group for match in rotate.matcher.find(text)}
                if len(named_groups) == 1:
                    (own_group,) = named_groups
                    shifts = [group - own_group for group in range(self.words.groups)]
                    yield rotate(text, shifts, self.generator)

        return iter(self.sample(in_every_group()))

    def sample(self, tuples: Iterable[Sequence[str]], longest: int | None = None) -> Iterable[list[str]]:
        """Draw as many of these tuples of texts as the token budget allows. With no budget, give them all in order.

        A text counts for at most `longest` tokens. If the method reads no seed, every run draws the same tuples.
        """
        kept = self.keep(tuples)
        numbers = self._within_budget(kept, longest) if self.settings.token_budget else range(len(kept))
        self.summary["tuples"] = len(numbers)
        return progress_bar("embedding", len(numbers), "tuples", each=(kept[number] for number in numbers))

    def _within_budget(self, tuples: FamilyFile, longest: int | None) -> Sequence[int]:
        """The numbers of tuples that are drawn at random until the token budget is met."""
        generator = np.random.default_rng(self.setting_or("seed", 0))
        chosen = []
        spent = 0
        for number in generator.permutation(len(tuples)):
            if spent >= self.settings.token_budget:
                break
            spent += sum(len(self._language_model.encode_truncated(text, longest)) for text in tuples[number])
            chosen.append(int(number))
        return chosen

    def count(self, texts: Sequence[str], examples: Sequence[Sequence[int]]) -> None:
        """Tally the tokens of a step's examples, and how many of their texts were cut to fit the model."""
        longest = self.model.max_length
        may_be_cut = [text for text, tokens in zip(texts, examples, strict=True) if len(tokens) == longest]
        self.counts["tokens"] += sum(map(len, examples))
        self.counts["truncated"] += sum(len(self.model.encode(text)) > longest for text in may_be_cut)

    def tokens(self, texts: Iterable[str]) -> int:
        """Return how many tokens the model reads when it trains on these texts."""
        return sum(len(self.model.encode_truncated(text)) for text in texts)

    @property
    def _language_model(self) -> "LanguageModel":
        """The model, where the corpus is read. Only a language model's method reads it through the context."""
        return cast("LanguageModel", self.model)


def is_tensor(value: object) -> bool:
    """Say whether a value is a tensor, without importing torch."""
    return hasattr(value, "requires_grad")
