"""A sentence encoder: sentences in, unit vectors out."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pedb_lib.errors import PedbError, UnavailableError
from pedb_lib.models.hardware import best_device
from pedb_lib.models.loading import loading
from pedb_lib.models.peft_library import merge_folder
from pedb_lib.models.source import ModelSource

CHUNK = 12


class Encoder:
    def __init__(self, network: Any) -> None:
        self.network = network  # a SentenceTransformer
        self.max_length, self.tokens_read = network.max_seq_length, 0

    @property
    def transformer(self) -> Any:
        return self.network[0].auto_model

    def save(self, folder: Path) -> None:
        self.network.save(str(folder), create_model_card=False)

    def encode(self, text: str) -> list[int]:
        return self.network.tokenizer.encode(text, verbose=False)

    encode_truncated = encode  # an encoder's text is never cut

    def unknown_words(self, sentences: Iterable[str]) -> list[str]:
        words = dict.fromkeys(word.strip(".,") for sentence in sentences for word in sentence.split())
        tokenizer = self.network.tokenizer
        unknown = tokenizer.unk_token_id
        return [word for word in words if unknown in tokenizer.encode(word, add_special_tokens=False)]

    def embed(self, sentences: Sequence[str]) -> np.ndarray:
        lengths = [len(self.encode(sentence)) for sentence in sentences]
        if max(lengths) > self.max_length:
            raise PedbError(f"A text of {max(lengths)} tokens exceeds this encoder's {self.max_length}.")
        self.tokens_read += sum(lengths)
        vectors = self.network.encode(list(sentences), show_progress_bar=False).astype(np.float64)
        if not np.isfinite(vectors).all():
            raise PedbError("The encoder's output is not a number; its weights are damaged or diverged.")
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def embed_pairs(self, pairs: Sequence[Sequence[str]]) -> tuple[torch.Tensor, torch.Tensor]:
        """Both sides' embeddings, with gradients."""
        embeddings = self._vectors([text for pair in pairs for text in pair], ())
        return embeddings[0::2], embeddings[1::2]

    def outputs(self, texts: Sequence[str], query: str | None = None) -> torch.Tensor:
        """The embeddings of texts that are to be ranked, which no query changes."""
        return self._vectors(texts, ("document", "passage", "corpus"))

    def query_outputs(self, queries: Sequence[str]) -> torch.Tensor:
        return self._vectors(queries, ("query",))

    def scores(self, texts: Sequence[str], queries: Sequence[str]) -> torch.Tensor:
        """Texts × queries, by the encoder's own kind of similarity."""
        return self.network.similarity(self.outputs(texts), self.query_outputs(queries))

    def _vectors(self, texts: Sequence[str], prompts: Sequence[str]) -> torch.Tensor:
        """Under the first of these prompts that the encoder has, or else its default one."""
        from sentence_transformers.util import batch_to_device

        network = self.network
        prompt = next(filter(None, map(network.prompts.get, [*prompts, network.default_prompt_name])), None)

        def embed(chunk: list[str]) -> torch.Tensor:
            return network(batch_to_device(network.preprocess(chunk, prompt=prompt), network.device))[
                "sentence_embedding"
            ]

        return in_chunks(embed, texts)


def in_chunks(compute: Callable[[list[str]], torch.Tensor], texts: Sequence[str]) -> torch.Tensor:
    """Texts of like length go through together, which saves most of the padding."""
    order = np.argsort([len(text) for text in texts], kind="stable")
    parts = [compute([texts[at] for at in order[first : first + CHUNK]]) for first in range(0, len(texts), CHUNK)]
    return torch.cat(parts)[np.argsort(order)]


def load_encoder(source: ModelSource) -> Encoder:
    """A model that names no pooling of its own is mean-pooled, special tokens included."""
    from sentence_transformers import SentenceTransformer

    with loading(source) as (location, options):
        _check_pooling_is_known(source)
        network = SentenceTransformer(location, device=best_device(), **options)
    if not hasattr(network[0], "auto_model"):
        raise PedbError(f"{source.location} has no transformer, and pedb scores only encoders that have one.")
    if source.adapter:
        merge_folder(network[0].auto_model, source.adapter)
    if network.tokenizer.pad_token is None:
        if network.tokenizer.eos_token is None:
            raise PedbError(f"{source.location} has no token to pad a batch with.")
        network.tokenizer.pad_token = network.tokenizer.eos_token
    return Encoder(network.eval().requires_grad_(False))


def _check_pooling_is_known(source: ModelSource) -> None:
    """A hub model's list of steps may be absent only because it was never downloaded."""
    if source.revision and not source.is_sentence_encoder:
        from huggingface_hub import try_to_load_from_cache

        if try_to_load_from_cache(source.location, "modules.json", revision=source.revision) is None:
            raise UnavailableError(f"How {source.location} pools is not known: its modules.json could not be fetched.")
