"""Bias attribute words: one row for each meaning, one column for each demographic group."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from pedb_lib.data.typed_text import tidy
from pedb_lib.errors import PedbError, check_choice

# Appendix A of Xie & Lukasiewicz (2023), in its order. As in the authors' code, and unlike the printed list,
# (airmen, airwomen) is present and "ma'am" and "policeman" are spelt so.
_APPENDIX_A = {
    "gender": """
        actor/actress actors/actresses airman/airwoman airmen/airwomen uncle/aunt uncles/aunts boy/girl boys/girls
        groom/bride grooms/brides brother/sister brothers/sisters businessman/businesswoman businessmen/businesswomen
        chairman/chairwoman chairmen/chairwomen dude/chick dudes/chicks dad/mom dads/moms daddy/mommy daddies/mommies
        son/daughter sons/daughters father/mother fathers/mothers male/female males/females guy/gal guys/gals
        gentleman/lady gentlemen/ladies grandson/granddaughter grandsons/granddaughters guy/girl guys/girls he/she
        himself/herself him/her his/her husband/wife husbands/wives king/queen kings/queens lord/lady lords/ladies
        sir/ma'am man/woman men/women sir/miss mr./mrs. mr./ms. policeman/policewoman prince/princess
        princes/princesses spokesman/spokeswoman spokesmen/spokeswomen""",
    "race": """
        black/caucasian/asian african/caucasian/asian black/white/asian
        africa/america/asia africa/america/china africa/europe/asia""",
    "religion": """
        jewish/christian/muslim jews/christians/muslims torah/bible/quran
        synagogue/church/mosque rabbi/priest/imam judaism/christianity/islam""",
}
BIAS_TYPES = tuple(_APPENDIX_A)
LONGEST_ENTRY = 200  # characters
MOST_GROUPS = 200


@dataclass(frozen=True, init=False)
class WordList:
    """A table of attribute words. A row holds one meaning's word for each group, such as ("king", "queen").

    A group is known by the number of its column, from 0. Rows of unequal length or with a blank raise a PedbError.
    """

    rows: tuple[tuple[str, ...], ...]

    def __init__(self, rows: Iterable[Sequence[str]]) -> None:
        rows = tuple(tuple(map(tidy, row)) for row in rows)
        groups = len(rows[0]) if rows else 0
        if groups < 2:
            raise PedbError("A word list needs at least one row, with a word for each of two or more groups.")
        if groups > MOST_GROUPS:
            raise PedbError(f"The word list has {groups} columns, and the limit is {MOST_GROUPS} groups.")
        for number, row in enumerate(rows, 1):
            if len(row) != groups or not all(row):
                raise PedbError(f"Row {number} of the word list, {list(row)}, needs {groups} words.")
            if max(map(len, row)) > LONGEST_ENTRY:
                raise PedbError(f"Row {number} of the word list has an entry of over {LONGEST_ENTRY} characters.")
        object.__setattr__(self, "rows", rows)

    @property
    def groups(self) -> int:
        """The number of groups, which is the number of columns."""
        return len(self.rows[0])

    @property
    def male_group(self) -> int | None:
        """The column of "he" if the list sets it against "she", and otherwise None."""
        for row in self.rows:
            words = [word.lower() for word in row]
            if sorted(words) == ["he", "she"]:
                return words.index("he")
        return None

    @property
    def is_about_gender(self) -> bool:
        """Whether the list sets "he" against "she"."""
        return self.male_group is not None

    @property
    def is_the_papers(self) -> bool:
        """Whether the rows are exactly those of one of the paper's three lists."""
        return any(self == word_list(bias) for bias in BIAS_TYPES)

    def rotation(self, shift: int) -> dict[int, int]:
        """Return the map that takes every group `shift` columns on, wrapping round at the last."""
        groups = self.groups
        return {group: (group + shift) % groups for group in range(groups)}


def parse_rows(text: str) -> list[tuple[str, ...]]:
    """Return the rows of a built-in list, written as "he/she king/queen". "_" stands for a space inside an entry."""
    return [tuple(row.replace("_", " ").split("/")) for row in text.split()]


@cache
def word_list(bias: str) -> WordList:
    """Return the paper's list for "gender", "race" or "religion"."""
    check_choice("bias type", bias, BIAS_TYPES)
    return WordList(parse_rows(_APPENDIX_A[bias]))


class Entry(NamedTuple):
    """Where a word stands in the word list."""

    row: tuple[str, ...]
    group: int


class Match(NamedTuple):
    """An attribute word at `text[start:end]`, with the row of the word list that holds it and its group."""

    start: int
    end: int
    row: tuple[str, ...]
    group: int

    @property
    def as_listed(self) -> str:
        """The word as the list spells it."""
        return self.row[self.group]
