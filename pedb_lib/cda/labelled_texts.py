"""Read a user's texts, each once, with its true label and its true group."""

from pathlib import Path
from typing import NamedTuple

from pedb_lib.cda.groups import SEPARATOR, one_spelling
from pedb_lib.data import corpus
from pedb_lib.errors import PedbError


class Truth(NamedTuple):
    """What the user's file says of a text. Either is "" if the file does not say."""

    label: str  # in lower case
    group: str  # as `cda.groups` names one


def distinct_texts(path: Path, label_column: str | None, group_columns: str | None) -> dict[str, Truth]:
    """Return each text with its label and group. `group_columns` names a column, or several with commas between.

    A text that comes twice counts once, and is an error if its rows disagree.
    """
    attributes = [name.strip() for name in (group_columns or "").split(",") if name.strip()]
    label_columns = [label_column] if label_column else []
    records = list(corpus.records(path, [*attributes, *label_columns]))
    spellings = [one_spelling(record.values[place] for record in records) for place in range(len(attributes))]

    truths: dict[str, Truth] = {}
    first_rows: dict[str, int] = {}
    for row, record in enumerate(records, 1):
        values = [meant[value] for meant, value in zip(spellings, record.values, strict=False)]
        truth = Truth(record.values[-1].lower() if label_column else "", SEPARATOR.join(values) if all(values) else "")
        first_row = first_rows.setdefault(record.text, row)
        if truths.setdefault(record.text, truth) != truth:
            raise PedbError(
                f"{path}: the texts in rows {first_row} and {row}, counted from the first text, are the same, but "
                "their labels or groups are not. Mend or delete one."
            )
    return truths
