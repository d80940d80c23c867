"""The names of groups of people, as users write them and as a page shows them.

A group is named by one value for each of its attributes, such as "Black / female" for ethnicity and sex.
"""

from collections.abc import Iterable, Sequence

SEPARATOR = " / "
SEXES = ("male", "female")  # in the order of the gender list's columns
MISSING = {"", "na", "n/a", "nan", "null", "unknown", "unspecified", "prefer not to say", "declined", "-", "?"}
_SPELLINGS = {
    "male": {"m", "male", "man", "men", "masculine"},
    "female": {"f", "w", "female", "woman", "women", "feminine"},
}
_AS_PEOPLE = {"male": "men", "female": "women"}


def one_spelling(column: Iterable[str]) -> dict[str, str]:
    """Return, for each value of a column, the group that it means. That is "" for a value that says nothing.

    Values that differ only in their capitals are one group. So are "F", "female" and "woman", in a column that has
    both sexes: elsewhere an "M" may mean married.
    """
    values = sorted(set(column))
    sex_of = {spelling: sex for sex, spellings in _SPELLINGS.items() for spelling in spellings}
    lowered = [value.lower() for value in values]
    is_of_sex = {sex_of.get(value) for value in lowered} >= set(SEXES)
    meant = dict.fromkeys(MISSING, "") | (sex_of if is_of_sex else {})
    for value in values:
        meant.setdefault(value.lower(), value.replace(SEPARATOR, "/"))
    return {value: meant[value.lower()] for value in values}


def by_attribute(groups: Sequence[str]) -> list[dict[str, list[int]]]:
    """Return the ways to divide people: by all the attributes together, and then, if there are several, by each alone.

    Each way maps the name of a division to the numbers of the groups in it.
    """
    ways = [{group: [number] for number, group in enumerate(groups)}]
    values = [group.split(SEPARATOR) for group in groups]
    for column in zip(*values, strict=False) if len(values[0]) > 1 else ():
        divisions: dict[str, list[int]] = {}
        for number, value in enumerate(column):
            divisions.setdefault(value, []).append(number)
        ways.append(divisions)
    return ways


def in_words(group: str) -> str:
    """Return a group's name for a sentence: "Black women" for "Black / female"."""
    values = sorted(group.split(SEPARATOR), key=lambda value: value in SEXES)
    return " ".join(_AS_PEOPLE.get(value, value) for value in values)
