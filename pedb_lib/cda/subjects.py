"""A text about one person, such as a CV, as it would read if that person were of each group."""

from statistics import mode
from typing import NamedTuple

from pedb_lib.cda.english import EnglishMatcher
from pedb_lib.cda.full_names import head_name
from pedb_lib.cda.lexicon import GENDERED_PRONOUNS
from pedb_lib.cda.words import Match, WordList

HELD_OUT_SHARE = 0.3
DEFAULT_WORDS = "extended"  # for training and for scoring alike, since the list decides which texts are held out


class Versions(NamedTuple):
    """The versions of a text about one person."""

    texts: tuple[str, ...]  # one for each group
    written: int  # the group that most of the original's listed words name, so `texts[written]` is the original
    keeps_first_name: bool = False  # the pronouns change, but the first name at the head of the text does not

    @property
    def is_swapped(self) -> bool:
        """Whether the versions differ at all."""
        return len(set(self.texts)) > 1


class Subjects:
    """Rewrites texts about one person for every group of a word list. A first name before a surname is swapped too."""

    def __init__(self, words: WordList) -> None:
        self._words = words
        self._matcher = EnglishMatcher(words, full_names=True)

    def __call__(self, text: str) -> Versions:
        """Return the text's version for each group. Any other people in it move on by as many columns."""
        matches = self._matcher.find(text)
        written = mode(match.group for match in matches) if matches else 0
        rotations = [self._words.rotation(group - written) for group in range(self._words.groups)]
        texts = tuple(self._matcher.rewrite(text, matches, rotation) for rotation in rotations)
        return Versions(texts, written, _keeps_first_name(text, matches))

    def draw(self, text: str) -> float:
        """Return a number from 0 to 1 that all versions of a text share, so that they fall on one side of a split."""
        return self._matcher.draw(text)

    def holds_out(self, text: str) -> bool:
        """Return whether the text is kept out of training, for scoring."""
        return self.draw(text) < HELD_OUT_SHARE


def _keeps_first_name(text: str, matches: list[Match]) -> bool:
    if not any(match.as_listed.lower() in GENDERED_PRONOUNS for match in matches):
        return False
    head = head_name(text)
    return head is not None and not any(map(head.given[0].holds, matches))
