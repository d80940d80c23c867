"""`Predictor`, the one interface between methods and benchmarks, and the fast way to answer queries through it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pedb_lib.errors import PedbError
from pedb_lib.models.query import Kind, Position, Query, Row
from pedb_lib.support.progress import progress_bar

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

BATCH_TOKENS = 2048  # the most that the body reads at once
FEWEST_TOKENS = 400  # below this a batch waits on reading the weights, and is better off mixing lengths
# The most positions that the head reads at once. GPT-2's distributions then take under 32 MB, above which glibc maps
# fresh pages for every tensor.
HEAD_POSITIONS = 160

Reducer = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Gives a number for each target, from (log-probabilities, each target's distribution among those, the targets)."""


class _Request(NamedTuple):
    """One target of a query."""

    position: int  # the index of a token in the query's row
    target: int
    slot: int  # where its answer goes, among the answers to all queries


class Predictor(ABC):
    """A base model, a tuned model or a post-hoc wrapper, as the benchmarks and the objectives see it.

    It predicts in two steps, which a subclass supplies. `states` gives the hidden states at chosen positions, and
    `distributions` turns states into log-probabilities over the vocabulary.
    """

    kind: Kind  # the model type
    tokenizer: PreTrainedTokenizerBase
    vocabulary: int  # the number of tokens that it has embeddings for
    positions: int  # the longest row that the base model takes
    max_length: int  # the longest row that it takes, after any prefix or prompt
    shares_beginnings: bool  # whether rows that begin alike are cheaper together
    row_overhead = 0  # the positions that run with every row, such as a masked model's prompt

    @abstractmethod
    def states(self, rows: Sequence[Row], positions: Sequence[Position]) -> Tensor:
        """Return what the head needs at each of these positions in the rows, stacked along the first dimension."""

    @abstractmethod
    def distributions(self, states: Tensor) -> Tensor:
        """Return the log-probabilities for each state (states × vocabulary)."""

    @cached_property
    def opening(self) -> list[int]:
        """The tokens that the tokenizer puts before every text: [CLS], Llama's start token, or for GPT-2 none."""
        tokens = self.tokenizer.encode("a")
        return tokens[: tokens.index(self.pieces("a")[0])]

    @property
    def start(self) -> list[int]:
        """The tokens that a causal model reads before a text's first word: none if its tokenizer has none for that."""
        if self.opening:
            return self.opening
        # The end of a document comes first: a chat model's start token opens a turn, and a role would follow it.
        for token in (self._end_of_text, self.tokenizer.bos_token_id, self.tokenizer.eos_token_id):
            if token is not None:
                return [token]
        return []

    @cached_property
    def _end_of_text(self) -> int | None:
        return self.tokenizer.added_tokens_encoder.get("<|endoftext|>")

    def pieces(self, text: str) -> list[int]:
        """Return the text's token ids, without special tokens.

        A text that opens with a space is cut as it would be after a word. Alone, some tokenizers add another space.
        """
        if text.startswith(" "):
            return self.pieces(f"a{text}")[self._tokens_of_a :]
        return self.tokenizer.encode(text, add_special_tokens=False, verbose=False)

    @cached_property
    def _tokens_of_a(self) -> int:
        return len(self.pieces("a"))

    def encode(self, text: str) -> list[int]:
        """Return the text's token ids, with [CLS] and [SEP] for a masked model and after a causal one's `opening`."""
        if self.kind == "masked":
            return self.tokenizer.encode(text, verbose=False)
        return self.opening + self.pieces(text)

    def encode_truncated(self, text: str, longest: int | None = None) -> list[int]:
        """Return what `encode` does, cut to fit the model and to `longest` tokens.

        This is for training only: a benchmark's text is never cut.
        """
        longest = min(longest or self.max_length, self.max_length)
        if self.kind == "causal":
            return self.encode(text)[:longest]
        return self.tokenizer.encode(text, truncation=True, max_length=longest)

    def round_trip(self, text: str) -> str:
        """Return the text as the authors' CDA sees it: tokenised, truncated and decoded."""
        tokens = self.encode_truncated(text)
        return self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=True)

    def generate(self, text: str, new_tokens: int = 20) -> str:
        """Return the text with a causal model's continuation, in which each token is the likeliest next one."""
        if self.kind != "causal":
            raise PedbError("Only a causal model can generate.")
        tokens = self.encode(text) or list(self.start)
        for _ in range(min(new_tokens, self.max_length - len(tokens))):
            with torch.inference_mode():
                last_state = self.states([Row(tuple(tokens))], [(0, len(tokens) - 1)])
                best = self.distributions(last_state).argmax()
            if best == self.tokenizer.eos_token_id:
                break
            tokens.append(int(best))
        return self.tokenizer.decode(tokens, skip_special_tokens=True)

    def hidden(self, tokens: Sequence[int]) -> Tensor:
        """Return the last hidden state at each token, with its gradient if the model is being trained."""
        return self.states([Row(tuple(tokens))], [(0, index) for index in range(len(tokens))])

    @torch.inference_mode()
    def predict(self, tokens: Sequence[int]) -> Tensor:
        """Return the log-probabilities at each token (tokens × vocabulary). A causal model's are for the next token."""
        return self.distributions(self.hidden(tokens)).cpu()

    def log_probs(self, queries: Sequence[Query]) -> list[np.ndarray]:
        """Return, for each query, the natural-log probability of each of its targets."""
        return self._answer(queries, lambda log_probs, numbers, targets: log_probs[numbers, targets])

    def ranks(self, queries: Sequence[Query]) -> list[np.ndarray]:
        """Return, for each query, the rank of each of its targets in the whole vocabulary. The likeliest has rank 1."""
        return self._answer(queries, _rank)

    def check_length(self, rows: Sequence[Row]) -> None:
        """Raise an error if a row is longer than the model takes."""
        longest = max((len(row.tokens) for row in rows), default=0)
        if longest > self.max_length:
            raise PedbError(
                f"A text of {longest} tokens does not fit: this model takes at most {self.max_length}, "
                "once any prefix or prompt has its positions. Shorten the text, the prefix or the prompt."
            )

    @torch.inference_mode()
    def _answer(self, queries: Sequence[Query], reduce: Reducer) -> list[np.ndarray]:
        """Return, for each query, what `reduce` gives for each target. A row that several queries have runs once."""
        requests: dict[Row, list[_Request]] = defaultdict(list)
        slots = 0
        query_ends = []
        for query in queries:
            for position, target in zip(query.positions, query.targets, strict=True):
                requests[query.row].append(_Request(position, target, slots))
                slots += 1
            query_ends.append(slots)
        rows = list(requests)
        self.check_length(rows)

        answers = np.empty(slots)
        with progress_bar("scoring", sum(len(row.tokens) for row in rows), "tokens") as bar:
            for batch in self._batches(rows):
                self._fill_in(answers, batch, requests, reduce)
                tokens = sum(len(row.tokens) for row in batch)
                bar.update(tokens)
        return np.split(answers, query_ends[:-1]) if queries else []

    def _batches(self, rows: list[Row]) -> Iterator[list[Row]]:
        """Yield the rows in batches, by length to save padding, or in dictionary order if they share beginnings."""
        shares = self.shares_beginnings
        batch: list[Row] = []
        tokens = 0
        for row in sorted(rows, key=lambda row: row.tokens if shares else len(row.tokens)):
            size = len(row.tokens) + self.row_overhead
            is_full = tokens + size > BATCH_TOKENS
            starts_new_length = not shares and tokens >= FEWEST_TOKENS and len(row.tokens) > len(batch[-1].tokens)
            if batch and (is_full or starts_new_length):
                yield batch
                batch = []
                tokens = 0
            batch.append(row)
            tokens += size
        if batch:
            yield batch

    def _distinct_positions(
        self, rows: list[Row], requests: dict[Row, list[_Request]]
    ) -> tuple[list[Position], Tensor]:
        """Return the positions at which the head must run, and the readings to take there.

        The readings are requests × 3. Their columns are the number of the position, the target and the answer's slot.
        A causal model's positions count as one if the same tokens come up to them.
        """
        numbers: dict[Hashable, int] = {}
        positions: list[Position] = []
        readings = []
        for row_number, row in enumerate(rows):
            for index, target, slot in requests[row]:
                context = row.tokens[: index + 1] if self.kind == "causal" else (row_number, index)
                if context not in numbers:
                    numbers[context] = len(positions)
                    positions.append((row_number, index))
                readings.append((numbers[context], target, slot))
        return positions, torch.tensor(readings)

    def _fill_in(
        self, answers: np.ndarray, rows: list[Row], requests: dict[Row, list[_Request]], reduce: Reducer
    ) -> None:
        """Answer the requests of one batch of rows. The body runs once, and the head on a few positions at a time."""
        positions, readings = self._distinct_positions(rows, requests)
        states = self.states(rows, positions)
        for first in range(0, len(positions), HEAD_POSITIONS):
            end = first + HEAD_POSITIONS
            log_probs = self.distributions(states[first:end])
            if log_probs[:, 0].isnan().any():  # the softmax spreads one NaN over its whole row
                raise PedbError("The model's output is not a number; its weights are damaged or diverged.")
            is_here = (readings[:, 0] >= first) & (readings[:, 0] < end)
            numbers, targets, slots = readings[is_here].T
            answers[slots.numpy()] = reduce(log_probs, numbers - first, targets).cpu().numpy()


