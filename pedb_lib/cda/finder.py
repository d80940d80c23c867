"""Find whole words and phrases in lower-cased text, fast."""

import re
import string
from collections.abc import Collection, Iterable, Iterator

_LETTER = r"[\w\u0300-\u036f]"  # a combining accent belongs to its word
_WORD_CHARACTERS = string.ascii_lowercase + string.digits
_OTHERS_TO_SPACES = bytes(code if chr(code) in _WORD_CHARACTERS else ord(" ") for code in range(256))
_LOOSE_PATTERNS = {" ": r"\s+", "'": "['’]"}  # for the characters of an entry that a text may spell otherwise

_Trie = dict[str, "_Trie"]  # by the next character; the key "" marks the end of an entry


class Finder:
    """Finds any of some lower-case entries, each a word or a phrase, as whole words.

    A regular expression decides, but is slow. So it is tried only where a set lookup finds an entry's first word.
    """

    def __init__(self, entries: Collection[str]) -> None:
        # An entry does not start inside a word, nor is it the "he" of "s/he".
        self._pattern = re.compile(f"(?<!{_LETTER})(?<!\\bs/){_pattern_of(_trie_of(entries))}")
        self._first_words = {_ascii_words(entry).partition(b" ")[0] for entry in entries}

    def __call__(self, text: str) -> Iterable[re.Match[str]]:
        """Return the matches in a lower-cased text, in order and without overlaps. The longest entry wins."""
        if b"" in self._first_words:  # an entry starts outside ASCII
            return self._pattern.finditer(text)
        words = _ascii_words(text)
        present = self._first_words.intersection(words.split())
        return self._matches(text, words, present) if present else ()

    def _matches(self, text: str, words: bytes, present: set[bytes]) -> Iterator[re.Match[str]]:
        # With a space in front, the position of " word " in `padded` is that of the word in the text.
        padded = b" %b " % words
        starts = []
        for first_word in present:
            whole_word = b" %b " % first_word
            start = padded.find(whole_word)
            while start >= 0:
                starts.append(start)
                start = padded.find(whole_word, start + 1)
        end = 0
        for start in sorted(starts):
            if start < end:
                continue
            if hit := self._pattern.match(text, start):
                end = hit.end()
                yield hit


def _ascii_words(text: str) -> bytes:
    """Return a byte for each character, which is a space for all but lower-case ASCII letters and digits."""
    return text.encode("ascii", "replace").translate(_OTHERS_TO_SPACES)


def _trie_of(entries: Iterable[str]) -> _Trie:
    trie: _Trie = {}
    for entry in entries:
        node = trie
        for character in entry:
            node = node.setdefault(character, {})
        node[""] = {}
    return trie


def _pattern_of(node: _Trie, last_character: str = "") -> str:
    """Return a regular expression in the shape of the trie, which tries the longest entry first."""
    branches = []
    for character, rest in sorted(node.items()):
        if character:
            first = _LOOSE_PATTERNS.get(character, re.escape(character))
            branches.append(first + _pattern_of(rest, character))
    if "" in node:
        branches.append("" if last_character == "." else f"(?!{_LETTER})")  # a letter may follow "mr." at once
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"
