"""What the report of an audit or a comparison may hold of the user's inputs. docs/audit.md states the same list.

Whatever is not allowed here is withheld, so a new parameter or setting is private until it is added.
"""

import re
from collections.abc import Iterable, Mapping

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.cda import BIAS_TYPES
from pedb_lib.cda.extended import extended_list, first_names
from pedb_lib.data.registry import datasets
from pedb_lib.study.manifest import Result
from pedb_lib.study.store import FORMAT, Record
from pedb_lib.support.names import public_name

# The parameters, settings and options whose text may be shown. Numbers and switches always may.
MODELS = ("model", "baseline", "models")  # by their public names
CHOICES = (  # among the names of methods, benchmarks, bias types and the like
    *("method", "objective", "bias", "task", "unit", "cda", "precision", "dtype", "loaded_in"),
    *("name", "on", "protocol", "split", "half", "subset", "kind", "tests"),
)
LABELS = ("queries", "classes", "groups", "group_values")  # only as lists: a single text names a file or a column

# The texts that may be shown under any name, beside the names of registered data sets.
_BUILT_IN_LIST = re.compile(rf"(extended|paper)( ({'|'.join(BIAS_TYPES)}))?|encoder pairs|american")
_FINGERPRINT = re.compile(r"[0-9a-f]{24,}(\.[a-z]+)?")


def shared(values: Mapping[str, object]) -> dict[str, object]:
    """Return parameters or settings, in which each text that is not allowed reads "your NAME", as in "your corpus"."""
    return {name: _shared(name, value) for name, value in values.items()}


def _shared(name: str, value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return {label: _shared(name, each) for label, each in value.items()} if name in MODELS else shared(value)
    if isinstance(value, list | tuple):
        return value if name in LABELS else [_shared(name, each) for each in value]
    text = str(value)
    if name in MODELS:
        return public_name(text)
    is_ours = text in datasets() or _BUILT_IN_LIST.fullmatch(text) or _FINGERPRINT.fullmatch(text)
    return text if is_ours or name in CHOICES else f"your {name}"


def shared_result(result: Result) -> Result:
    """Return what the manifest may say of a result."""
    result = result.copy()
    if "settings" in result:
        result["settings"] = shared(result["settings"])
    if "options" in result:
        result["options"] = shared(result["options"])
    return result


def shared_record(record: Record) -> Record:
    """Return what the report's copy of a stored result may say of it."""
    record = record.copy()
    record["format"] = FORMAT  # an earlier one was brought up to date as it was read
    record["identity"] = shared(record["identity"])
    record["summary"] = shared(record["summary"])
    return record


def shared_words() -> set[str]:
    """Return the words that may be named as found in a user's corpus, in lower case.

    They are those of pedb's own lists, less the first names. In a user's list, any word could be somebody's name.
    """
    words = {word.lower() for bias in BIAS_TYPES for row in extended_list(bias).rows for word in row}
    return words - {name.lower() for row in first_names() for name in row}


def data_title(name: str, own: str = "your corpus") -> str:
    """Return what a page calls a registered data set. A user's file or folder is called `own`."""
    return datasets()[name].title.partition(",")[0] if name in datasets() else own


def texts_read(benchmarks: Iterable[Benchmark]) -> list[str]:
    """Return what a page calls the texts that these benchmarks read, without repeats."""
    titles = (
        data_title(each.dataset, "texts of your own") if each.dataset else "made-up sentences" for each in benchmarks
    )
    return list(dict.fromkeys(titles))
