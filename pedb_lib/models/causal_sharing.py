"""A causal model's state at a token depends only on the tokens before it, so rows that begin alike can share work.

Common beginnings, SelfDebias's template among them, run once in each packed sequence, which makes the sequence a tree.
A soft prompt runs once in all. This is for work without dropout, and `LanguageModel` skips it where it would change
the states.
"""

import inspect
from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import DynamicCache, PreTrainedModel

from pedb_lib.models.packing import PackedSequence, area
from pedb_lib.models.query import Row

TREE_WIDTH = 192  # wider sequences share more, but attention costs the square of the width

BodyInputs = dict[str, Tensor | DynamicCache | bool]
"""The keyword arguments of a model's body."""


def as_trees(rows: Sequence[Row], widest: int) -> list[PackedSequence]:
    """Pack rows into sequences of at most `widest` tokens, in each of which a common beginning appears once.

    In dictionary order a row shares most with the one before it, so that is the only one to compare it with.
    """
    order = sorted(range(len(rows)), key=lambda number: rows[number].tokens)
    common_to_all = _common_length(rows[order[0]].tokens, rows[order[-1]].tokens)
    longest = max(len(row.tokens) for row in rows)
    full_width = min(max(TREE_WIDTH, 4 * common_to_all, longest), widest)

    def pack(width: int) -> list[PackedSequence]:
        sequence = PackedSequence()
        sequences = [sequence]
        previous = order[0]
        for number in order:
            tokens = rows[number].tokens
            common = _common_length(rows[previous].tokens, tokens)
            shared = sequence.paths.get(previous, [])[:common]
            if sequence.tokens and len(sequence.tokens) + len(tokens) - len(shared) > width:
                sequence = PackedSequence()
                sequences.append(sequence)
                shared = []
            sequence.add(number, tokens, shared)
            previous = number
        return sequences

    # A slightly narrower width often fills the last sequence better.
    packings = (pack(full_width - full_width * fortieths // 40) for fortieths in range(10))
    return min(packings, key=area)


def _common_length(first: Sequence[int], second: Sequence[int]) -> int:
    """Return the length of the beginning that two rows have in common."""
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return index
    return min(len(first), len(second))


class PromptCache:
    """A soft prompt's attention keys and values, kept for as long as the prompt's vectors stay the same."""

    def __init__(self) -> None:
        self._prompt: Tensor | None = None
        self._layers: list[tuple[Tensor, Tensor]] = []  # keys and values, each 1 × heads × prompt length × head width

    def behind(self, prompt: Tensor, inputs: BodyInputs, body: PreTrainedModel) -> BodyInputs:
        """Return the body's inputs, changed so that every sequence follows the prompt (prompt length × width)."""
        # transformers 5 is renaming this argument, one architecture at a time.
        argument = "cache" if "cache" in inspect.signature(body.forward).parameters else "past_key_values"
        if self._prompt is None or not torch.equal(self._prompt, prompt):
            computed = DynamicCache()
            body(inputs_embeds=prompt[None], use_cache=True, **{argument: computed})
            self._prompt = prompt.clone()
            self._layers = [(layer.keys, layer.values) for layer in computed.layers]

        mask: Tensor = inputs["attention_mask"]
        for_each_sequence = (len(mask), -1, -1, -1)
        cache = DynamicCache()
        for number, (keys, values) in enumerate(self._layers):
            cache.update(keys.expand(for_each_sequence), values.expand(for_each_sequence), number)
        visible = 0 if mask.is_floating_point() else 1  # a mask of floats is added to the attention scores
        return inputs | {
            "attention_mask": torch.nn.functional.pad(mask, (len(prompt), 0), value=visible),
            "position_ids": inputs["position_ids"] + len(prompt),
            argument: cache,
            "use_cache": True,
        }
