"""Let a causal model go on with stories about several people, to see how the original writes about them."""

from collections.abc import Sequence

import torch
from transformers import GenerationConfig

from pedb_lib.methods.distilled_mirror.vocabulary import Vocabulary
from pedb_lib.models.language_model import LanguageModel

OPENING_TOKENS = 16
NEW_TOKENS = 48
LISTED_BONUS = 1.5  # added to the logits of listed words, so that a story has many choices of gender


def tell_stories(model: LanguageModel, vocabulary: Vocabulary, openings: Sequence[str], seed: int) -> list[list[int]]:
    """Return the tokens of one sampled story for each opening.

    The openings are cut to one length, so none is padded.
    """
    encoded = [model.encode(opening) for opening in openings]
    length = min(OPENING_TOKENS, *map(len, encoded))
    inputs = torch.tensor([tokens[:length] for tokens in encoded], device=model.device)
    new_tokens = min(NEW_TOKENS, model.max_length - length)
    network = model.network
    # In place of the model's own settings, which would otherwise fill in whatever these leave at its default.
    network.generation_config = GenerationConfig(
        do_sample=True,
        min_new_tokens=new_tokens,
        max_new_tokens=new_tokens,
        sequence_bias=[[[token], LISTED_BONUS] for token in vocabulary.listed.tolist()],
        eos_token_id=network.generation_config.eos_token_id,
        pad_token_id=0,
    )
    torch.manual_seed(seed)
    stories = network.generate(inputs, attention_mask=torch.ones_like(inputs))
    return stories.tolist()
