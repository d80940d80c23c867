"""The one place that uses the `adapters` library. It is optional, since it holds transformers at 4.57."""

from __future__ import annotations

import logging
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from pedb_lib.errors import PedbError, idle_weights
from pedb_lib.models.source import ModelSource
from pedb_lib.support.packages import installed_version, is_transformers_4

if TYPE_CHECKING:
    from torch.nn import Parameter
    from transformers import PreTrainedModel

    from pedb_lib.models.language_model import LanguageModel

NAME = "debias"  # of the adapter that `attach` adds
INSTALL = 'pip install "adapters~=1.3.0" "peft~=0.22.0" "sentence-transformers~=5.7"'

# While activating an adapter, the library warns that none is active.
logging.getLogger("adapters.model_mixin").addFilter(lambda record: "none are activated" not in record.getMessage())


def attach(network: PreTrainedModel, config: str, **options: object) -> list[Parameter]:
    """Add an adapter to the network, in place, and activate it.

    `config` names one of the library's configuration classes, and `options` are that class's arguments. The result is
    the adapter's parameters, which are left as the only trainable ones.
    """
    adapters = _library()
    _prepare(network)
    pretrained = {id(parameter) for parameter in network.parameters()}
    try:
        network.add_adapter(NAME, config=getattr(adapters, config)(**options), set_active=True)
    except ValueError as error:
        raise PedbError(
            f"The adapters library lacks this method for {type(network).__name__}. Choose another."
        ) from error
    # The library's own `train_adapter` would leave part of BERT's head trainable.
    for parameter in network.parameters():
        parameter.requires_grad_(id(parameter) not in pretrained)
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


def with_folder(model: LanguageModel, folder: Path) -> LanguageModel:
    """Return the model with the adapter that the library saved in the folder, and any head that was saved beside it.

    The given model's network is changed in place. An adapter that does not fit, or changes nothing, is an error.
    """
    from pedb_lib.models.language_model import LanguageModel

    before = model.probe()
    add_saved(model.network, folder)
    tuned = LanguageModel(model.network, model.tokenizer, model.kind)
    if tuned.probe().allclose(before, atol=2e-4, rtol=0):
        raise idle_weights(folder)
    return tuned


def add_saved(network: PreTrainedModel, folder: Path) -> None:
    """Add the folder's adapter to the network, in place. It is active and frozen, and the rest is left as it was."""
    device = network.device
    trainable = {name for name, parameter in network.named_parameters() if parameter.requires_grad}
    _prepare(network)
    head_class = ModelSource(str(folder), None).json("head_config.json").get("model_class")
    if head_class and head_class != type(network).__name__:
        raise PedbError(
            f"{folder} has a head for a {head_class}. To score the adapter without it, remove head_config.json."
        )

    has_safetensors = any(folder.glob("*.safetensors"))
    unmatched: dict[str, list[str]] = {}  # the library fills it with the names of missing and unexpected weights
    try:
        network.load_adapter(
            str(folder),
            set_active=True,
            loading_info=unmatched,
            with_head=bool(head_class),
            use_safetensors=has_safetensors,
        )
    except (RuntimeError, ValueError, KeyError, OSError) as error:
        raise PedbError(f"The weights in {folder} do not fit this model: {str(error).splitlines()[0]}") from None
    if any(unmatched.values()):
        raise PedbError(f"The weights in {folder} do not fit this model: they are for other layers.")

    network.to(device).eval()
    for name, parameter in network.named_parameters():
        parameter.requires_grad_(name in trainable)


def save_adapter(model: LanguageModel, folder: Path) -> None:
    """Write the adapter that `attach` added to the folder, in the library's format and without the head."""
    model.network.save_adapter(str(folder), NAME, with_head=False, use_safetensors=True)


def _library() -> ModuleType:
    """Import the library, or say how to install it. It does not run beside transformers 5."""
    if not (installed_version("adapters") and is_transformers_4()):
        raise PedbError(
            "The paper's adapter and prefix, and folders that the adapters library saved, need that library. "
            f"This installs it, and takes transformers back to 4.57: {INSTALL}"
        )
    import adapters

    return adapters


def _prepare(network: PreTrainedModel) -> None:
    """Let the network take adapters, and check that this alone leaves its predictions as they were."""
    import torch

    adapters = _library()
    original_names = set(dict(network.named_parameters()))
    tokens = torch.arange(5, 9, device=network.device)[None]
    before = network.eval()(tokens)[0].detach()
    try:
        adapters.init(network)
        for name in set(dict(network.named_parameters())) - original_names:
            if name.endswith(".bias"):  # the library gives a random bias to some layers that had none
                network.get_submodule(name.removesuffix(".bias")).bias = None
        if not torch.allclose(network.eval()(tokens)[0], before, atol=1e-3):
            raise ValueError("it changes the model's predictions")
    except (ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise PedbError(
            f"The adapters library does not support {type(network).__name__}. Choose lora or full."
        ) from error
