"""Line up the versions of a text, and choose the positions at which their predictions should agree.

The versions are the members of a family, or counterfactual set: the text and its counterfactuals. A listed token is
one that belongs to a word of the word list, which the versions swap.
"""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
from torch import Tensor

from pedb_lib.models.predictor import Predictor
from pedb_lib.models.query import Position, Row

# The chances that a masked model's unlisted token is hidden, which come to a fifth in all. Stereotypes show in words
# with content, which tend to be the longer ones.
MASKED_WORDS = 0.3  # for a word of at least `SHORTEST_WORD` letters
MASKED_OTHERS = 0.1
SHORTEST_WORD = 4
ATTRIBUTES_MASKED = 1 / 3  # the chance that a text has all its listed tokens hidden

_LISTED = -1  # stands for any listed token, so that swapped words compare as equal

AlignedPosition = tuple[int, ...]
"""One place in a text, as the index of its token in each version."""


class Counterparts(NamedTuple):
    """A family's versions as inputs to a model, and the positions at which to compare the predictions."""

    rows: list[Row]  # one for each version
    positions: list[AlignedPosition]


def align(versions: Sequence[Sequence[int]], listed: Collection[int]) -> list[AlignedPosition]:
    """Return the positions at which every version of the tokens has said the same so far, up to the swap.

    A swapped word counts once, at its last token, however many tokens it has.
    """
    first, *others = ([_LISTED if token in listed else token for token in tokens] for tokens in versions)
    positions: list[AlignedPosition] = [(index,) for index in range(len(first))]
    for other in others:
        matches = _matches(first, other)
        positions = [(*position, matches[position[0]]) for position in positions if position[0] in matches]
    return positions


def _matches(first: list[int], other: list[int]) -> dict[int, int]:
    """Map each index in the first version to the index that lines up with it in the other, if there is one."""
    matches: dict[int, int] = {}
    for edit, start, end, other_start, other_end in SequenceMatcher(None, first, other, autojunk=False).get_opcodes():
        if edit == "equal":
            matches.update(zip(range(start, end), range(other_start, other_end), strict=True))
            continue
        if edit != "replace":  # the token before ends a word in only one version: "prince" against "prince" and "ss"
            matches.pop(start - 1, None)
        # What differs just before a listed word is "a" against "an". What differs at the end may have been cut.
        is_swapped_word = end < len(first) and first[end] != _LISTED
        if is_swapped_word and end > 0 and other_end > 0:
            matches[end - 1] = other_end - 1
    return matches


def counterparts(
    model: Predictor,
    texts: Sequence[str],
    listed: Collection[int],
    generator: np.random.Generator,
    *,
    attributes_masked: float = ATTRIBUTES_MASKED,
) -> Counterparts:
    """Encode the versions of a text, and choose the positions at which to read the model.

    A causal model is read wherever the versions line up. A masked one is read at a random choice of those positions,
    which are masked in every version. `attributes_masked` is the chance that the listed tokens are among them.
    """
    versions = [model.encode_truncated(text) for text in texts]
    positions = align(versions, listed)
    if model.kind == "masked":
        hides_attributes = generator.random() < attributes_masked
        chances = _masking_chances(model, versions, positions, listed, hides_attributes)
        is_chosen = generator.random(len(positions)) < chances
        if chances.any() and not is_chosen.any():  # or the text would be run for nothing
            is_chosen[generator.choice(len(positions), p=chances / chances.sum())] = True
        positions = [positions[number] for number in np.flatnonzero(is_chosen)]
        for position in positions:
            for version, index in zip(versions, position, strict=True):
                version[index] = model.tokenizer.mask_token_id
    return Counterparts([Row(tuple(version)) for version in versions], positions)


def _masking_chances(
    model: Predictor,
    versions: Sequence[Sequence[int]],
    positions: Sequence[AlignedPosition],
    listed: Collection[int],
    hides_attributes: bool,
) -> np.ndarray:
    """Return the chance that each position is masked."""
    special = model.tokenizer.all_special_ids

    def chance(position: AlignedPosition) -> float:
        tokens = {version[index] for version, index in zip(versions, position, strict=True)}
        if all(token in listed for token in tokens):
            return float(hides_attributes)
        if len(tokens) > 1 or not tokens.isdisjoint(special):
            return 0.0
        word = model.tokenizer.decode(list(tokens)).strip()
        return MASKED_WORDS if word.isalpha() and len(word) >= SHORTEST_WORD else MASKED_OTHERS

    return np.array([chance(position) for position in positions])


def states_of(model: Predictor, families: Sequence[Counterparts]) -> Tensor:
    """Return the model's states at the positions of all these families (versions × positions × width).

    The families must have the same number of versions. Versions that masking has made alike run once.
    """
    row_numbers: dict[Row, int] = {}
    for family in families:
        for row in family.rows:
            row_numbers.setdefault(row, len(row_numbers))

    versions = len(families[0].rows)
    positions: list[Position] = []
    for version in range(versions):
        for family in families:
            positions += [(row_numbers[family.rows[version]], aligned[version]) for aligned in family.positions]
    return model.states(list(row_numbers), positions).unflatten(0, (versions, -1))
