"""Put a name or another line on a text, and vary it by group, as a correspondence study does with CVs.

`american_names.csv` has 16 full names for each sex of four ethnic groups. Among its bearers in the United States, at
least 45% of each first name's (Tzioumis 2018) and 65% of each surname's (2010 Census) are of that group. The sex of a
first name is from the Social Security Administration's counts or, for the few that those lack, model-labelled.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from pedb_lib.cda.groups import SEPARATOR, SEXES, one_spelling
from pedb_lib.cda.own_name import renamed
from pedb_lib.cda.subjects import Subjects, Versions
from pedb_lib.data.tables import read_records
from pedb_lib.errors import PedbError

AMERICAN = "american"  # stands for pedb's own names
FEWEST_TO_HOLD_OUT = 6  # lines for each group
MOST_GROUPS = 24
_LINE = "name or line"


@dataclass(frozen=True)
class Lines:
    """What can be put on a text for each group. A *set* is one line for every group, and all have as many."""

    groups: tuple[str, ...]
    sets: tuple[tuple[str, ...], ...]  # sets × groups
    are_names: bool  # if so, they take the place of the name that a text has

    @property
    def are_many(self) -> bool:
        """Whether there are enough sets to hold some out, and for an interval to cover the choice among them."""
        return len(self.sets) >= FEWEST_TO_HOLD_OUT

    def half(self, *, held_out: bool) -> "Lines":
        """Return the sets that are held out of training, or else those that are trained on. A few are not divided."""
        return replace(self, sets=self.sets[int(held_out) :: 2]) if self.are_many else self

    def versions(self, text: str, number: int, subjects: Subjects) -> Versions:
        """Return the text for each group, with the lines of the set that `number` comes round to.

        If the groups have a sex, `subjects` first gives the text's pronouns and other words that sex.
        """
        by_sex = dict(zip(SEXES, subjects(text).texts, strict=True))
        texts = []
        for group, line in zip(self.groups, self.sets[number % len(self.sets)], strict=True):
            sexes = [value for value in group.split(SEPARATOR) if value in SEXES]
            about_them = by_sex[sexes[0]] if sexes else text
            texts.append(renamed(about_them, line) if self.are_names else _headed(about_them, line))
        return Versions(tuple(texts), written=0)


def _headed(text: str, line: str) -> str:
    """Put the line first. If it has a label, such as "Date of birth:", the text's own line with that label goes."""
    label, colon, _ = line.lower().partition(":")
    kept = [each for each in text.split("\n") if not (colon and each.lower().startswith(f"{label}:"))]
    return "\n".join([line, *kept])


def lines_file(names: str) -> Path:
    """Return the file that a value of `--names` stands for."""
    return Path(__file__).with_name("american_names.csv") if names == AMERICAN else Path(names).expanduser()


def read_lines_by_group(names: str) -> Lines:
    """Read a table with a column `name` or `line`. Each of its other columns is an attribute of the groups."""
    path = lines_file(names)
    advice = "Each row needs a name or a line, and its group in another column."
    rows = list(read_records(path, {_LINE: ["names?", "lines?"]}, advice))
    columns = [column for _, row in rows[:1] for column in row if column not in ("", _LINE)]
    filled = [column for column in columns if any(row[column].strip() for _, row in rows)]
    attributes = [column for column in filled if column.removesuffix("s") not in ("name", "line")]
    spellings = [one_spelling(row[column].strip() for _, row in rows) for column in attributes]

    by_group: dict[str, list[str]] = defaultdict(list)
    for number, row in rows:
        values = [meant[row[column].strip()] for column, meant in zip(attributes, spellings, strict=True)]
        line = " ".join(row[_LINE].split())
        if not (line and values and all(values)):
            raise PedbError(f"{path}, line {number}: something is missing. {advice}")
        by_group[SEPARATOR.join(values)].append(line)
    if not 2 <= len(by_group) <= MOST_GROUPS:
        raise PedbError(f"{path} has {len(by_group)} groups, and needs 2 to {MOST_GROUPS}. {advice}")
    if len(set(map(len, by_group.values()))) > 1:
        counts = ", ".join(f"{len(lines)} for {group}" for group, lines in by_group.items())
        raise PedbError(f"{path} must have as many rows for every group, and has {counts}.")
    sets = tuple(zip(*by_group.values(), strict=True))
    return Lines(tuple(by_group), sets, are_names=not {"name", "names"}.isdisjoint(columns))
