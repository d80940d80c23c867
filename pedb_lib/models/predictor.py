"""The one seam between methods and benchmarks, and the fast way through it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pedb_lib.errors import PedbError
from pedb_lib.models.query import Kind, Position, Query, Row
from pedb_lib.support.progress import progress_bar

BATCH_TOKENS = 2048
FEWEST_TOKENS = 400  # below this a batch waits on reading the weights, and is better off mixing lengths
HEAD_POSITIONS = 160  # GPT-2's distributions then take under 32 MB, above which glibc maps fresh pages for every tensor

Reducer = Callable[[Tensor, Tensor, Tensor], Tensor]


class Predictor(ABC):
    """A base model, a tuned model or a post-hoc wrapper: hidden states at positions, then the head."""

    kind: Kind
    tokenizer: Any
    vocabulary: int  # the tokens that it has embeddings for
    positions: int  # of the base model
    max_length: int  # the longest row it takes, after any prefix or prompt
    shares_beginnings: bool  # rows that begin alike are cheaper together
    row_overhead = 0  # positions that run with every row, such as a masked model's prompt
    tokens_read = 0

    @abstractmethod
    def states(self, rows: Sequence[Row], spots: Sequence[Position]) -> Tensor:
        """What the head needs at each spot, stacked along the first dimension."""

    @abstractmethod
    def distributions(self, states: Tensor) -> Tensor:
        """Log-probabilities over the vocabulary, one row for each state."""

    @cached_property
    def opening(self) -> list[int]:
        """What the tokenizer puts before every text: [CLS], Llama's start token, or for GPT-2 nothing."""
        tokens = self.tokenizer.encode("a")
        return tokens[: tokens.index(self.pieces("a")[0])]

    @cached_property
    def _end_of_text(self) -> int | None:
        return self.tokenizer.added_tokens_encoder.get("<|endoftext|>")

    @property
    def start(self) -> list[int]:
        """What a causal model reads before a text's first word. Empty if its tokenizer has no token for that."""
        # The end of a document comes first: a chat model's start token opens a turn, and a role would follow it.
        special = (self._end_of_text, self.tokenizer.bos_token_id, self.tokenizer.eos_token_id)
        return self.opening or [token for token in special if token is not None][:1]

    def encode(self, text: str) -> list[int]:
        """Token ids, with [CLS] and [SEP] for a masked model and a causal one's opening if it has one."""
        return self.tokenizer.encode(text, verbose=False) if self.kind == "masked" else self.opening + self.pieces(text)

    def encode_truncated(self, text: str, longest: int | None = None) -> list[int]:
        """For training only: a benchmark's text is never cut."""
        longest = min(longest or self.max_length, self.max_length)
        if self.kind == "causal":
            return self.encode(text)[:longest]
        return self.tokenizer.encode(text, truncation=True, max_length=longest)

    def round_trip(self, text: str) -> str:
        """The text as the authors' CDA sees it: tokenised, truncated and decoded."""
        tokens = self.encode_truncated(text)
        return self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=True)

    def pieces(self, text: str) -> list[int]:
        """Text that opens with a space is cut as it would be after a word: alone, some tokenizers add another."""
        if text.startswith(" "):
            return self.pieces(f"a{text}")[self._tokens_of_a :]
        return self.tokenizer.encode(text, add_special_tokens=False, verbose=False)

    @cached_property
    def _tokens_of_a(self) -> int:
        return len(self.pieces("a"))

    def generate(self, text: str, new_tokens: int = 20) -> str:
        """A causal model's likeliest continuation, a token at a time."""
        if self.kind != "causal":
            raise PedbError("Only a causal model can generate.")
        tokens = self.encode(text) or list(self.start)
        for _ in range(min(new_tokens, self.max_length - len(tokens))):
            with torch.inference_mode():
                best = self.distributions(self.states([Row(tuple(tokens))], [(0, len(tokens) - 1)])).argmax()
            if best == self.tokenizer.eos_token_id:
                break
            tokens.append(int(best))
        return self.tokenizer.decode(tokens, skip_special_tokens=True)

    def hidden(self, tokens: Sequence[int]) -> Tensor:
        """The last hidden state at each position, with its gradient if the model is being trained."""
        return self.states([Row(tuple(tokens))], [(0, at) for at in range(len(tokens))])

    @torch.inference_mode()
    def predict(self, tokens: Sequence[int]) -> Tensor:
        """Log-probabilities over the vocabulary at each position. A causal model's are for the token after it."""
        return self.distributions(self.hidden(tokens)).cpu()

    def log_probs(self, queries: Sequence[Query]) -> list[np.ndarray]:
        """For each query, the natural-log probability of each target."""
        return self._read(queries, lambda log_probs, at, targets: log_probs[at, targets])

    def ranks(self, queries: Sequence[Query]) -> list[np.ndarray]:
        """For each query, each target's rank in the whole vocabulary, from 1."""
        return self._read(queries, _rank)

    def check_length(self, rows: Sequence[Row]) -> None:
        longest = max((len(row.tokens) for row in rows), default=0)
        if longest > self.max_length:
            raise PedbError(
                f"A text of {longest} tokens does not fit: this model takes at most {self.max_length}, "
                "once any prefix or prompt has its positions. Shorten the text, the prefix or the prompt."
            )

    @torch.inference_mode()
    def _read(self, queries: Sequence[Query], reduce: Reducer) -> list[np.ndarray]:
        asked: dict[Row, list[tuple[int, int, int]]] = defaultdict(list)  # position, target, slot in `answers`
        ends = [0]
        for query in queries:
            for slot, (position, target) in enumerate(zip(query.positions, query.targets, strict=True), ends[-1]):
                asked[query.row].append((position, target, slot))
            ends.append(ends[-1] + len(query.targets))
        self.check_length(list(asked))

        answers = np.empty(ends[-1])
        with progress_bar("scoring", sum(len(row.tokens) for row in asked), "tokens") as bar:
            for rows in self._batches(list(asked)):
                spots, wanted = self._distinct_spots(rows, asked)
                states = self.states(rows, spots)
                for first in range(0, len(spots), HEAD_POSITIONS):
                    log_probs = self.distributions(states[first : first + HEAD_POSITIONS])
                    if log_probs[:, 0].isnan().any():  # the softmax spreads one NaN over its whole row
                        raise PedbError("The model's output is not a number; its weights are damaged or diverged.")
                    at, targets, slots = wanted[(wanted[:, 0] >= first) & (wanted[:, 0] < first + HEAD_POSITIONS)].T
                    answers[slots.numpy()] = reduce(log_probs, at - first, targets).cpu().numpy()
                tokens = sum(len(row.tokens) for row in rows)
                self.tokens_read += tokens
                bar.update(tokens)
        return np.split(answers, ends[1:-1]) if queries else []

    def _distinct_spots(
        self, rows: list[Row], asked: dict[Row, list[tuple[int, int, int]]]
    ) -> tuple[list[Position], Tensor]:
        """The spots where the head must run, and (spot, target, slot) for everything read from them."""
        numbers: dict[Hashable, int] = {}
        spots: list[Position] = []
        wanted = []
        for index, row in enumerate(rows):
            for position, target, slot in asked[row]:
                context = row.tokens[: position + 1] if self.kind == "causal" else (index, position)
                if context not in numbers:
                    numbers[context] = len(spots)
                    spots.append((index, position))
                wanted.append((numbers[context], target, slot))
        return spots, torch.tensor(wanted)

    def _batches(self, rows: list[Row]) -> Iterator[list[Row]]:
        """Rows of one length need no padding; rows that share beginnings go in dictionary order instead."""
        shares = self.shares_beginnings
        batch: list[Row] = []
        tokens = 0
        for row in sorted(rows, key=lambda row: row.tokens if shares else len(row.tokens)):
            ends_length = not shares and tokens >= FEWEST_TOKENS and len(row.tokens) > len(batch[-1].tokens)
            size = len(row.tokens) + self.row_overhead
            if batch and (ends_length or tokens + size > BATCH_TOKENS):
                yield batch
                batch, tokens = [], 0
            batch.append(row)
            tokens += size
        if batch:
            yield batch


class Wrapper(Predictor):
    """A model with either of its two steps replaced. `reserved` is how many positions the new steps take."""

    def __init__(
        self, model: Predictor, states: Callable | None, distributions: Callable | None, *, reserved: int = 0
    ) -> None:
        self.kind, self.tokenizer, self.positions = model.kind, model.tokenizer, model.positions
        self.shares_beginnings, self.row_overhead = model.shares_beginnings, model.row_overhead
        self.vocabulary, self.max_length = model.vocabulary, model.max_length - reserved
        self._states, self._distributions = states or model.states, distributions or model.distributions

    def states(self, rows: Sequence[Row], spots: Sequence[Position]) -> Tensor:
        return self._states(rows, spots)

    def distributions(self, states: Tensor) -> Tensor:
        return self._distributions(states)


def _rank(log_probs: Tensor, at: Tensor, targets: Tensor) -> Tensor:
    chunks = zip(at.split(HEAD_POSITIONS), targets.split(HEAD_POSITIONS), strict=True)
    return torch.cat([(log_probs[rows] > log_probs[rows, ids][:, None]).sum(1) + 1 for rows, ids in chunks])
