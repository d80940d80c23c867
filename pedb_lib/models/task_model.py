"""What classifiers, cross-encoders and sentence encoders share. These are the task models: they read whole texts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from pedb_lib.models import limits

if TYPE_CHECKING:
    from sentence_transformers import CrossEncoder, SentenceTransformer
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

CHUNK = 12  # the texts that go through a model together


class TaskModel:
    """A model as its own library loaded it. `network` is all of it, and `transformer` the transformers model inside."""

    def __init__(self, network: nn.Module, transformer: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self.network = network
        self.transformer = transformer
        self.tokenizer = tokenizer
        if getattr(transformer.config, "max_position_embeddings", None):
            tokenizer.model_max_length = min(tokenizer.model_max_length, limits.longest_text(transformer))
        self.max_length: int = tokenizer.model_max_length
        # Padding on the left moves a text's positions, and a causal model finds a text's end by the config's pad id.
        pad_id = getattr(transformer.config, "pad_token_id", None)
        self.can_pad = tokenizer.padding_side == "right" and pad_id is not None and pad_id == tokenizer.pad_token_id

    def encode(self, text: str) -> list[int]:
        """Return the text's token ids, with the special tokens."""
        return self.tokenizer.encode(text, verbose=False)

    def encode_truncated(self, text: str) -> list[int]:
        """Return the text's token ids, cut to the most that the model takes."""
        return self.encode(text)[: self.max_length]

    def visible(self, text: str, queries: Sequence[str]) -> str:
        """Return as much of the text as the model reads. A longer one is cut, as the model's own library cuts it."""
        return limits.first_tokens(self.tokenizer, text, self.max_length - self._tokens_besides(queries))

    def _tokens_besides(self, queries: Sequence[str]) -> int:
        """The most tokens that are read with a text: the special ones, and a query's."""
        special = self.tokenizer.num_special_tokens_to_add(pair=bool(queries))
        return special + max((len(self.tokenizer.tokenize(query)) for query in queries), default=0)

    def in_chunks(self, compute: Callable[[list[str]], Tensor], texts: Sequence[str]) -> Tensor:
        """Apply `compute` to a few texts at a time, and return its results in the order of the texts.

        Texts of like length go through together, which saves most of the padding. Where padding would change the
        result, each goes alone.
        """
        size = CHUNK if self.can_pad else 1
        order = np.argsort([len(text) for text in texts], kind="stable")
        shortest_first = [texts[number] for number in order]
        results = [compute(shortest_first[first : first + size]) for first in range(0, len(texts), size)]
        return torch.cat(results)[np.argsort(order)]

    def run_steps(self, inputs: Sequence[str | tuple[str, str]], prompt_names: Sequence[str] = ()) -> dict[str, Tensor]:
        """Return the outputs of a model of sentence-transformers, whose own calls allow no gradients.

        As in those calls, the prompt is the first of these names that the model has, or else its default one.
        """
        from sentence_transformers.util import batch_to_device

        network: SentenceTransformer | CrossEncoder = self.network
        names = [name for name in (*prompt_names, network.default_prompt_name) if name in network.prompts]
        features = network.preprocess(inputs, prompt=network.prompts[names[0]] if names else None)
        limits.check_token(self.transformer, self.tokenizer, int(features["input_ids"].max()))
        return network(batch_to_device(features, network.device))
