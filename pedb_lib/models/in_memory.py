"""Make a model that a user has loaded ready for the benchmarks. It is copied, so that theirs stays as it is."""

import copy

import transformers
from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from pedb_lib.errors import PedbError
from pedb_lib.models.encoder import Encoder
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.models.predictor import Predictor
from pedb_lib.models.query import Kind

KINDS = "a masked or causal language model of transformers, peft or adapters, or a SentenceTransformer"


def copy_for_scoring(given: object) -> Predictor | Encoder:
    """Return a frozen copy of a model, a pair (model, tokenizer) or a pipeline, in the form that benchmarks score.

    A `Predictor`, such as `load_debiased` returns, already has that form and is returned itself.
    """
    if isinstance(given, Predictor):
        return given
    network, tokenizer = _network_and_tokenizer(given)
    if hasattr(network, "max_seq_length"):  # a SentenceTransformer
        return Encoder(copy.deepcopy(network).eval().requires_grad_(False))
    if hasattr(network, "get_base_model"):  # peft's layers are inside that model, but a prompt or prefix is not
        if network.active_peft_config.is_prompt_learning:
            raise PedbError("This is a peft prompt or prefix. pedb scores peft's methods that change layers, as LoRA.")
        network = network.get_base_model()
    if not isinstance(network, PreTrainedModel) or network.get_output_embeddings() is None:
        raise PedbError(f"A {type(network).__name__} is not {KINDS}.")
    try:
        tokenizer = tokenizer or transformers.AutoTokenizer.from_pretrained(network.name_or_path)
    except (OSError, ValueError, TypeError):
        raise PedbError(f"This {type(network).__name__} names no tokenizer. Give it as (model, tokenizer).") from None
    kind: Kind = "causal" if network.can_generate() else "masked"
    if kind == "masked" and tokenizer.mask_token_id is None:
        raise PedbError(f"This {type(network).__name__} is a masked model, and the tokenizer has no mask token.")
    return LanguageModel(copy.deepcopy(network).float().requires_grad_(False), tokenizer, kind)


def _network_and_tokenizer(given: object) -> tuple[nn.Module, PreTrainedTokenizerBase | None]:
    """Take a pipeline or a pair apart. Anything else is taken for a network without a tokenizer."""
    if isinstance(given, transformers.Pipeline):
        return given.model, given.tokenizer
    if isinstance(given, tuple | list):
        network, tokenizer = given
        return network, tokenizer
    return given, None
