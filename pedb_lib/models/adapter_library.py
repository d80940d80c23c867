"""The one place that uses the `adapters` library. It pins transformers, and only the paper's methods need it."""

import logging
from pathlib import Path
from typing import Any

from pedb_lib.errors import PedbError

NAME = "debias"


def attach(network: Any, config: str, **options: Any) -> list[Any]:
    """Add and activate the method of that configuration class, and return its parameters, the only trainable ones."""
    import adapters

    pretrained = {id(parameter) for parameter in network.parameters()}
    try:
        adapters.init(network)
    except ValueError as error:
        raise PedbError(
            f"The adapters library does not support {type(network).__name__}. Choose another method."
        ) from error
    log = logging.getLogger("adapters.model_mixin")
    log.disabled = True  # while activating an adapter, the library warns that none is active
    try:
        network.add_adapter(NAME, config=getattr(adapters, config)(**options), set_active=True)
    finally:
        log.disabled = False
    # Not `train_adapter`, which leaves part of BERT's head trainable.
    for parameter in network.parameters():
        parameter.requires_grad_(id(parameter) not in pretrained)
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


def save_adapter(model: Any, folder: Path) -> None:
    model.network.save_adapter(str(folder), NAME, with_head=False, use_safetensors=True)
