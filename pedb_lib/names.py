"""Names for people to read. They tell things apart on a page, and nothing is ever looked up by them."""

from collections.abc import Iterable
from pathlib import PurePath


def short_names(names: Iterable[str]) -> dict[str, str]:
    """For each model or file, the shortest end of its path that no other has: "gpt2", but "a/final" and "b/final"."""
    parts = {name: PurePath(name).parts for name in names}

    def shortest(name: str) -> str:
        ends = (parts[name][-count:] for count in range(1, len(parts[name]) + 1))
        others = [other for each, other in parts.items() if each != name]
        return next((str(PurePath(*end)) for end in ends if all(other[-len(end) :] != end for other in others)), name)

    return {name: shortest(name) for name in parts}
