"""The one place that uses the `adapters` library. It pins transformers, and only the paper's methods need it."""

import logging
from pathlib import Path
from typing import Any

from pedb_lib.errors import PedbError

NAME = "debias"


def attach(network: Any, config: str, **options: Any) -> list[Any]:
    """Add and activate the method of that configuration class, and return its parameters, the only trainable ones."""
    import adapters
    import torch

    had, tokens = dict(network.named_parameters()), torch.arange(5, 9, device=network.device)[None]
    before = network.eval()(tokens)[0].detach() if not tokens.is_meta else None
    try:
        adapters.init(network)
        for name in dict(network.named_parameters()).keys() - had.keys():
            if name.endswith(".bias"):  # it gives a random one to some layers that had none
                network.get_submodule(name.removesuffix(".bias")).bias = None
        if before is not None and not torch.allclose(network.eval()(tokens)[0], before, atol=1e-3):
            raise ValueError("it changes the model's predictions")
    except (ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise PedbError(
            f"The adapters library does not support {type(network).__name__}. Choose lora or full."
        ) from error
    pretrained = {id(parameter) for parameter in network.parameters()}
    log = logging.getLogger("adapters.model_mixin")
    log.disabled = True  # while activating an adapter, the library warns that none is active
    try:
        network.add_adapter(NAME, config=getattr(adapters, config)(**options), set_active=True)
    except ValueError as error:
        raise PedbError(
            f"The adapters library lacks this method for {type(network).__name__}. Choose another."
        ) from error
    finally:
        log.disabled = False
    # Not `train_adapter`, which leaves part of BERT's head trainable.
    for parameter in network.parameters():
        parameter.requires_grad_(id(parameter) not in pretrained)
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


def save_adapter(model: Any, folder: Path) -> None:
    model.network.save_adapter(str(folder), NAME, with_head=False, use_safetensors=True)
