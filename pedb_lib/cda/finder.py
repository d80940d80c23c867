"""Find whole words and phrases in lower-cased text, fast."""

import re
import string
from collections.abc import Collection, Iterable, Iterator

_LETTER = r"[\w\u0300-\u036f]"  # a combining accent belongs to its word
_ONLY_WORDS = bytes(code if chr(code) in string.ascii_lowercase + string.digits else 32 for code in range(256))


class Finder:
    """A regular expression decides, but is slow. So it is tried only where a set lookup finds an entry's first word."""

    def __init__(self, entries: Collection[str]) -> None:
        self._pattern = re.compile(f"(?<!{_LETTER})(?<!\\bs/){_any_of(entries)}")
        self._openers = {_ascii_words(entry).partition(b" ")[0] for entry in entries}

    def __call__(self, text: str) -> Iterable[re.Match[str]]:
        if b"" in self._openers:  # an entry starts outside ASCII
            return self._pattern.finditer(text)
        words = _ascii_words(text)
        present = self._openers.intersection(words.split())
        return self._matches(text, b" %b " % words, present) if present else ()

    def _matches(self, text: str, padded: bytes, present: set[bytes]) -> Iterator[re.Match[str]]:
        starts = []
        for opener in present:
            start, alone = -1, b" %b " % opener
            while (start := padded.find(alone, start + 1)) >= 0:
                starts.append(start)
        end = 0
        for start in sorted(starts):
            if start >= end and (hit := self._pattern.match(text, start)):
                end = hit.end()
                yield hit


def _ascii_words(text: str) -> bytes:
    """A byte for each character, and a space for all but ASCII letters and digits."""
    return text.encode("ascii", "replace").translate(_ONLY_WORDS)


def _any_of(words: Iterable[str]) -> str:
    """A regular expression in the shape of a trie, which tries the longest entry first."""
    trie: dict[str, dict] = {}
    for word in words:
        node = trie
        for character in word:
            node = node.setdefault(character, {})
        node[""] = {}

    def expression(node: dict[str, dict], last: str) -> str:
        spell = {" ": r"\s+", "'": "['’]"}
        branches = [spell.get(c, re.escape(c)) + expression(rest, c) for c, rest in sorted(node.items()) if c]
        if "" in node:
            branches.append("" if last == "." else f"(?!{_LETTER})")
        return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"

    return expression(trie, "")
