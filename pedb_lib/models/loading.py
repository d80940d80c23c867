"""Load a masked or causal model, recognised from its config and tokenizer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import transformers
from safetensors import SafetensorError

from pedb_lib.errors import PedbError, UnavailableError
from pedb_lib.models.hardware import best_device, gpu_memory
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.models.peft_library import merge_folder
from pedb_lib.models.query import Kind
from pedb_lib.models.source import ADAPTER_CONFIG, ModelSource
from pedb_lib.support.files import is_offline
from pedb_lib.support.hub import explain
from pedb_lib.support.progress import say

GPU_SHARE = 0.7  # that the weights may take; batches need the rest


@contextmanager
def loading(source: ModelSource) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the location and options that every `from_pretrained` takes, and turn its failures into one message."""
    _check_readable(source)
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it warns about BERT's unused pooler; missing weights are checked here
    try:
        with TemporaryDirectory(prefix="pedb-") as scratch:
            location = source.location
            if source.adapter == Path(location):  # or transformers would look for the base model somewhere else
                for file in (file for file in Path(location).iterdir() if file.name != ADAPTER_CONFIG):
                    Path(scratch, file.name).symlink_to(file.absolute())
                location = scratch
            elif source.revision and is_offline():  # by its name, some loaders ask the hub whatever they are told
                location = str(source.file("config.json").parent)
            yield location, {"revision": source.revision, "trust_remote_code": source.trusts_code}
    except (OSError, ValueError, SafetensorError) as error:
        if "trust_remote_code" in str(error):
            raise PedbError(
                f"{source.location} needs code of its own. If you trust it, add --trust-remote-code."
            ) from None
        switch = " (PEDB_OFFLINE has turned downloads off)" if is_offline() else ""
        raise UnavailableError(f"Cannot load {source.location}{switch}: {explain(error)}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def _check_readable(source: ModelSource) -> None:
    config = source.json("config.json")
    if config.get("quantization_config"):
        raise PedbError(f"{source.location} is quantised, and pedb needs the model's unquantised weights.")
    has_new_rotary = any("rope_parameters" in each for each in (config, config.get("text_config") or {}))
    if has_new_rotary or source.json("tokenizer_config.json").get("tokenizer_class") == "TokenizersBackend":
        raise PedbError(
            f"{source.location} was saved by transformers 5, in a form that pedb's transformers 4 would misread. "
            "Put the config.json and tokenizer files of a version saved by transformers 4 beside its weights."
        )


def kind_of(source: ModelSource) -> Kind:
    """From the config and tokenizer alone, without the weights."""
    return reader_of(source)[0]


def reader_of(source: ModelSource) -> tuple[Kind, dict[str, int]]:
    with loading(source) as (location, options):
        _, tokenizer, kind = _recognise(source, location, options)
    return kind, tokenizer.get_vocab()


def dtype_for(source: ModelSource) -> str:
    """float32, unless that would crowd the GPU and the checkpoint has a smaller type of its own."""
    saved = source.json("config.json")
    own = saved.get("dtype") or saved.get("torch_dtype")
    if own not in ("bfloat16", "float16") or source.is_sentence_encoder:
        return "float32"
    return own if 4 * source.shape().parameters > GPU_SHARE * gpu_memory() else "float32"


def load_language_model(source: ModelSource, *, eager_attention: bool = False) -> LanguageModel:
    with loading(source) as (location, options):
        config, tokenizer, kind = _recognise(source, location, options)
        if getattr(config, "activation_function", None) == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same function, in one kernel instead of eight
        loader = transformers.AutoModelForMaskedLM if kind == "masked" else transformers.AutoModelForCausalLM
        if eager_attention or getattr(config, "attn_logit_softcapping", None):  # the fused attention cannot cap
            options["attn_implementation"] = "eager"
        if (dtype := dtype_for(source)) != "float32":
            say(f"{source.location} is too large for this GPU in float32, so it runs in its own, coarser {dtype}.")
        network, report = loader.from_pretrained(
            location, config=config, dtype=dtype, output_loading_info=True, **options
        )
        network = merge_folder(network, source.adapter) if source.adapter else network
    if report["missing_keys"]:
        raise PedbError(
            f"{source.location} has no trained language-modelling head, so its scores would be noise: "
            f"its weights lack {', '.join(report['missing_keys'][:3])}."
        )
    return LanguageModel(network.to(best_device()).requires_grad_(False), tokenizer, kind)


def _recognise(source: ModelSource, location: str, options: dict[str, Any]) -> tuple[Any, Any, Kind]:
    config = transformers.AutoConfig.from_pretrained(location, **options)
    if config.is_encoder_decoder:
        raise PedbError(f"{source.location} is an encoder-decoder; pedb scores masked and causal language models.")
    for task in (name for name in config.architectures or () if name.endswith(("Classification", "Answering"))):
        raise PedbError(f"{source.location} has no trained language-modelling head: it is a {task}.")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(location, **options)
    except (TypeError, KeyError, ImportError, AttributeError) as error:  # what it raises when the files are absent
        raise PedbError(
            f"{source.location} has no tokenizer that can be loaded. Save its base model's there. ({error})"
        ) from None
    own = getattr(config, "auto_map", {}) if source.trusts_code else {}
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING or "AutoModelForMaskedLM" in own
    if is_masked and not config.is_decoder:
        if tokenizer.mask_token_id is not None:
            return config, tokenizer, "masked"
    elif type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or "AutoModelForCausalLM" in own:
        return config, tokenizer, "causal"
    raise PedbError(f"{source.location} is neither a causal language model nor a masked one with a mask token.")
