"""Everything that is needed only to read weights of format 1, which pedb 0.1 saved.

In that format the base model is known by a sample of its weights, and LoRA is the adapters library's, not peft's.
"""

import hashlib
from typing import TYPE_CHECKING

from pedb_lib.errors import PedbError
from pedb_lib.models.adapter_library import attach
from pedb_lib.training.weights import Description

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from pedb_lib.models.language_model import LanguageModel

SAMPLES = 64  # about so many values of each tensor go into the signature


def is_format_of(saved: Description) -> bool:
    """Say whether the described weights are of format 1."""
    return saved.get("format") == 1


def signature(model: "LanguageModel", *, is_all_trained: bool) -> str:
    """Return a digest of a sample of the pretrained weights, in a model that has its method's parameters already.

    The pretrained weights are the frozen ones or, if the method trains them all, every one.
    """
    samples = []
    for value in model.network.parameters():
        if is_all_trained or not value.requires_grad:
            stride = max(1, value.numel() // SAMPLES)
            samples.append(value.detach().flatten()[::stride].cpu().numpy().tobytes())
    return hashlib.sha256(b"".join(sorted(samples))).hexdigest()[:24]


def attach_lora(network: "PreTrainedModel", rank: int) -> None:
    """Add the adapters library's LoRA to the network, for the saved tensors to be copied into."""
    attach(network, "LoRAConfig", r=rank, alpha=rank)


def check_exportable(saved: Description, library: str) -> None:
    """Raise `PedbError` if the weights are LoRA's of format 1, which the `library` peft could not read."""
    if is_format_of(saved) and library == "peft":
        raise PedbError("These LoRA weights are from before it moved to peft. They load, but train again to export.")
