"""The one place that uses the `peft` library: LoRA on any architecture, and other people's peft folders."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from pedb_lib.errors import PedbError, idle_weights
from pedb_lib.models.source import is_peft

if TYPE_CHECKING:
    from peft import PeftModel
    from transformers import PreTrainedModel

LONGEST_CAUSE = 400  # characters of peft's error, which lists every tensor

warnings.filterwarnings("ignore", "Support for Transformers < 5")  # whoever needs `adapters` can do nothing about it
warnings.filterwarnings("ignore", ".*tie_word_embeddings", module="peft")  # `merge_folder` unties the tables itself


def attach_lora(network: PreTrainedModel, body: PreTrainedModel, rank: int, *, everywhere: bool = False) -> PeftModel:
    """Add LoRA of this rank to the network's body, in place, and return peft's view, which can save and merge it.

    It goes on the attention's queries and values if peft knows their names in this architecture. Otherwise, or with
    `everywhere`, it goes on every dense layer of the body.
    """
    from peft import LoraConfig, get_peft_model
    from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as USUAL_TARGETS
    from torch.nn import Linear
    from transformers.pytorch_utils import Conv1D

    in_body = set(body.modules())
    dense_layers = {
        name: module
        for name, module in network.named_modules()
        if module in in_body and isinstance(module, Linear | Conv1D)
    }
    usual_names = () if everywhere else USUAL_TARGETS.get(network.config.model_type, ())
    usual_layers = [name for name in dense_layers if name.rpartition(".")[2] in usual_names]
    targets = usual_layers or list(dense_layers)
    is_transposed = isinstance(dense_layers[targets[0]], Conv1D)
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules=targets, fan_in_fan_out=is_transposed)
    try:
        return get_peft_model(network, config)
    except ValueError as error:
        raise PedbError(f"peft cannot put LoRA on {type(network).__name__}. Choose full.") from error


def merge_folder(network: PreTrainedModel, folder: Path) -> PreTrainedModel:
    """Fold a peft folder's change into the network's weights, in place, and return the network.

    A change that cannot be merged, does not fit, or leaves the predictions as they were is an error.
    """
    import torch
    from peft import PeftConfig, PeftModel

    if not is_peft(folder):
        raise PedbError(f"{folder} can only be scored, as a language model: its weights do not merge into the base's.")
    if PeftConfig.from_pretrained(str(folder)).is_prompt_learning:
        raise PedbError(f"{folder} holds a peft prompt or prefix. pedb loads peft's methods that merge, such as LoRA.")
    tokens = torch.arange(5, 9, device=network.device)[None]
    head = network.get_output_embeddings()
    is_tied = head is not None and head.weight is network.get_input_embeddings().weight
    with torch.no_grad():
        before = network.eval()(tokens)[0]
        try:
            adapted = PeftModel.from_pretrained(network, str(folder), torch_device=str(network.device))
        except (RuntimeError, ValueError) as error:
            cause = " ".join(str(error).split())[:LONGEST_CAUSE]
            raise PedbError(f"The weights in {folder} do not fit this model: {cause}") from None
        if is_tied:  # or a change to one table would be merged into the other too
            head.weight = torch.nn.Parameter(head.weight.clone())
        merged = adapted.merge_and_unload()
        if is_tied:
            _tie_if_equal(merged)
        if torch.equal(merged(tokens)[0], before):
            raise idle_weights(folder)
    return merged


def _tie_if_equal(network: PreTrainedModel) -> None:
    """Let the head share the input's table if they are still the same, and say in the config whether it does."""
    head = network.get_output_embeddings()
    table = network.get_input_embeddings().weight
    is_equal = head.weight.equal(table)
    if is_equal:
        head.weight = table
    network.config.tie_word_embeddings = is_equal
