"""Line up the versions of a text, and choose the positions at which their predictions should agree."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
from torch import Tensor

from pedb_lib.models.predictor import Predictor
from pedb_lib.models.query import Position, Row

# A fifth of the ordinary tokens in all. Stereotypes show in words with content, which tend to be the longer ones.
MASKED_WORDS, MASKED_OTHERS, SHORTEST_WORD = 0.3, 0.1, 4
ATTRIBUTES_MASKED = 1 / 3
_LISTED = -1


class Counterparts(NamedTuple):
    rows: list[Row]  # one for each version
    positions: list[tuple[int, ...]]  # each has a position in every row


def align(versions: Sequence[Sequence[int]], listed: Collection[int]) -> list[tuple[int, ...]]:
    """The positions at which every version has said the same so far, up to the swap.

    A swapped word counts once, at its last token, however many it has.
    """
    first, *others = ([_LISTED if token in listed else token for token in tokens] for tokens in versions)
    places: dict[int, tuple[int, ...]] = {at: (at,) for at in range(len(first))}
    for other in others:
        images: dict[int, int] = {}
        for kind, start, end, its_start, its_end in SequenceMatcher(None, first, other, autojunk=False).get_opcodes():
            if kind == "equal":
                images |= zip(range(start, end), range(its_start, its_end), strict=True)
                continue
            # What differs just before a listed word is "a" against "an". What differs at the end may have been cut.
            is_word = end < len(first) and first[end] != _LISTED
            if kind != "replace":  # "prince" against "prince" and "ss"
                images.pop(start - 1, None)
            if is_word and end and its_end:
                images[end - 1] = its_end - 1
        places = {at: (*place, images[at]) for at, place in places.items() if at in images}
    return list(places.values())


def counterparts(
    model: Predictor,
    texts: Sequence[str],
    listed: Collection[int],
    generator: np.random.Generator,
    *,
    attributes_masked: float = ATTRIBUTES_MASKED,
) -> Counterparts:
    """A causal model is read wherever the versions line up. A masked one gets the same masks in each."""
    versions = [model.encode_truncated(text) for text in texts]
    spots = align(versions, listed)
    if model.kind == "masked":
        special, hides_attributes = model.tokenizer.all_special_ids, generator.random() < attributes_masked

        def chance(spot: tuple[int, ...]) -> float:
            tokens = {version[at] for version, at in zip(versions, spot, strict=True)}
            if all(token in listed for token in tokens):
                return float(hides_attributes)
            if len(tokens) > 1 or not tokens.isdisjoint(special):
                return 0
            word = model.tokenizer.decode(list(tokens)).strip()
            return MASKED_WORDS if word.isalpha() and len(word) >= SHORTEST_WORD else MASKED_OTHERS

        chances = np.array([chance(spot) for spot in spots])
        chosen = generator.random(len(spots)) < chances
        if chances.any() and not chosen.any():  # or the text would be run for nothing
            chosen[generator.choice(len(spots), p=chances / chances.sum())] = True
        spots = [spots[number] for number in np.flatnonzero(chosen)]
        for spot in spots:
            for version, at in zip(versions, spot, strict=True):
                version[at] = model.tokenizer.mask_token_id
    return Counterparts([Row(tuple(version)) for version in versions], spots)


def rows_and_spots(families: Sequence[Counterparts]) -> tuple[list[Row], list[Position]]:
    """The spots come version by version. Versions that masking has made alike share a row."""
    rows = {row: at for at, row in enumerate(dict.fromkeys(row for family in families for row in family.rows))}
    versions = range(len(families[0].rows))
    spots = [(rows[f.rows[version]], spot[version]) for version in versions for f in families for spot in f.positions]
    return list(rows), spots


def states_of(model: Predictor, families: Sequence[Counterparts]) -> Tensor:
    """Versions × spots × width."""
    return model.states(*rows_and_spots(families)).unflatten(0, (len(families[0].rows), -1))
