"""Where a model comes from, and a fingerprint of its content. No torch."""

import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from pedb_lib.errors import PedbError, UnavailableError
from pedb_lib.support.files import digest, fingerprint, is_offline
from pedb_lib.support.hub import explain, hub_file

# The hub knows these by their old names too.
ALIASES = {"gpt2": "openai-community/gpt2", "bert-base-uncased": "google-bert/bert-base-uncased"}
OWNERS = ("google-bert", "openai-community", "sentence-transformers")  # of the papers' models
ADAPTER_CONFIG = "adapter_config.json"  # peft's, or the adapters library's
DESCRIPTION = "tuning.json"  # of weights that pedb trained


class Shape(NamedTuple):
    """BERT-base's, where a config does not say."""

    body: float = 85e6  # weights
    head: float = 23e6
    is_masked: bool = False

    @property
    def parameters(self) -> float:
        return self.body + self.head


@dataclass(frozen=True)
class ModelSource:
    location: str  # a Hugging Face name or a folder
    revision: str | None  # a commit; None for a folder
    trusts_code: bool = False  # it may run the Python files that come with the model
    adapter: Path | None = None  # a folder of weights that go on top: peft's, the adapters library's, or pedb's

    @property
    def fingerprint(self) -> str:
        base = self.revision or fingerprint(Path(self.location))
        return digest([base, fingerprint(self.adapter)]) if self.adapter else base

    def with_weights(self, folder: Path | None) -> "ModelSource":
        """The whole checkpoint that a tuning of this model wrote, if there is one."""
        return replace(self, location=str(folder), revision=None, adapter=None) if folder else self

    def file(self, name: str) -> Path:
        """One of the model's files, without its weights. Raises OSError if there is none."""
        if self.revision is None:
            return (Path(self.location) / name).resolve(strict=True)
        return hub_file(self.location, name, self.revision, cache_only=is_offline())

    def json(self, name: str) -> Any:
        """Empty if the model has no such file."""
        try:
            return json.loads(self.file(name).read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return {}

    def shape(self) -> Shape:
        """Roughly, from the config alone."""
        config = self.json("config.json")

        def first(*keys: str) -> int:
            return next(filter(None, map(config.get, keys)), 0)

        layers, width = first("num_hidden_layers", "n_layer", "n_layers"), first("hidden_size", "n_embd", "dim")
        feed_forward = 8 * max(1, first("num_local_experts"))
        is_causal = any(name.endswith(("CausalLM", "LMHeadModel")) for name in config.get("architectures") or ())
        body = (4 + feed_forward) * layers * width**2
        return Shape(body, first("vocab_size") * width, not is_causal) if body else Shape()

    def seen_from(self, folder: Path) -> str:
        """How a shared folder names this model: by the way there if it lies near by, or else by a path to fill in."""
        if self.revision:
            return self.location
        way = os.path.relpath(Path(self.location).resolve(), folder.resolve())
        return way if len(Path(way).parts) - way.count("../") <= 1 else f"path/to/{Path(way).name}"

    @property
    def is_sentence_encoder(self) -> bool:
        is_cross = self.json("config_sentence_transformers.json").get("model_type") == "CrossEncoder"
        return bool(self.json("modules.json")) and not is_cross  # sentence-transformers' list of its steps

    @property
    def is_classifier(self) -> bool:
        """Or a cross-encoder, which classifies a query and a text together."""
        names = self.json("config.json").get("architectures") or ()
        return any(name.endswith("ForSequenceClassification") for name in names) and not self.is_sentence_encoder


def hub_name(model: str) -> str:
    """One spelling for each model. A folder is never the hub's model of the same name."""
    return str(Path(model).absolute()) if Path(model).is_dir() else ALIASES.get(model, model)


def paper_name(model: str) -> str | None:
    """The papers' tables name their models without an owner. A folder, or another owner's model, is none of them."""
    owner, _, name = model.rpartition("/")
    return name if owner in ("", *OWNERS) and not Path(model).is_dir() else None


def is_peft(folder: Path) -> bool:
    return "peft_type" in ModelSource(str(folder), None).json(ADAPTER_CONFIG)


def find_model(
    name: str, revision: str | None = None, *, download: bool = True, base: ModelSource | None = None
) -> ModelSource:
    """Pin a name to a commit. A full commit hash needs neither the network nor the cache."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        whole = ModelSource(str(folder), None) if (folder / "config.json").is_file() else None
        if (folder / ADAPTER_CONFIG).is_file() or ((folder / DESCRIPTION).is_file() and not whole):
            return replace(whole or _base_of(folder, download, base), adapter=folder)
        if not whole:
            raise PedbError(f"The folder {name} is not a model: it has no config.json.")
        return whole
    if revision and re.fullmatch("[0-9a-f]{40}", revision):
        return ModelSource(name, revision)
    problem = ""
    for cache_only in (True, is_offline() or not download):  # the cache first, so that a key outlives a hub update
        try:
            return ModelSource(name, hub_file(name, "config.json", revision, cache_only=cache_only).parent.name)
        except (OSError, ValueError) as error:
            problem = "it is not in the cache and downloads are off" if cache_only else explain(error)
    raise UnavailableError(f"The model {name!r} is neither a folder nor to be had from Hugging Face: {problem}")


def _base_of(folder: Path, download: bool, given: ModelSource | None) -> ModelSource:
    """The one that the folder names. `given` stands in for none, and for a folder that has been moved."""
    own = ModelSource(str(folder), None)
    config = own.json(ADAPTER_CONFIG) | own.json(DESCRIPTION)
    name = next(filter(None, map(config.get, ["base_model_name_or_path", "base_model", "model_name"])), "")
    if name and (folder / name).is_dir():
        return find_model(str(folder / name))
    revision = config.get("revision")
    if given and not given.adapter:
        is_same = hub_name(name) == hub_name(given.location) and revision in (None, given.revision)
        is_moved = name.startswith(("/", ".", "path/to/")) and not Path(name).is_dir()
        is_checked = "base_signature" in config and Path(name).name == Path(given.location).name  # when it is loaded
        if not name or is_same or is_moved or is_checked:
            return given
    if not name:
        raise PedbError(f"The folder {folder} names no base model. Give that as --model, and this as --adapter.")
    return find_model(name, revision, download=download)
