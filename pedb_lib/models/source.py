"""Where a model comes from, and a fingerprint of its content. This module does not import torch."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypedDict

from pedb_lib.errors import PedbError, UnavailableError
from pedb_lib.support.files import digest, fingerprint, is_offline
from pedb_lib.support.hub import explain, hub_file

# The hub knows these by their old names too.
ALIASES = {"gpt2": "openai-community/gpt2", "bert-base-uncased": "google-bert/bert-base-uncased"}
OWNERS = ("google-bert", "openai-community", "sentence-transformers")  # of the papers' models
USUAL_PARAMETERS = 108_000_000  # BERT-base's, for a model whose config does not say
ADAPTER_CONFIG = "adapter_config.json"  # peft's, or the adapters library's
DESCRIPTION = "tuning.json"  # of weights that pedb trained


class ConfigFile(TypedDict, total=False):
    """The entries of a model's JSON files whose types pedb relies on. Any may be absent, and there may be others."""

    # In config.json, where architectures differ in their names for the depth and the width.
    architectures: list[str] | None
    model_type: str
    dtype: str | None
    torch_dtype: str | None
    text_config: dict[str, object] | None
    id2label: dict[int | str, str]  # by class number, which JSON spells as a string
    num_labels: int
    vocab_size: int
    num_local_experts: int
    num_hidden_layers: int
    n_layer: int
    n_layers: int
    hidden_size: int
    n_embd: int
    dim: int
    problem_type: str | None
    # In config_sentence_transformers.json.
    prompts: dict[str, str | None]
    # In an adapter's config or pedb's description, each of which has its own name for the base model.
    base_model_name_or_path: str | None
    base_model: str
    model_name: str | None
    revision: str | None


