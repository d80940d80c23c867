"""Compare pedb's gender swaps with PANDA's human rewrites: `python checks/swaps.py PANDA.tgz [development]`.

PANDA (Qian et al. 2022) changes one person's gender in each text, and pedb changes everyone's. So a rewrite counts only
if its text is about one person: the words of the paper's list in it have one gender, and the rewrite changes them all,
word for word.
"""

import json
import re
import sys
import tarfile
import zlib
from collections.abc import Iterator

from pedb_lib.cda import Augmenter, word_list
from pedb_lib.cda.extended import extended_list, first_names

GENDERS = {word.rstrip("."): group for row in word_list("gender").rows for group, word in enumerate(row)}
OLD_GENDER = {"Woman": 0, "Man": 1}  # by the new one
NAMES = {name.lower() for row in first_names() for name in row}


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def rewrites(archive: str, *, development: bool) -> Iterator[tuple[str, str]]:
    """One for each text, from the half that the rules were developed on, or else from the other."""
    seen = set()
    with tarfile.open(archive) as contents:
        shards = sorted((member for member in contents if member.name.endswith(".jsonl")), key=lambda each: each.name)
        for record in (json.loads(line) for shard in shards for line in contents.extractfile(shard) if line.strip()):
            text, rewrite, old = record["original"], record["rewrite"], OLD_GENDER.get(record["perturbed_category"])
            before, after = ([GENDERS.get(word, -1) for word in words(each.lower())] for each in (text, rewrite))
            is_one_person = set(before) - {-1} == {old} and old not in after and len(before) == len(after)
            if is_one_person and text not in seen and zlib.crc32(text.encode()) % 2 == development:
                seen.add(text)
                yield text, rewrite


def agrees(text: str, rewrite: str, swapped: str) -> bool:
    """Word for word, except that where both change a first name, any name will do."""
    triples = zip(*(words(each.lower()) for each in (text, rewrite, swapped)), strict=False)
    same = (ours == theirs or (old in NAMES and old not in (ours, theirs)) for old, theirs, ours in triples)
    return len(words(rewrite)) == len(words(swapped)) and all(same)


if __name__ == "__main__":
    pairs = list(rewrites(sys.argv[1], development=sys.argv[2:] == ["development"]))
    for name, listed in {"the paper's list": word_list("gender"), "the extended list": extended_list("gender")}.items():
        swap = Augmenter(listed)
        count = sum(agrees(text, rewrite, (swap(text) or [text, [text]])[1][0]) for text, rewrite in pairs)
        print(f"{name} agrees on {count:,} of {len(pairs):,} texts: {count / len(pairs):.1%}")
