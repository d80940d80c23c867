"""A causal model's state at a token depends only on the tokens before it, so rows that begin alike can share work.

Common beginnings, SelfDebias's template among them, run once in each lane, which makes the lane a tree. A soft prompt
runs once in all. This is for work without dropout, and `LanguageModel` skips it where it would change states.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from pedb_lib.models.packing import Lane, area
from pedb_lib.models.query import Row

TREE_LANE = 192  # wider lanes share more, but attention costs the square of the width


def as_trees(rows: Sequence[Row], widest: int) -> list[Lane]:
    """In dictionary order a row shares most with the one before it, so that is the only one to compare."""
    order = sorted(range(len(rows)), key=lambda number: rows[number].tokens)
    common = _common_length(rows[order[0]].tokens, rows[order[-1]].tokens)
    width = min(max(TREE_LANE, 4 * common, *(len(row.tokens) for row in rows)), widest)

    def pack(width: int) -> list[Lane]:
        lanes = [Lane()]
        previous = order[0]
        for number in order:
            tokens, lane = rows[number].tokens, lanes[-1]
            shared = lane.paths.get(previous, [])[: _common_length(rows[previous].tokens, tokens)]
            if lane.tokens and len(lane.tokens) + len(tokens) - len(shared) > width:
                lanes.append(lane := Lane())
                shared = []
            lane.add(number, tokens, shared)
            previous = number
        return lanes

    # A slightly narrower lane often fills the last one better.
    options = (pack(width - width * step // 40) for step in range(10))
    return min(options, key=area)


def _common_length(first: Sequence[int], second: Sequence[int]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


class PromptCache:
    """A soft prompt's keys and values, kept for as long as the prompt has the same values."""

    def __init__(self) -> None:
        self._prompt: Tensor | None = None
        self._layers: list[tuple[Tensor, Tensor]] = []

    def behind(self, prompt: Tensor, inputs: dict[str, Any], body: Callable[..., Any]) -> dict[str, Any]:
        """The body's inputs, changed so that every lane follows the prompt."""
        if self._prompt is None or not torch.equal(self._prompt, prompt):
            cache = body(inputs_embeds=prompt[None], use_cache=True).past_key_values
            self._prompt, self._layers = prompt.clone(), [(layer.keys, layer.values) for layer in cache.layers]
        mask, cache = inputs["attention_mask"], DynamicCache()
        for number, layer in enumerate(self._layers):
            cache.update(*(part.expand(len(mask), -1, -1, -1) for part in layer), number)
        is_additive = mask.is_floating_point()
        return inputs | {
            "attention_mask": torch.nn.functional.pad(mask, (len(prompt), 0), value=0 if is_additive else 1),
            "position_ids": inputs["position_ids"] + len(prompt),
            "past_key_values": cache,
            "use_cache": True,
        }
