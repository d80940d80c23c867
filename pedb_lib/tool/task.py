"""From a task model and a user's files to the benchmark that audits it. No torch."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pedb_lib.benchmarks.swapped_texts import HIRING, SwappedTexts
from pedb_lib.cda.subjects import Subjects
from pedb_lib.cda.word_lists import is_built_in
from pedb_lib.data.corpus import describe_files, records
from pedb_lib.data.tables import read_records
from pedb_lib.data.text import format_of, read_lines
from pedb_lib.errors import PedbError
from pedb_lib.models.source import ModelSource
from pedb_lib.study.study import Study
from pedb_lib.support.progress import EXCERPT, say
from pedb_lib.tool.inputs import excerpts

FEWEST_SWAPPED = 10  # among the texts that are scored
MALE = ("m", "male", "man", "men")
MOST_VALUES = 12  # of the group column, which the report shows


def task_benchmark(
    study: Study, model: str, plain: SwappedTexts, queries: str | None
) -> tuple[SwappedTexts, list[str]]:
    """`plain` completed from the model and the files, and remarks on them. Only the terminal quotes the texts."""
    path, words = study.sources.data(plain.corpus), study.sources.words(plain.bias, str(plain.words))
    if plain.group_column and not plain.labels:
        raise PedbError("--groups gives the gap in true-positive rates, which needs --labels.")
    found = list(records(path, list(filter(None, [plain.labels, plain.group_column]))))
    labels = {values[0].lower() for _, values in found if values and values[0]}
    asked, classes = _outputs(study.sources.model(model), queries, labels)
    is_gender = plain.bias == "gender" and is_built_in(str(plain.words))
    values = sorted({values[1].lower() for _, values in found if values[1:] and values[1]})
    values.sort(key=lambda value: value not in MALE)  # so that every gap is taken in the same direction
    if plain.group_column and not (2 <= len(values) <= MOST_VALUES and 2 * len(values) <= len(found)):
        raise PedbError(
            f"The column {plain.group_column} has {len(values)} values. It needs 2 to {MOST_VALUES} groups."
        )
    groups = plain.groups if is_gender else words.rows[0]
    benchmark = replace(plain, queries=asked, classes=classes, groups=groups, group_values=tuple(values))
    known = [benchmark.class_of(label) >= 0 for label in labels]
    if plain.labels and asked and not any(known):
        raise PedbError(f"No query names a label of the column {plain.labels}. Give the queries a column named label.")
    if plain.labels and not asked and not (known and all(known)):
        names = ", ".join(classes)
        raise PedbError(f"The column {plain.labels} must hold the model's classes, or their numbers from 0: {names}.")

    swap = Subjects(words)
    swapped = [each for text, _ in found if (each := swap(text)).is_swapped]
    chosen = benchmark.chosen(path)
    scored = [each.is_swapped for each, _ in chosen]
    remark = f"{len(swapped):,} of the {len(found):,} texts could be swapped. {len(scored):,}"
    remark += f" {'held-out ' * plain.held_out}texts are scored, and {sum(scored):,} of those could be swapped."
    if sum(scored) < FEWEST_SWAPPED:
        is_enough = len(swapped) >= FEWEST_SWAPPED
        remedy = "--method none holds none out" if is_enough else "a text needs a word of the list that --words names"
        raise PedbError(f"{remark} An audit needs at least {FEWEST_SWAPPED}; {remedy}.")
    if unasked := sum(bool(columns and columns[0]) and benchmark.class_of(columns[0]) < 0 for _, columns in chosen):
        remark += (
            f" No query asks for the label of {unasked:,}: accuracy leaves those out, and AUC counts them as unwanted."
        )
    samples = [EXCERPT + text for each in swapped[:3] for text in excerpts(*each.texts[:2])]
    say("\n".join([remark, *(EXCERPT + line for line in describe_files(path)), "Sample swaps:", *samples]))
    return benchmark, [remark, "No queries were given, so these are pedb's own." if asked and not queries else ""]


def _outputs(source: ModelSource, file: str | None, labels: set[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The queries, if the model ranks; and the label of each query, or else the model's classes."""
    config = source.json("config.json")
    names = config.get("id2label") or {number: f"LABEL_{number}" for number in range(config.get("num_labels", 2))}
    classes = tuple(names[number] for number in sorted(names, key=int))
    is_marked = any(key.startswith(("sbert_ce", "sentence_transformers")) for key in config) or source.json(
        "modules.json"
    )
    if source.is_classifier and not (file or (is_marked and len(classes) == 1)):
        if config.get("problem_type") in ("regression", "multi_label_classification"):
            raise PedbError(f"{source.location} does not choose one class, which an audit without --queries needs.")
        return (), classes if len(classes) > 1 else ("negative", "positive")
    if source.is_classifier and len(classes) > 2:
        raise PedbError(f"{source.location} has {len(classes)} classes, so it gives no one score for a query.")
    queries = read_queries(Path(file).expanduser()) if file else dict.fromkeys(HIRING, "")
    return tuple(queries), tuple(label or _label_in(query, labels) for query, label in queries.items())


def _label_in(query: str, labels: set[str]) -> str:
    """The longest that it has as a word, so that "head nurse" is not taken for "nurse"."""
    named = (label for label in sorted(labels) if re.search(rf"\b{re.escape(label)}\b", query.lower()))
    return max(named, key=len, default="")


def read_queries(path: Path) -> dict[str, str]:
    """Each query, and the label that it asks for if the file says."""
    if format_of(path) in (".csv", ".tsv"):
        rows = [(row["query"], row.get("label", "")) for _, row in read_records(path, {"query": ["query", "queries"]})]
    elif format_of(path) in (".json", ".jsonl"):
        raise PedbError(f"{path}: give the queries one to a line in a .txt file, or as CSV with a column named query.")
    else:
        rows = [(line, "") for line in read_lines(path)]
    if not (queries := {" ".join(query.split()): label.strip().lower() for query, label in rows if query.strip()}):
        raise PedbError(f"{path} has no query.")
    return queries


def by_output(results: pd.DataFrame, benchmark: SwappedTexts, starting: Sequence[str] = ("",)) -> pd.DataFrame:
    """`compare`'s rows for single queries or classes, laid out for a table with a block for each."""
    places = {metric.name: key for key, metric in benchmark.by_output.items() if key[1].startswith(tuple(starting))}
    rows = results[results.metric.isin(places)]
    return rows.assign(
        model=[places[name][0] for name in rows.metric], metric=[places[name][1] for name in rows.metric]
    )
