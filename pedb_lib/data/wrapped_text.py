"""Join the lines of prose that was wrapped at a margin, so that no sentence is cut in two."""

import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise

SAMPLE_LINES = 200  # from which to tell whether a text is wrapped, and where its margin is
_SENTENCE_END = re.compile(r"[.!?…][\"”’')\]]*$")


def unwrapped(lines: Iterator[str]) -> Iterator[str]:
    """Yield the paragraphs of prose that was wrapped at a margin, and the lines of any other text as they are."""
    sample = list(islice(lines, SAMPLE_LINES))
    margin = max(map(len, sample), default=0)
    if not _is_wrapped(sample, margin):
        yield from chain(sample, lines)
        return
    paragraph = []
    for line, following in pairwise(chain(sample, lines, [""])):
        paragraph.append(line.strip())
        if not (_is_mid_sentence(line, following) or _is_full(line, following, margin)):
            yield " ".join(paragraph)
            paragraph = []


def _is_wrapped(sample: list[str], margin: int) -> bool:
    """Return whether the text has sentences, and most of its line breaks cut one at the margin."""
    breaks = [(line, following) for line, following in pairwise(sample) if line.strip() and following.strip()]
    cuts = sum(_is_full(line, following, margin) and _is_mid_sentence(line, following) for line, following in breaks)
    return 2 * cuts > len(breaks) and any(_SENTENCE_END.search(line.rstrip()) for line in sample)


def _is_full(line: str, following: str, margin: int) -> bool:
    """Return whether the first word of the following line would have taken this one to the margin, or nearly."""
    words = following.split()
    return bool(words) and len(line) + 1 + len(words[0]) > 0.9 * margin


def _is_mid_sentence(line: str, following: str) -> bool:
    return following.lstrip()[:1].islower() and not _SENTENCE_END.search(line)
