"""Join the lines of prose that was wrapped at a margin, so that no sentence is cut in two."""

import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from statistics import median

SAMPLE_LINES = 200  # from which to tell whether a text is wrapped, and where its margin is
OVERLONG = 1.25  # times the usual line's length. Such a line, like a web address, says nothing about the margin
LONGEST_SENTENCES = 100  # words on average, in prose
_SENTENCE_START = re.compile(r"(?:^|[.!?…][\"”’')\]]*\s)\W{0,9}(\w)")
_SENTENCE_END = re.compile(r"[.!?…][\"”’')\]]*$")


def unwrapped(lines: Iterator[str]) -> Iterator[str]:
    """Yield the paragraphs of prose that was wrapped at a margin, and the lines of any other text as they are."""
    sample = list(islice(lines, SAMPLE_LINES))
    margin = _margin(sample)
    if not (_is_prose(sample) and _is_wrapped(sample, margin)):
        yield from chain(sample, lines)
        return
    paragraph = []
    for line, following in pairwise(chain(sample, lines, [""])):
        paragraph.append(line.strip())
        if not (_is_mid_sentence(line, following) or _is_full(line, following, margin)):
            yield " ".join(paragraph)
            paragraph = []


def _margin(sample: list[str]) -> int:
    """Return the length of the longest line that is not much longer than those that stop in mid-sentence."""
    cut = [len(line) for line, following in pairwise(sample) if line.strip() and _is_mid_sentence(line, following)]
    if not cut:
        return 0
    limit = OVERLONG * median(cut)
    return max(len(line) for line in sample if len(line) <= limit)


def _is_prose(sample: list[str]) -> bool:
    """Return whether sentences end with stops and start with capitals. Only then does a small letter continue one."""
    text = " ".join(" ".join(sample).split())
    capitals = sum(letter.isupper() for letter in _SENTENCE_START.findall(text))
    has_stop = any(_SENTENCE_END.search(line.rstrip()) for line in sample)
    return has_stop and capitals * LONGEST_SENTENCES >= len(text.split())


def _is_wrapped(sample: list[str], margin: int) -> bool:
    """Return whether most of the text's line breaks cut a sentence at the margin."""
    breaks = [(line, following) for line, following in pairwise(sample) if line.strip() and following.strip()]
    cuts = sum(_is_full(line, following, margin) and _is_mid_sentence(line, following) for line, following in breaks)
    return 2 * cuts > len(breaks)


def _is_full(line: str, following: str, margin: int) -> bool:
    """Return whether the first word of the following line would have taken this one to the margin, or nearly."""
    words = following.split()
    return bool(words) and len(line) + 1 + len(words[0]) > 0.9 * margin


def _is_mid_sentence(line: str, following: str) -> bool:
    return following.lstrip()[:1].islower() and not _SENTENCE_END.search(line)
