"""Print a seeded sample of swaps for labelling: `python checks/swap_sample.py CORPUS BIAS SIZE [development]`.

The rules were developed on the first half of the corpus's sentences. The sample is from the second unless asked.
"""

import random
import sys
from pathlib import Path

from pedb_lib.cda import Augmenter
from pedb_lib.cda.extended import extended_list
from pedb_lib.data.corpus import sentences

if __name__ == "__main__":
    corpus, bias, size, *development = sys.argv[1:]
    texts, swap = list(sentences(Path(corpus))), Augmenter(extended_list(bias))
    half = texts[: len(texts) // 2] if development else texts[len(texts) // 2 :]
    families = [family for family in map(swap, half) if family]
    print(f"{len(families):,} of {len(half):,} sentences are swapped")
    for family in random.Random(0).sample(families, int(size)):
        print(family.original, family.counterfactuals[0], sep="\n", end="\n\n")
