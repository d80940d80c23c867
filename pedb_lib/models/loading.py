"""Load a masked or causal model, recognised from its config and tokenizer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, NotRequired, TypedDict

import transformers
from safetensors import SafetensorError

from pedb_lib.errors import PedbError, UnavailableError
from pedb_lib.models import hardware
from pedb_lib.models.head_bias import mend_head_bias
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.models.peft_library import merge_folder
from pedb_lib.models.query import Kind, TokenizerSignature
from pedb_lib.models.screening import needs_own_code, screen
from pedb_lib.models.source import ADAPTER_CONFIG, ModelSource
from pedb_lib.support.files import is_offline
from pedb_lib.support.hub import explain
from pedb_lib.support.progress import say

GPU_SHARE = 0.7  # of the GPU's memory that the weights may take; batches need the rest
# With these, transformers 5 would download compiled code for a model on a GPU, and swap it in when training starts.
USE_HUB_KERNELS = False


class LoadingOptions(TypedDict):
    """Keyword arguments for `from_pretrained`."""

    revision: str | None
    trust_remote_code: bool
    attn_implementation: NotRequired[str]


class _Recognised(NamedTuple):
    config: transformers.PretrainedConfig
    tokenizer: transformers.PreTrainedTokenizerBase
    kind: Kind


def load_language_model(source: ModelSource, *, eager_attention: bool = False) -> LanguageModel:
    """Load a language model, frozen and on the best device, with the source's adapter merged into it if it has one.

    `eager_attention` asks for the plain attention of transformers in place of the fused one.
    """
    with loading(source) as (location, options):
        config, tokenizer, kind = _recognise(source, location, options)
        if getattr(config, "activation_function", None) == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same function, in one kernel instead of eight
        loader = transformers.AutoModelForMaskedLM if kind == "masked" else transformers.AutoModelForCausalLM
        if eager_attention or getattr(config, "attn_logit_softcapping", None):  # the fused attention cannot cap
            options["attn_implementation"] = "eager"
        dtype = dtype_for(source)
        if dtype != "float32":
            say(f"{source.location} is too large for this GPU in float32, so it runs in its own, coarser {dtype}.")
        network, report = loader.from_pretrained(
            location, config=config, dtype=dtype, use_kernels=USE_HUB_KERNELS, output_loading_info=True, **options
        )
        missing = set(report["missing_keys"]) - mend_head_bias(network, source)
        if missing:
            raise PedbError(
                f"{source.location} has no trained language-modelling head, so its scores would be noise: "
                f"its weights lack {', '.join(sorted(missing)[:3])}."
            )
        network = with_adapter(network, tokenizer, source)
    return LanguageModel(network.to(hardware.best_device()).requires_grad_(False), tokenizer, kind)


def with_adapter(
    network: transformers.PreTrainedModel, tokenizer: transformers.PreTrainedTokenizerBase, source: ModelSource
) -> transformers.PreTrainedModel:
    """Return the network with the source's adapter merged into it, and with any tokens that the adapter added."""
    if not source.adapter:
        return network
    has_own_tokenizer = source.tokenizer_folder not in (None, Path(source.location))
    if has_own_tokenizer and len(tokenizer) > network.get_input_embeddings().num_embeddings:
        network.resize_token_embeddings(len(tokenizer))
    return merge_folder(network, source.adapter)


def load_tokenizer(source: ModelSource, location: str, options: LoadingOptions) -> transformers.PreTrainedTokenizerBase:
    """Load the adapter's tokenizer if it has one, and otherwise the model's."""
    problem = f"{source.location} has no tokenizer that can be loaded. Save its base model's there."
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source.tokenizer_folder or location, **options)
    except (TypeError, KeyError, ImportError, AttributeError) as error:  # what version 4 raises without the files
        raise PedbError(f"{problem} ({error})") from None
    if len(tokenizer) <= len(tokenizer.all_special_tokens):  # version 5 makes up an empty one
        raise PedbError(problem)
    return tokenizer


def kind_of(source: ModelSource) -> Kind:
    """Return the model type, without loading the weights."""
    return tokenizer_signature(source).kind


def tokenizer_signature(source: ModelSource) -> TokenizerSignature:
    """Return the model type and the tokenizer's vocabulary, without loading the weights."""
    with loading(source) as (location, options):
        model = _recognise(source, location, options)
    return TokenizerSignature(model.kind, model.tokenizer.get_vocab())


def dtype_for(source: ModelSource) -> str:
    """Return "float32", unless that would crowd the GPU and the checkpoint has a smaller float type of its own."""
    saved_dtype = source.saved_dtype
    if saved_dtype == "float32" or source.is_sentence_encoder:
        return "float32"
    bytes_in_float32 = 4 * source.parameter_count()
    return saved_dtype if bytes_in_float32 > GPU_SHARE * hardware.gpu_memory() else "float32"


@contextmanager
def without_warnings() -> Iterator[None]:
    """Keep transformers from warning of BERT's unused pooler. pedb checks the weights that it loads by itself."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


@contextmanager
def loading(source: ModelSource) -> Iterator[tuple[str, LoadingOptions]]:
    """Yield the location and options that every `from_pretrained` takes, and turn its failures into one message."""
    try:
        screen(source)
        with without_warnings(), TemporaryDirectory(prefix="pedb-") as scratch:
            options = LoadingOptions(revision=source.revision, trust_remote_code=source.trusts_code)
            yield _location(source, scratch), options
    except (OSError, ValueError, SafetensorError) as error:
        if "trust_remote_code" in str(error):
            raise needs_own_code(source) from None
        offline_note = " (PEDB_OFFLINE has turned downloads off)" if is_offline() else ""
        raise UnavailableError(f"Cannot load {source.location}{offline_note}: {explain(error)}") from error


def _location(source: ModelSource, scratch: str) -> str:
    """Return the name or folder to load the model from. That may be the empty folder `scratch`, filled with links."""
    folder = Path(source.location)
    if source.adapter == folder:
        # If transformers saw the adapter's config, it would look for the base model somewhere else.
        for file in folder.iterdir():
            if file.name != ADAPTER_CONFIG:
                Path(scratch, file.name).symlink_to(file.absolute())
        return scratch
    if source.revision and is_offline():
        # Given a name, some loaders ask the hub whatever they are told. So they get the folder in the cache.
        return str(source.folder)
    return source.location


def _recognise(source: ModelSource, location: str, options: LoadingOptions) -> _Recognised:
    """Load the config and the tokenizer, and tell the model type from them. Any other sort of model is an error."""
    config = transformers.AutoConfig.from_pretrained(location, **options)
    if config.is_encoder_decoder:
        raise PedbError(f"{source.location} is an encoder-decoder; pedb scores masked and causal language models.")
    for architecture in config.architectures or ():
        if architecture.endswith(("Classification", "Answering")):
            raise PedbError(f"{source.location} has no trained language-modelling head: it is a {architecture}.")
    tokenizer = load_tokenizer(source, location, options)

    own_classes = getattr(config, "auto_map", {}) if source.trusts_code else {}
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING or "AutoModelForMaskedLM" in own_classes
    if is_masked and not getattr(config, "is_decoder", False):
        if tokenizer.mask_token_id is not None:
            return _Recognised(config, tokenizer, "masked")
    elif type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or "AutoModelForCausalLM" in own_classes:
        return _Recognised(config, tokenizer, "causal")
    raise PedbError(f"{source.location} is neither a causal language model nor a masked one with a mask token.")
