"""A model that a user has loaded, made ready for the benchmarks. It is copied, so that theirs stays as it is."""

import copy
from typing import Any

import transformers

from pedb_lib.errors import PedbError
from pedb_lib.models.encoder import Encoder
from pedb_lib.models.language_model import LanguageModel
from pedb_lib.models.predictor import Predictor

KINDS = "a masked or causal language model of transformers, peft or adapters, or a SentenceTransformer"


def copy_for_scoring(given: Any) -> Predictor | Encoder:
    """From a model, a model and its tokenizer, a pipeline, or what `load_debiased` returns."""
    if isinstance(given, Predictor):
        return given
    if isinstance(given, transformers.Pipeline):
        given = given.model, given.tokenizer
    network, tokenizer = given if isinstance(given, tuple | list) else (given, None)
    if hasattr(network, "max_seq_length"):
        return Encoder(copy.deepcopy(network).eval().requires_grad_(False))
    if hasattr(network, "get_base_model"):  # peft's layers are inside that model, but a prompt or prefix is not
        if network.active_peft_config.is_prompt_learning:
            raise PedbError("This is a peft prompt or prefix. pedb scores peft's methods that change layers, as LoRA.")
        network = network.get_base_model()
    if not isinstance(network, transformers.PreTrainedModel) or network.get_output_embeddings() is None:
        raise PedbError(f"A {type(network).__name__} is not {KINDS}.")
    try:
        tokenizer = tokenizer or transformers.AutoTokenizer.from_pretrained(network.name_or_path)
    except (OSError, ValueError, TypeError):
        raise PedbError(f"This {type(network).__name__} names no tokenizer. Give it as (model, tokenizer).") from None
    if not network.can_generate() and tokenizer.mask_token_id is None:
        raise PedbError(f"This {type(network).__name__} is a masked model, and the tokenizer has no mask token.")
    copied = copy.deepcopy(network).float().requires_grad_(False)
    return LanguageModel(copied, tokenizer, "causal" if network.can_generate() else "masked")
