"""Write and read a folder of saved weights: its tensors, and the description of what they were trained on.

This module imports torch only when tensors are read or written. What only format 1 needs is in `format_1.py`.
"""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from pedb_lib.errors import PedbError
from pedb_lib.models.source import DESCRIPTION, ModelSource
from pedb_lib.support.files import digest

if TYPE_CHECKING:
    from torch import Tensor

    from pedb_lib.models.language_model import LanguageModel

FORMAT = 2
FITTED = "fitted.safetensors"  # the tensors that hooks worked out without training
TENSORS = "trained.safetensors"  # the trained parameters
ADAPTER_TENSORS = "adapter.safetensors"  # the same parameters, under the name that the adapters library reads
_REQUIRED = ("method", "size", "base_model", "base_signature")


class Description(TypedDict, total=False):
    """What a folder's `tuning.json` says of its weights."""

    format: int
    method: str
    size: int | None  # a prefix's or prompt's l, an adapter's r, or LoRA's rank
    base_model: str  # its name, for messages
    base_signature: str  # by which the base model is recognised; see `signature`
    settings: dict[str, object]  # those that the method's file declares


def write_description(folder: Path, description: Description) -> None:
    """Write the description of the weights in a folder."""
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1), encoding="utf-8")


def read_description(folder: Path) -> Description:
    """Return the description of the weights in a folder, or raise `PedbError` if this pedb cannot load them."""
    if (folder / "config.json").is_file() and not (folder / DESCRIPTION).is_file():
        raise PedbError(f"{folder} does not hold weights saved by pedb, but a whole model: give it as the model.")
    try:
        description = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
        if description["format"] > FORMAT:
            raise PedbError(f"{folder} was saved by a later pedb, in format {description['format']}. Upgrade.")
        missing = [name for name in _REQUIRED if name not in description]
        if missing:
            raise KeyError(missing[0])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise PedbError(f"{folder} does not hold weights saved by pedb ({DESCRIPTION}): {error}") from None
    return description


def signature(model: "LanguageModel") -> str:
    """Return a digest of a model's weights and vocabulary, by which a renamed copy is still the same model."""
    arrays = (value.detach().cpu().float().contiguous().numpy() for value in model.network.parameters())
    checksums = sorted(map(zlib.crc32, arrays))
    return digest([checksums, model.tokenizer.get_vocab()])


def check_base(folder: Path, source: ModelSource, its_signature: str) -> None:
    """Raise `PedbError` unless the weights in the folder were trained on the source's model, of this signature."""
    saved = read_description(folder)
    if saved["base_signature"] != its_signature:
        base = saved["base_model"]
        raise PedbError(f"The weights in {folder} were trained on {base}, and {source.location} is another model.")


def save_tensors(tensors: Mapping[str, "Tensor"], file: Path) -> None:
    """Write named tensors, from any device, to a safetensors file."""
    from safetensors.torch import save_file

    save_file({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, file)


def load_trained(model: "LanguageModel", folder: Path) -> None:
    """Copy a folder's trained parameters into the model's trainable ones, which must have their names and shapes."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    file_name = ADAPTER_TENSORS if (folder / ADAPTER_TENSORS).exists() else TENSORS
    try:
        saved = load_file(folder / file_name)
    except (OSError, SafetensorError) as error:
        raise PedbError(f"{folder} does not hold weights saved by pedb ({TENSORS}): {error}") from None
    trainable = model.trainable()
    saved_shapes = {name: value.shape for name, value in saved.items()}
    trainable_shapes = {name: value.shape for name, value in trainable.items()}
    if saved_shapes != trainable_shapes:
        raise PedbError(f"The tensors in {folder} are not those of the method that {DESCRIPTION} names.")
    for name, value in trainable.items():
        value.data.copy_(saved[name])
