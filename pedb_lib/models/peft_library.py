"""The one place that uses the `peft` library: LoRA on any architecture, and other people's peft folders."""

import warnings
from pathlib import Path
from typing import Any

from pedb_lib.errors import PedbError, idle_weights
from pedb_lib.models.source import is_peft

warnings.filterwarnings("ignore", "Support for Transformers < 5")  # pedb pins both, so its users can do nothing


def attach_lora(network: Any, body: Any, rank: int, *, everywhere: bool = False) -> Any:
    """Add LoRA to the body, in place, and return peft's view of the network, which can save and merge it.

    It goes on the attention's queries and values if peft knows their names here, and otherwise on every dense layer.
    """
    from peft import LoraConfig, get_peft_model
    from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as USUAL
    from torch.nn import Linear
    from transformers.pytorch_utils import Conv1D

    inside = set(body.modules())
    dense = {
        name: each for name, each in network.named_modules() if each in inside and isinstance(each, Linear | Conv1D)
    }
    usual = () if everywhere else USUAL.get(network.config.model_type, ())
    targets = [name for name in dense if name.rpartition(".")[2] in usual] or list(dense)
    is_transposed = isinstance(dense[targets[0]], Conv1D)
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules=targets, fan_in_fan_out=is_transposed)
    try:
        return get_peft_model(network, config)
    except ValueError as error:
        raise PedbError(f"peft cannot put LoRA on {type(network).__name__}. Choose full.") from error


def merge_folder(network: Any, folder: Path) -> Any:
    """The network with a peft folder's change folded into its weights."""
    import torch
    from peft import PeftConfig, PeftModel

    if not is_peft(folder):
        raise PedbError(f"{folder} can only be scored, as a language model: its weights do not merge into the base's.")
    if PeftConfig.from_pretrained(str(folder)).is_prompt_learning:
        raise PedbError(f"{folder} holds a peft prompt or prefix. pedb loads peft's methods that merge, such as LoRA.")
    tokens = torch.arange(5, 9, device=network.device)[None]
    with torch.no_grad():
        before = network.eval()(tokens)[0]
        try:
            merged = PeftModel.from_pretrained(network, str(folder)).merge_and_unload()
        except (RuntimeError, ValueError) as error:
            raise PedbError(f"The weights in {folder} do not fit this model: {str(error).splitlines()[0]}") from None
        if torch.equal(merged(tokens)[0], before):
            raise idle_weights(folder)
    return merged
