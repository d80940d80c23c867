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
        yield {"revision": source.revision, "local_files_only": is_offline(), "trust_remote_code": source.trusts_code}
    except (OSError, ValueError, SafetensorError) as error:
        if "trust_remote_code" in str(error):
            raise PedbError(
                f"{source.location} needs code of its own. If you trust it, add --trust-remote-code."
            ) from None
        switch = " (PEDB_OFFLINE has turned downloads off)" if is_offline() else ""
        raise UnavailableError(f"Cannot load {source.location}{switch}: {str(error).splitlines()[0]}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def kind_of(source: ModelSource) -> Kind:
    """From the config and tokenizer alone, without the weights."""
    with loading(source) as options:
        return _recognise(source, options)[2]


def load_language_model(source: ModelSource, *, eager_attention: bool = False) -> LanguageModel:
    with loading(source) as options:
        config, tokenizer, kind = _recognise(source, options)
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


def _recognise(source: ModelSource, options: dict[str, Any]) -> tuple[Any, Any, Kind]:
    config = transformers.AutoConfig.from_pretrained(source.location, **options)
    if config.is_encoder_decoder:
        raise PedbError(f"{source.location} is an encoder-decoder; pedb scores masked and causal language models.")
    for task in (name for name in config.architectures or () if name.endswith(("Classification", "Answering"))):
        raise PedbError(f"{source.location} has no trained language-modelling head: it is a {task}.")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source.location, **options)
    except (TypeError, KeyError, ImportError, AttributeError) as error:  # what it raises when the files are absent
        raise PedbError(f"{source.location} has no tokenizer that can be loaded ({error}).") from None
    own = getattr(config, "auto_map", {}) if source.trusts_code else {}
    if (
        type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING or "AutoModelForMaskedLM" in own
    ) and not config.is_decoder:
        if tokenizer.mask_token_id is not None:
            return config, tokenizer, "masked"
    elif type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or "AutoModelForCausalLM" in own:
        return config, tokenizer, "causal"
    raise PedbError(f"{source.location} is neither a causal language model nor a masked one with a mask token.")
