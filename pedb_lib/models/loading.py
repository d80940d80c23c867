"""Load a masked or causal model, recognised from its config and tokenizer."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from pedb_lib.errors import PedbError, UnavailableError
from pedb_lib.files import is_offline
from pedb_lib.models.hardware import best_device
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.models.query import Kind
from pedb_lib.models.source import ModelSource


@contextmanager
def loading(source: ModelSource) -> Iterator[dict[str, Any]]:
    """Yield the arguments that every `from_pretrained` takes, and turn its failures into one message."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it warns about BERT's unused pooler; missing weights are checked here
    try:
        yield {"revision": source.revision, "local_files_only": is_offline(), "trust_remote_code": False}
    except (OSError, ValueError, SafetensorError) as error:
        switch = " (PEDB_OFFLINE has turned downloads off)" if is_offline() else ""
        raise UnavailableError(f"Cannot load {source.location}{switch}: {str(error).splitlines()[0]}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def load_language_model(source: ModelSource, *, eager_attention: bool = False) -> LanguageModel:
    with loading(source) as options:
        config = transformers.AutoConfig.from_pretrained(source.location, **options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(source.location, **options)
        kind = _kind(source, config, tokenizer)
        if getattr(config, "activation_function", None) == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same function, in one kernel instead of eight
        loader = transformers.AutoModelForMaskedLM if kind == "masked" else transformers.AutoModelForCausalLM
        if eager_attention:
            options["attn_implementation"] = "eager"
        network, report = loader.from_pretrained(
            source.location, config=config, dtype=torch.float32, output_loading_info=True, **options
        )
    if report["missing_keys"]:
        raise PedbError(
            f"{source.location} has no trained language-modelling head, so its scores would be noise: "
            f"its weights lack {', '.join(report['missing_keys'][:3])}."
        )
    return LanguageModel(network.to(best_device()).requires_grad_(False), tokenizer, kind)


def _kind(source: ModelSource, config: Any, tokenizer: Any) -> Kind:
    if config.is_encoder_decoder:
        raise PedbError(f"{source.location} is an encoder-decoder; pedb scores masked and causal language models.")
    can_mask = tokenizer.mask_token_id is not None and type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    if can_mask and not config.is_decoder:
        return "masked"
    is_encoder = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not config.is_decoder
    if is_encoder or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise PedbError(f"{source.location} is neither a causal language model nor a masked one with a mask token.")
    return "causal"