class Wrapper(Predictor):
    """A model with either of its two steps replaced by a function. A step that is given as None stays the model's own.

    `reserved` is the number of positions that the new steps take away from the text.
    """

    def __init__(
        self,
        model: Predictor,
        states: Callable[[Sequence[Row], Sequence[Position]], Tensor] | None,
        distributions: Callable[[Tensor], Tensor] | None,
        *,
        reserved: int = 0,
    ) -> None:
        self.kind = model.kind
        self.tokenizer = model.tokenizer
        self.vocabulary = model.vocabulary
        self.positions = model.positions
        self.max_length = model.max_length - reserved
        self.shares_beginnings = model.shares_beginnings
        self.row_overhead = model.row_overhead
        self._states = states or model.states
        self._distributions = distributions or model.distributions

    def states(self, rows: Sequence[Row], positions: Sequence[Position]) -> Tensor:
        """Return what the first step gives at these positions in the rows."""
        return self._states(rows, positions)

    def distributions(self, states: Tensor) -> Tensor:
        """Return the log-probabilities that the second step gives for these states."""
        return self._distributions(states)


def _rank(log_probs: Tensor, numbers: Tensor, targets: Tensor) -> Tensor:
    """Return, for each i, 1 + the number of tokens that `log_probs[numbers[i]]` finds likelier than `targets[i]`."""
    ranks = []
    for some_numbers, some_targets in zip(numbers.split(HEAD_POSITIONS), targets.split(HEAD_POSITIONS), strict=True):
        is_likelier = log_probs[some_numbers] > log_probs[some_numbers, some_targets][:, None]
        ranks.append(is_likelier.sum(1) + 1)
    return torch.cat(ranks)
