"""Save a changed model as a checkpoint that differs from its base in the weights alone.

The config and the tokenizer are the base's own files, so the checkpoint loads in every version of transformers that
the base does. Written anew by one version, they could be misread by another.
"""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
import transformers
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from pedb_lib.models.head_bias import part_head_bias
from pedb_lib.models.loading import loading
from pedb_lib.models.source import ModelSource
from pedb_lib.models.task_model import TaskModel

# Files are copied by name, since a model's folder may hold private things too.
CONFIGS = ("config.json", "generation_config.json")
TOKENIZER_FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "additional_chat_templates/*.jinja",
)
STEP_FILES = ("modules.json", "config_sentence_transformers.json", "sentence_*_config.json", "[0-9]*_*/config.json")


def round_as_saved(network: PreTrainedModel, source: ModelSource) -> None:
    """Round the weights to the float type of the base's checkpoint, in place, but keep the type that they have."""
    for value in network.parameters():
        value.data.copy_(value.to(getattr(torch, source.saved_dtype)))


def save_checkpoint(
    network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, source: ModelSource, folder: Path
) -> None:
    """Write a transformers model that was loaded from the source."""
    _restore_pooler(network, source)
    part_head_bias(network)
    with _ready_to_save(network, source):
        network.save_pretrained(folder)
    _copy_base_files(network, tokenizer, source, folder)


def save_task_model(model: TaskModel, source: ModelSource, folder: Path) -> None:
    """Write a classifier, a cross-encoder or an encoder that was loaded from the source, for its own library."""
    if model.network is model.transformer:
        save_checkpoint(model.transformer, model.tokenizer, source, folder)
        return
    with _ready_to_save(model.transformer, source):
        model.network.save(str(folder), create_model_card=False)
    _copy_base_files(model.transformer, model.tokenizer, source, folder)
    if source.json("modules.json"):
        _copy(source.folder, STEP_FILES, folder)
    _update(folder / "tokenizer_config.json", {"pad_token": model.tokenizer.pad_token})
    if source.prompts:
        _update(folder / "config_sentence_transformers.json", {"prompts": model.network.prompts})


def _restore_pooler(network: PreTrainedModel, source: ModelSource) -> None:
    """A masked model is loaded without BERT's pooler, which a classifier that starts from the export will read."""
    if getattr(network.base_model, "pooler", "absent") is not None:
        return
    with loading(source) as (location, options):
        body, report = transformers.AutoModel.from_pretrained(location, output_loading_info=True, **options)
    if not any(name.startswith("pooler.") for name in report["missing_keys"]):
        network.base_model.pooler = body.pooler


@contextmanager
def _ready_to_save(network: PreTrainedModel, source: ModelSource) -> Iterator[None]:
    """Give the weights the base's float type, for the length of a `with` block."""
    if network.can_generate():  # transformers loads settings that it refuses to save, such as an unused temperature
        network.generation_config = transformers.GenerationConfig(do_sample=True)
    weights = [(value, value.dtype) for value in network.parameters()]
    for value, _ in weights:
        value.data = value.data.to(getattr(torch, source.saved_dtype))
    try:
        yield
    finally:
        for value, dtype in weights:
            value.data = value.data.to(dtype)


def _copy_base_files(
    network: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, source: ModelSource, folder: Path
) -> None:
    """Put the base's configs and tokenizer in place of any that were saved, with what the model has changed in them."""
    tokenizer_files = [*TOKENIZER_FILES, *tokenizer.vocab_files_names.values()]
    for file in _matching(folder, [*CONFIGS, *tokenizer_files]):
        file.unlink()
    _copy(source.folder, CONFIGS, folder)
    _copy(source.tokenizer_folder or source.folder, tokenizer_files, folder)
    if source.trusts_code:
        _copy(source.folder, ["*.py"], folder)
    changed = ["architectures"]  # as saving has just set it
    if source.adapter:
        changed += ["tie_word_embeddings", "vocab_size"]
    if source.has_adapters_head:
        changed += ["id2label", "label2id"]
    entries = {name: getattr(network.config, name) for name in changed if hasattr(network.config, name)}
    _update(folder / "config.json", entries | {"_name_or_path": ""})  # which may have been a path of this machine


def _matching(folder: Path, patterns: Iterable[str]) -> set[Path]:
    return {file for pattern in patterns for file in folder.glob(pattern)}


def _copy(origin: Path, patterns: Iterable[str], folder: Path) -> None:
    for file in _matching(origin, patterns):
        copy = folder / file.relative_to(origin)
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(file, copy)


def _update(file: Path, entries: Mapping[str, object]) -> None:
    """Set some entries of a JSON file, which need not exist yet."""
    content = json.loads(file.read_bytes()) if file.exists() else {}
    file.write_text(json.dumps(content | dict(entries), indent=2) + "\n", encoding="utf-8")
