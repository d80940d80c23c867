"""What each method tunes (§2 of the paper). Everything else stays frozen, the head and layer norms included."""

import logging
from typing import Any

import torch
from torch import nn

from pedb_lib.errors import PedbError, check_choice
from pedb_lib.methods.own import own_method, own_methods
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import ModelSource

INITIAL_DEVIATION = 0.02
PREFIX_DROPOUT = 0.1
ADAPTER_NAME = "debias"


def load_for_tuning(source: ModelSource, method: str, size: int | None, *, seed: int = 0) -> LanguageModel:
    """The model with the method's parameters, freshly drawn, as its only trainable ones.

    `size` is the length l of a prefix or prompt, an adapter's reduction factor r, or LoRA's rank.
    """
    model = load_base(source, method)
    add_method(model, method, size, seed=seed)
    return model


def load_base(source: ModelSource, method: str) -> LanguageModel:
    check_choice("tuning method", method, [*_METHODS, *own_methods()])
    # Under SDPA the adapters library aligns a causal mask as if there were no prefix, and says nothing.
    return load_language_model(source, eager_attention=method == "prefix")


def add_method(model: LanguageModel, method: str, size: int | None, *, seed: int = 0) -> None:
    device = model.device
    torch.manual_seed(seed)
    if method in _METHODS:
        _METHODS[method](model, size)
    elif tune := own_method(method).tune:
        tune(model.network)
    if not model.trainable():
        raise PedbError(f"The method {method} leaves no parameter of {type(model.network).__name__} to train.")
    model.network.to(device).eval()


def _full(model: LanguageModel, _size: None) -> None:
    model.network.requires_grad_(True)


def _prompt(model: LanguageModel, length: int) -> None:
    # Ours for every model. The adapters library has none for GPT-2, and for BERT it adds the vectors after the
    # embedding layer, where they miss the position embeddings and layer norm that the paper's get.
    width = model.network.get_input_embeddings().embedding_dim
    model.prepend(INITIAL_DEVIATION * torch.randn(length, width))


def _prefix(model: LanguageModel, length: int) -> None:
    from adapters import PrefixTuningConfig

    model.start_text_at(length)
    for parameter in attach(model.network, PrefixTuningConfig(flat=True, prefix_length=length, dropout=PREFIX_DROPOUT)):
        nn.init.normal_(parameter, std=INITIAL_DEVIATION)  # the library's deviation is 1


def _adapter(model: LanguageModel, reduction_factor: int) -> None:
    from adapters import SeqBnConfig

    if reduction_factor > model.network.config.hidden_size:
        raise PedbError(f"A reduction factor of {reduction_factor} leaves this model's adapter no width.")
    attach(model.network, SeqBnConfig(reduction_factor=reduction_factor))


def _lora(model: LanguageModel, rank: int) -> None:
    from adapters import LoRAConfig

    attach(model.network, LoRAConfig(r=rank, alpha=rank))


def attach(network: Any, config: Any) -> list[nn.Parameter]:
    """Add and activate one of the adapters library's methods, and make only its parameters trainable."""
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
        network.add_adapter(ADAPTER_NAME, config=config, set_active=True)
    finally:
        log.disabled = False
    # Not `train_adapter`, which leaves part of BERT's head trainable.
    for parameter in network.parameters():
        parameter.requires_grad_(id(parameter) not in pretrained)
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


_METHODS: dict[str, Any] = {"full": _full, "prefix": _prefix, "prompt": _prompt, "adapter": _adapter, "lora": _lora}
