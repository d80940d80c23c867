"""Save what was trained, and nothing else, and put it back on the model it was trained on."""

import hashlib
import json
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from pedb_lib.errors import PedbError
from pedb_lib.methods.tuning import add_method, load_base
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.models.source import ModelSource

FORMAT = 1
ROUNDING = 2e-4  # of log-probabilities, which adding an idle adapter can move this much
DESCRIPTION = "tuning.json"
TENSORS = "trained.safetensors"
ADAPTER_TENSORS = "adapter.safetensors"  # the same tensors, under the name that the adapters library reads


def base_signature(model: LanguageModel, method: str) -> str:
    """Tells base models apart by a sample of each weight, so that a renamed copy is still the same model.

    Take it before training: full fine-tuning changes the weights it reads.
    """
    pretrained = (value for value in model.network.parameters() if method == "full" or not value.requires_grad)
    samples = [value.detach().flatten()[:: max(1, value.numel() // 64)].cpu().numpy().tobytes() for value in pretrained]
    return hashlib.sha256(b"".join(sorted(samples))).hexdigest()[:24]


def save_weights(model: LanguageModel, folder: Path, method: str, size: int | None, base: str, signature: str) -> None:
    save_file({name: value.detach().cpu().contiguous() for name, value in model.trainable().items()}, folder / TENSORS)
    description = {"format": FORMAT, "method": method, "size": size, "base_model": base, "base_signature": signature}
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1), encoding="utf-8")


def load_tuned(source: ModelSource, folder: Path, *, may_be_idle: bool = False) -> LanguageModel:
    """`may_be_idle` is for the study's own runs, where a rate too low to change anything is a result."""
    try:
        description = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
        if description["format"] > FORMAT:
            raise PedbError(f"{folder} was saved by a later pedb, in format {description['format']}. Upgrade.")
        method, size, base, signature = (description[k] for k in ("method", "size", "base_model", "base_signature"))
        saved = load_file(folder / (ADAPTER_TENSORS if (folder / ADAPTER_TENSORS).exists() else TENSORS))
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        if (folder / "config.json").is_file():
            raise PedbError(
                f"{folder} does not hold weights saved by pedb, but a whole model: give it as the model."
            ) from None
        raise PedbError(f"{folder} does not hold weights saved by pedb ({DESCRIPTION}, {TENSORS}): {error}") from None
    model = load_base(source, method)
    original = model.probe()
    add_method(model, method, size)
    if base_signature(model, method) != signature:
        raise PedbError(f"The weights in {folder} were trained on {base}, and {source.location} is another model.")
    trainable = model.trainable()
    if {name: value.shape for name, value in saved.items()} != {name: value.shape for name, value in trainable.items()}:
        raise PedbError(f"The tensors in {folder} are not those of the method that {DESCRIPTION} names.")
    with torch.no_grad():
        for name, value in trainable.items():
            value.copy_(saved[name])
    if not may_be_idle and torch.allclose(model.probe(), original, atol=ROUNDING, rtol=0):
        raise PedbError(f"The weights in {folder} change nothing, so any score would be the base model's.")
    return model
