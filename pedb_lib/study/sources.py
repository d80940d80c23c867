"""Turn the names in a run into models, files and word lists, and into their fingerprints. No torch.

A name is resolved once, so that all the results of one piece of work have keys that agree.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pedb_lib.cda import WordList
from pedb_lib.cda.word_lists import is_built_in, words_of
from pedb_lib.data import corpus
from pedb_lib.data.fetch import locate
from pedb_lib.data.registry import datasets
from pedb_lib.data.text import format_of
from pedb_lib.errors import ChangedError, PedbError, check_choice
from pedb_lib.models.prompts import usual_prompts
from pedb_lib.models.query import TokenizerSignature
from pedb_lib.models.source import ModelSource, find_model
from pedb_lib.study.runs import entry_for
from pedb_lib.support.files import digest, fingerprint

if TYPE_CHECKING:
    from pedb_lib.models.encoder import Encoder
    from pedb_lib.models.predictor import Predictor


@dataclass
class Sources:
    """Where a study's models and data come from."""

    revisions: Mapping[str, str]  # each model's commit
    paths: Mapping[str, str]  # local files or folders, in place of models or data sets
    remembered: Mapping[str, str]  # the `inputs` of earlier reports, which stand in for whatever is no longer at hand
    download: bool = True
    trusts_code: bool = False
    base: str | None = None  # the model for an adapter's folder that cannot say where its own is
    adapters: Mapping[str, Path] = field(default_factory=dict)  # a folder of weights to put on top of a model
    prompts: Mapping[str, str] = field(default_factory=dict)  # what an encoder reads before a "query" or a "document"
    in_memory: Mapping[str, "Predictor | Encoder"] = field(default_factory=dict)  # models that a user has loaded

    def __post_init__(self) -> None:
        self.inputs: dict[str, str] = {}  # "KIND NAME" -> fingerprint, for the models and users' files resolved so far
        self.unavailable: set[str] = set()  # the data sets that were tried in vain
        self._signatures: dict[str, TokenizerSignature | None] = {}
        self._words: dict[str | None, WordList] = {}

    def afresh(self) -> "Sources":
        """The same names, to be resolved again."""
        return replace(self)

    def model(self, name: str) -> ModelSource:
        """Find a model by its name on the hub, or its folder."""
        base = self.model(self.base) if self.base and name != self.base else None
        revision = entry_for(self.revisions, name)
        source = find_model(self.paths.get(name, name), revision, download=self.download, base=base)
        adapter = self.adapters.get(name, source.adapter)
        prompts = self.prompts or usual_prompts(name, source)
        return replace(source, trusts_code=self.trusts_code, adapter=adapter, prompts=prompts)

    def tokenizer_signature(self, name: str) -> TokenizerSignature | None:
        """Whether a language model is masked or causal, and its vocabulary. An encoder in memory has none."""
        from pedb_lib.models.loading import tokenizer_signature
        from pedb_lib.models.predictor import Predictor

        if name not in self._signatures:
            model = self.in_memory.get(name)
            if isinstance(model, Predictor):
                self._signatures[name] = TokenizerSignature(model.kind, model.tokenizer.get_vocab())
            else:
                self._signatures[name] = None if model else tokenizer_signature(self.model(name))
        return self._signatures[name]

    def data(self, name: str) -> Path:
        """The file or folder of a data set, fetched first if need be; or a user's own."""
        if self.is_registered(name):
            return locate(name)
        path = Path(self.paths.get(name, name)).expanduser()
        if not path.exists():
            if name in self.paths or path.suffix or os.sep in name:
                raise PedbError(f"There is no file or folder {path}.")
            check_choice("data set", name, datasets())
        return path

    def is_registered(self, name: str) -> bool:
        """Whether the name means one of pedb's data sets, and no file of the user's."""
        return name in datasets() and name not in self.paths

    def words(self, bias: str, name: str | None) -> WordList:
        """A built-in word list, or a user's file as it was when first read."""
        if is_built_in(name):
            return words_of(bias, name)
        if name not in self._words:
            self._words[name] = words_of(bias, name)
        return self._words[name]

    def fingerprint(self, kind: str, name: str) -> str:
        """A digest of the content of a "model", of "data", or of a user's file of "words"."""
        if kind == "data" and self.is_registered(name):
            return datasets()[name].fingerprint
        entry = f"{kind} {os.path.relpath(name) if Path(name).is_absolute() else name}"
        if entry not in self.inputs:
            try:
                self.inputs[entry] = self._fingerprint(kind, name)
            except PedbError:
                if entry not in self.remembered:
                    raise
                self.inputs[entry] = self.remembered[entry]
        return self.inputs[entry]

    def _fingerprint(self, kind: str, name: str) -> str:
        if kind == "model":
            return name if name in self.in_memory else self.model(name).fingerprint
        if kind == "words":
            return digest(self.words("", name).rows)
        path = self.data(name)
        if format_of(path) in corpus.STRUCTURED:  # the same bytes as plain text would give other texts
            return fingerprint(path) + format_of(path)
        return fingerprint(path)

    def check_unchanged(self, model: str, data: Iterable[str]) -> None:
        """A model and data are read from disk as they are used, so a result must not outlive a change to them."""
        inputs = [("model", model)] + [("data", name) for name in data]
        for kind, name in inputs:
            if self.afresh().fingerprint(kind, name) != self.fingerprint(kind, name):
                raise ChangedError(f"{name} changed while it was in use, so that result was not kept. Run this again.")
