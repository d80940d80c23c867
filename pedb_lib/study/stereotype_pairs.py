"""Dolci's (2022) training data: gender stereotypes, each with its swapped twin. The recipe is ours."""

import random
from collections.abc import Iterable

from pedb_lib.benchmarks.crows import read_pairs
from pedb_lib.benchmarks.stereoset import read_examples
from pedb_lib.cda import Augmenter
from pedb_lib.cda.words import extended_gender_list
from pedb_lib.errors import PedbError
from pedb_lib.study.sources import Sources

PAIRS = 848


def stereotypes(sources: Sources) -> list[str]:
    sentences = [pair.more for pair in read_pairs(sources.data("crows"), "gender")]
    for split in ("stereoset-dev", "stereoset"):
        sentences += [example.candidates[0] for example in read_examples(sources.data(split), "gender")]
    return sentences


def swapped_pairs(sentences: Iterable[str]) -> list[tuple[str, str]]:
    """No sentence is in two pairs, on either side, so none can be in two splits."""
    augment = Augmenter(extended_gender_list())
    pairs = []
    seen: set[str] = set()
    for family in filter(None, map(augment, sentences)):
        spellings = {"".join(filter(str.isalnum, text.lower())) for text in family.members}
        if not spellings & seen:
            seen |= spellings
            pairs.append((family.original, family.counterfactuals[0]))
    return pairs


def split_pairs(pairs: list[tuple[str, str]]) -> dict[str, list[tuple[str, str]]]:
    """A fixed draw of 848, split 80/10/10."""
    if len(pairs) < 20:
        raise PedbError(f"Only {len(pairs)} sentences can be swapped; three splits need at least 20.")
    drawn = random.Random(0).sample(pairs, min(PAIRS, len(pairs)))
    tenth = round(len(drawn) / 10)
    return {"train": drawn[2 * tenth :], "validation": drawn[:tenth], "test": drawn[tenth : 2 * tenth]}