@dataclass(frozen=True)
class ModelSource:
    """A model on the hub at one commit, or in a folder. `find_model` makes one from a name."""

    location: str  # a Hugging Face name or a folder
    revision: str | None  # a commit; None for a folder
    trusts_code: bool = False  # whether it may run the Python files that come with the model
    adapter: Path | None = None  # a folder of weights that go on top: peft's, the adapters library's, or pedb's
    prompts: Mapping[str, str] = field(default_factory=dict)  # for an encoder, in place of its own of these names

    @property
    def fingerprint(self) -> str:
        """A string that identifies the content of the model and of its adapter, wherever they lie."""
        content = self.revision or fingerprint(Path(self.location))
        if self.adapter:
            content = digest([content, fingerprint(self.adapter)])
        return digest([content, sorted(self.prompts.items())]) if self.prompts else content

    @property
    def folder(self) -> Path:
        """The folder of the model's files. For a model on the hub, it has those that have been downloaded."""
        return self.file("config.json").parent if self.revision else Path(self.location)

    @property
    def tokenizer_folder(self) -> Path | None:
        """The adapter's folder if that has a tokenizer of its own, which may have more tokens than the base's."""
        has_tokenizer = self.adapter and (self.adapter / "tokenizer_config.json").is_file()
        return self.adapter if has_tokenizer else None

    @property
    def saved_dtype(self) -> str:
        """The float type of the checkpoint: "bfloat16", "float16", or else "float32"."""
        config = self.json("config.json")
        named = config.get("dtype") or config.get("torch_dtype")
        return named if named in ("bfloat16", "float16") else "float32"

    @property
    def is_cross_encoder(self) -> bool:
        """Whether sentence-transformers saved it as a model that reads a query and a text together."""
        if self.json("config_sentence_transformers.json").get("model_type") == "CrossEncoder":
            return True
        has_older_keys = any(key.startswith(("sbert_ce", "sentence_transformers")) for key in self.json("config.json"))
        return has_older_keys and self._has_classes

    @property
    def is_sentence_encoder(self) -> bool:
        """Whether sentence-transformers saved it, with a list of its steps, as a model that gives a text a vector."""
        return bool(self.json("modules.json")) and not self.is_cross_encoder and not self.has_adapters_head

    @property
    def is_classifier(self) -> bool:
        """Whether it is a sequence classifier, or a cross-encoder, which classifies a query and a text together."""
        return self.has_adapters_head or self.is_cross_encoder or (self._has_classes and not self.is_sentence_encoder)

    @property
    def is_judge(self) -> bool:
        """Whether it is a causal language model, which as a task model is asked questions about a text."""
        architectures = self.json("config.json").get("architectures") or ()
        is_causal = any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in architectures)
        return is_causal and not (self.is_classifier or self.is_sentence_encoder)

    @property
    def has_adapters_head(self) -> bool:
        """Whether its adapter is peft's for classification, and so holds a head."""
        if not self.adapter:
            return False
        return ModelSource(str(self.adapter), None).json(ADAPTER_CONFIG).get("task_type") == "SEQ_CLS"

    @property
    def _has_classes(self) -> bool:
        architectures = self.json("config.json").get("architectures") or ()
        return any(name.endswith("ForSequenceClassification") for name in architectures)

    def with_weights(self, folder: Path | None) -> "ModelSource":
        """Return the source of the whole checkpoint that a tuning wrote to the folder, or this one if there is none."""
        return replace(self, location=str(folder), revision=None, adapter=None) if folder else self

    def file(self, name: str) -> Path:
        """Return the path of one of the model's files, without fetching its weights. Raise OSError if there is none."""
        if self.revision is None:
            return (Path(self.location) / name).resolve(strict=True)
        return hub_file(self.location, name, self.revision, cache_only=is_offline())

    def json(self, name: str) -> ConfigFile:
        """Return the content of one of the model's JSON files, which is empty if the file is absent or unreadable.

        modules.json holds a list and not entries, so only ask whether its content is empty.
        """
        try:
            return json.loads(self.file(name).read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return {}

    def parameter_count(self, *, with_vocabulary: bool = True) -> int:
        """Estimate the number of the model's weights from its config alone.

        A layer has 4 × width² weights in its attention, and 8 × width² in each feed-forward expert.
        """
        config = self.json("config.json")
        layers = config.get("num_hidden_layers") or config.get("n_layer") or config.get("n_layers") or 0
        width = config.get("hidden_size") or config.get("n_embd") or config.get("dim") or 0
        experts = max(1, config.get("num_local_experts") or 0)
        body = (4 + 8 * experts) * layers * width**2
        head = (config.get("vocab_size") or 0) * width if with_vocabulary else 0
        return body + head if body else USUAL_PARAMETERS

    def seen_from(self, folder: Path) -> str:
        """Return the name by which a folder that is to be shared refers to this model.

        That is its name on the hub, or its relative path if it lies near by, or else a path for the reader to fill in.
        """
        if self.revision:
            return self.location
        relative = os.path.relpath(Path(self.location).resolve(), folder.resolve())
        steps_down = len(Path(relative).parts) - relative.count("../")
        return relative if steps_down <= 1 else f"path/to/{Path(relative).name}"


def hub_name(model: str) -> str:
    """Return the one spelling of a model's name: a folder's absolute path, or else the full name on the hub.

    A folder is never taken for the hub's model of the same name.
    """
    return str(Path(model).absolute()) if Path(model).is_dir() else ALIASES.get(model, model)


def paper_name(model: str) -> str | None:
    """Return the model's name without its owner, as the papers' tables give it.

    A folder, or another owner's model, is none of the papers' models, and gives None.
    """
    owner, _, name = model.rpartition("/")
    return name if owner in ("", *OWNERS) and not Path(model).is_dir() else None


def is_peft(folder: Path) -> bool:
    """Return whether the folder holds an adapter that the peft library saved."""
    return "peft_type" in ModelSource(str(folder), None).json(ADAPTER_CONFIG)


def find_model(
    name: str, revision: str | None = None, *, download: bool = True, base: ModelSource | None = None
) -> ModelSource:
    """Return the source of a model in a folder, or of one on the hub, pinned to the commit that `revision` names.

    A full commit hash needs neither the network nor the cache. Without `download`, only the cache is asked. If the
    folder holds an adapter alone, `base` is the model to put under it when its own base cannot be told or has moved.
    """
    folder = Path(name).expanduser()
    if folder.is_dir():
        has_adapter_config = (folder / ADAPTER_CONFIG).is_file()
        if (folder / "config.json").is_file():
            return ModelSource(str(folder), None, adapter=folder if has_adapter_config else None)
        if has_adapter_config or (folder / DESCRIPTION).is_file():
            return replace(_base_of(folder, download, base), adapter=folder)
        raise PedbError(f"The folder {name} is not a model: it has no config.json.")

    if revision and re.fullmatch("[0-9a-f]{40}", revision):
        return ModelSource(name, revision)
    problem = ""
    for cache_only in (True, is_offline() or not download):  # the cache first, so that a key outlives a hub update
        try:
            commit = hub_file(name, "config.json", revision, cache_only=cache_only).parent.name
            return ModelSource(name, commit)
        except (OSError, ValueError) as error:
            problem = "it is not in the cache and downloads are off" if cache_only else explain(error)
    raise UnavailableError(f"The model {name!r} is neither a folder nor to be had from Hugging Face: {problem}")


def _base_of(folder: Path, download: bool, given: ModelSource | None) -> ModelSource:
    """Return the base model that an adapter's folder names. `given` stands in if it names none, or one that moved."""
    adapter = ModelSource(str(folder), None)
    config = adapter.json(ADAPTER_CONFIG) | adapter.json(DESCRIPTION)
    name = config.get("base_model_name_or_path") or config.get("base_model") or config.get("model_name") or ""
    if name and (folder / name).is_dir():
        return find_model(str(folder / name))
    revision = config.get("revision")
    if given and not given.adapter:
        is_same = hub_name(name) == hub_name(given.location) and revision in (None, given.revision)
        is_moved = name.startswith(("/", ".", "path/to/")) and not Path(name).is_dir()
        # With a signature, a wrong model of the right name is caught when it is loaded.
        is_checked = "base_signature" in config and Path(name).name == Path(given.location).name
        if not name or is_same or is_moved or is_checked:
            return given
    if not name:
        raise PedbError(f"The folder {folder} names no base model. Give that as --model, and this as --adapter.")
    return find_model(name, revision, download=download)
