"""The one place that uses the `adapters` library. It pins transformers, and only the paper's methods need it."""

import logging
from pathlib import Path
from typing import Any

from pedb_lib.errors import PedbError, idle_weights
from pedb_lib.models.source import ModelSource

NAME = "debias"

# While activating an adapter, the library warns that none is active.
logging.getLogger("adapters.model_mixin").addFilter(lambda record: "none are activated" not in record.getMessage())


def _prepare(network: Any) -> None:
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


def attach(network: Any, config: str, **options: Any) -> list[Any]:
    """Add and activate the method of that configuration class, and return its parameters, the only trainable ones."""
    import adapters

    _prepare(network)
    pretrained = {id(parameter) for parameter in network.parameters()}
    try:
        network.add_adapter(NAME, config=getattr(adapters, config)(**options), set_active=True)
    except ValueError as error:
        raise PedbError(
            f"The adapters library lacks this method for {type(network).__name__}. Choose another."
        ) from error
    # Not `train_adapter`, which leaves part of BERT's head trainable.
    for parameter in network.parameters():
        parameter.requires_grad_(id(parameter) not in pretrained)
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


def with_folder(model: Any, folder: Path) -> Any:
    """The model with an adapter that the library saved, and with the head that was saved beside it."""
    from pedb_lib.models.language_model import LanguageModel

    network, before = model.network, model.probe()
    _prepare(network)
    head = ModelSource(str(folder), None).json("head_config.json").get("model_class")
    if head and head != type(network).__name__:
        raise PedbError(f"{folder} has a head for a {head}. To score the adapter without it, remove head_config.json.")
    options = {"with_head": bool(head), "use_safetensors": any(folder.glob("*.safetensors"))}
    report: dict[str, list[str]] = {}
    try:
        network.load_adapter(str(folder), set_active=True, loading_info=report, **options)
    except (RuntimeError, ValueError, KeyError, OSError) as error:
        raise PedbError(f"The weights in {folder} do not fit this model: {str(error).splitlines()[0]}") from None
    if any(report.values()):
        raise PedbError(f"The weights in {folder} do not fit this model: they are for other layers.")
    tuned = LanguageModel(network.to(before.device).requires_grad_(False), model.tokenizer, model.kind)
    if tuned.probe().allclose(before, atol=2e-4, rtol=0):
        raise idle_weights(folder)
    return tuned


def save_adapter(model: Any, folder: Path) -> None:
    model.network.save_adapter(str(folder), NAME, with_head=False, use_safetensors=True)
