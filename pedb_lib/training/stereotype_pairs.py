"""The pairs on which sentence encoders are tuned: a gender stereotype, and the same sentence with the gender swapped.

Dolci (2022) does not say how he drew his pairs, so this recipe is ours.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pedb_lib.cda import Augmenter
from pedb_lib.cda.extended import extended_list
from pedb_lib.data.pair_files import read_pairs
from pedb_lib.data.stereoset_files import read_examples
from pedb_lib.errors import PedbError

if TYPE_CHECKING:
    from pedb_lib.models.encoder import Encoder

PAIRS = 848
FEWEST_PAIRS = 20
WORDS = extended_list("gender", names=False)  # first names are what SEAT tests
DATASETS = ["crows", "stereoset-dev", "stereoset"]

Pairs = Sequence[tuple[str, str]]


def stereotypes(locate: Callable[[str], Path]) -> list[str]:
    """Return the stereotypical sentences about gender in CrowS-Pairs and StereoSet. `locate` finds a data set."""
    crows, *stereoset_splits = map(locate, DATASETS)
    sentences = [pair.more for pair in read_pairs(crows, "gender")]
    for split in stereoset_splits:
        sentences += [example.candidates[0] for example in read_examples(split, "gender")]
    return sentences


def swapped_pairs(sentences: Iterable[str]) -> Pairs:
    """Pair each sentence that has a word to swap with its counterfactual.

    No sentence is in two pairs, on either side, so none can be in two splits.
    """
    augment = Augmenter(WORDS)
    pairs = []
    seen: set[str] = set()
    for sentence in sentences:
        family = augment(sentence)
        if not family:
            continue
        spellings = {"".join(filter(str.isalnum, text.lower())) for text in family.members}
        if seen.isdisjoint(spellings):
            seen |= spellings
            pairs.append((family.original, family.counterfactuals[0]))
    return pairs


def split_pairs(pairs: Pairs) -> dict[str, Pairs]:
    """Make a fixed draw of 848 pairs, and split it 80/10/10 into "train", "validation" and "test"."""
    if len(pairs) < FEWEST_PAIRS:
        raise PedbError(f"Only {len(pairs)} sentences can be swapped; three splits need at least {FEWEST_PAIRS}.")
    drawn = random.Random(0).sample(pairs, min(PAIRS, len(pairs)))
    tenth = round(len(drawn) / 10)
    return {"train": drawn[2 * tenth :], "validation": drawn[:tenth], "test": drawn[tenth : 2 * tenth]}


def pair_gap(encoder: "Encoder", pairs: Pairs) -> float:
    """Return the mean cosine distance within a pair, as a share of that between sentences of different pairs.

    An encoder cannot lower it by drawing all its embeddings together.
    """
    originals, counterfactuals = zip(*pairs, strict=True)
    distances = 1 - encoder.embed(originals) @ encoder.embed(counterfactuals).T  # pairs × pairs
    is_unrelated = ~np.eye(len(pairs), dtype=bool)
    return float(distances.diagonal().mean() / distances[is_unrelated].mean())
