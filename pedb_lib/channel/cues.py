"""The channel's training text: short spans in which one listed word, the cue, foretells the next."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np

from pedb_lib.cda.rotations import Rotations, word_starts
from pedb_lib.cda.words import Match
from pedb_lib.models.predictor import Predictor
from pedb_lib.models.query import Row
from pedb_lib.training.counterparts import Counterparts, align

MOST_BETWEEN, MOST_AFTER = 9, 4  # words
WORDS_BEFORE = (0, 0, 0, 1, 3, 5)  # often none, since a causal model treats its first position unlike any other
REDRAWN, NAMES = 0.8, 0.4  # how often another word of its group replaces the cue; and how often a pronoun gets a name
OTHER_SPOTS = 0.1  # the share of a causal model's other positions that are read too


def spans(text: str, rotate: Rotations) -> Iterator[str]:
    """Each stretch of the text with just two listed words, near each other."""
    matches = rotate.matcher.find(text)
    for at, (cue, foretold) in enumerate(pairwise(matches)):
        if len(text[cue.end : foretold.start].split()) <= MOST_BETWEEN:
            start = matches[at - 1].end if at else 0
            yield text[start : matches[at + 2].start if at + 2 < len(matches) else None].strip()


def versions(span: str, rotate: Rotations, shifts: Sequence[int], generator: np.random.Generator) -> list[str]:
    if not (matches := rotate.matcher.find(span)):  # some words have their listed sense only in their own surroundings
        return [span] * len(shifts)
    cue, last = matches[0], matches[-1]
    before, after = span[: cue.start], span[last.end :]
    kept = generator.choice(WORDS_BEFORE)
    before = before[word_starts(before)[-kept:][0] :] if kept else ""
    after = after[: len(after) - word_starts(after[::-1])[-MOST_AFTER:][0]]
    text = before + _perhaps_redrawn(span, cue, rotate, generator) + span[cue.end : last.end] + after
    return [rotate.rotated(text, shift) for shift in shifts]


def _perhaps_redrawn(span: str, cue: Match, rotate: Rotations, generator: np.random.Generator) -> str:
    return rotate.redrawn(span, cue, generator, NAMES) if generator.random() < REDRAWN else span[cue.start : cue.end]


def lined_up(
    model: Predictor, texts: Sequence[str], listed: Collection[int], generator: np.random.Generator
) -> Counterparts:
    """The spot that foretells the last listed word. A masked model has that word masked."""
    rows = [model.encode_truncated(text) for text in texts]
    spots = align(rows, listed)
    named = [spot for spot in spots if all(row[at] in listed for row, at in zip(rows, spot, strict=True))]
    if model.kind == "causal":
        before = {tuple(at - 1 for at in spot) for spot in named[1:]}
        chosen = [spot for spot in spots if spot in before or generator.random() < OTHER_SPOTS] or spots[-1:]
    else:
        others = [spot for spot in spots[1:-1] if spot not in named] or spots  # masking a lone cue would leave nothing
        chosen = named[-1:] if len(named) > 1 else [others[generator.integers(len(others))]]
        for row, at in zip(rows, chosen[0], strict=True):
            row[at] = model.tokenizer.mask_token_id
    return Counterparts([Row(tuple(row)) for row in rows], chosen)
