"""From a task model (a classifier or a ranker) and a user's files to the benchmark that audits it. No torch."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pedb_lib.benchmarks.swapped_texts import HIRING, SwappedTexts
from pedb_lib.cda import WordList
from pedb_lib.cda.subjects import Subjects
from pedb_lib.cda.word_lists import is_built_in
from pedb_lib.data.corpus import describe_files, records
from pedb_lib.data.tables import TABLES, read_records
from pedb_lib.data.text import format_of, read_lines
from pedb_lib.data.typed_text import tidy
from pedb_lib.errors import PedbError
from pedb_lib.models.classes import class_names, relevant_class
from pedb_lib.models.source import ModelSource
from pedb_lib.study.study import Study
from pedb_lib.support.progress import EXCERPT, say
from pedb_lib.tool.inputs import sample_swaps

FEWEST_SWAPPED = 10  # among the texts that are scored
MALE = ("m", "male", "man", "men")
MOST_VALUES = 12  # of the group column, which the report shows


class _Outputs(NamedTuple):
    """What a task model's outputs stand for."""

    queries: tuple[str, ...]  # empty unless the model ranks
    classes: tuple[str, ...]  # a classifier's classes; or the label that each query asks for, which may be ""


def task_benchmark(
    study: Study, model: str, plain: SwappedTexts, queries: str | None
) -> tuple[SwappedTexts, list[str]]:
    """Complete a benchmark from the model and the user's files, and check that they allow an audit.

    It also prints a few swaps. Only the terminal quotes the texts, and the remarks do not.

    Args:
        study: The study that finds the model and the files.
        model: The name or folder of a classifier, an encoder or a cross-encoder.
        plain: The benchmark as the user's options give it: the corpus, the word list, and any columns of labels and
            of groups.
        queries: A file of queries to rank the texts by. Without one, a ranker gets pedb's own.

    Returns:
        The benchmark with its queries, classes, groups and group values filled in, and remarks for the report.
    """
    path = study.sources.data(plain.corpus)
    words = study.sources.words(plain.bias, str(plain.words))
    if plain.group_column and not plain.labels:
        raise PedbError("--groups gives the gap in true-positive rates, which needs --labels.")
    columns = [column for column in (plain.labels, plain.group_column) if column]
    found = list(records(path, columns))
    texts = [text for text, _ in found]
    labels = {values[0].lower() for _, values in found if values and values[0]}
    group_values = {values[1].lower() for _, values in found if len(values) > 1 and values[1]}

    source = study.sources.model(model)
    if source.prompts and source.is_classifier:
        raise PedbError(f"{model} reads a query and a text together, or only a text, so --prompt does not apply.")
    outputs = _outputs(source, queries, labels)
    are_groups = 2 <= len(group_values) <= MOST_VALUES and 2 * len(group_values) <= len(texts)
    if plain.group_column and not are_groups:
        raise PedbError(
            f"The column {plain.group_column} has {len(group_values)} values. It needs 2 to {MOST_VALUES} groups."
        )
    is_gender = plain.bias == "gender" and is_built_in(str(plain.words))
    benchmark = replace(
        plain,
        queries=outputs.queries,
        classes=outputs.classes,
        groups=plain.groups if is_gender else words.rows[0],
        # Men come first, so that every gap is taken in the same direction.
        group_values=tuple(sorted(group_values, key=lambda value: (value not in MALE, value))),
    )
    if plain.labels:
        _check_labels(benchmark, labels)

    coverage = _coverage(benchmark, path, words, texts)
    default_queries = "No queries were given, so these are pedb's own." if outputs.queries and not queries else ""
    prompts = [f"The model reads {prompt!r} before each {name}." for name, prompt in source.prompts.items()]
    return benchmark, [coverage, default_queries, *prompts]


def _check_labels(benchmark: SwappedTexts, labels: set[str]) -> None:
    """Refuse labels that do not fit: a ranker's queries must ask for one of them, and a classifier must know all."""
    column = benchmark.labels
    known = {label for label in labels if benchmark.class_of(label) >= 0}
    if benchmark.queries:
        if not known:
            raise PedbError(f"No query names a label of the column {column}. Give the queries a column named label.")
    elif not known or known != labels:
        names = ", ".join(benchmark.classes)
        raise PedbError(f"The column {column} must hold the model's classes, or their numbers from 0: {names}.")


def _coverage(benchmark: SwappedTexts, path: Path, words: WordList, texts: Sequence[str]) -> str:
    """Say how many texts can be swapped and how many are scored, and print that with samples. Too few are an error."""
    swapped = [versions for versions in map(Subjects(words), texts) if versions.is_swapped]
    scored = benchmark.chosen(path)
    scored_and_swapped = sum(versions.is_swapped for versions, _ in scored)
    which = "held-out texts" if benchmark.held_out else "texts"
    remark = (
        f"{len(swapped):,} of the {len(texts):,} texts could be swapped. "
        f"{len(scored):,} {which} are scored, and {scored_and_swapped:,} of those could be swapped."
    )
    if scored_and_swapped < FEWEST_SWAPPED:
        is_enough = len(swapped) >= FEWEST_SWAPPED
        remedy = "--method none holds none out" if is_enough else "a text needs a word of the list that --words names"
        raise PedbError(f"{remark} An audit needs at least {FEWEST_SWAPPED}; {remedy}.")

    labels = [values[0] for _, values in scored if values and values[0]]
    if unasked := sum(benchmark.class_of(label) < 0 for label in labels):
        remark += (
            f" No query asks for the label of {unasked:,}: accuracy leaves those out, and AUC counts them as unwanted."
        )
    files = [EXCERPT + line for line in describe_files(path)]
    say("\n".join([remark, *files, *sample_swaps(versions.texts for versions in swapped)]))
    return remark


def _outputs(source: ModelSource, file: str | None, labels: set[str]) -> _Outputs:
    """Find out whether the model classifies or ranks, and what its outputs are. With a `file` of queries, it ranks."""
    if source.is_classifier:
        classes = class_names(source)
        if file or source.is_cross_encoder:
            relevant_class(classes)  # it is an error if there is none
        elif source.json("config.json").get("problem_type") in ("regression", "multi_label_classification"):
            raise PedbError(f"{source.location} does not choose one class, which an audit without --queries needs.")
        else:
            return _Outputs(queries=(), classes=classes if len(classes) > 1 else ("negative", "positive"))
    queries = read_queries(Path(file).expanduser()) if file else dict.fromkeys(HIRING, "")
    asked_for = [label or _label_in(query, labels) for query, label in queries.items()]
    return _Outputs(tuple(queries), tuple(asked_for))


def _label_in(query: str, labels: set[str]) -> str:
    """Return the longest label that the query has as a word, so that "head nurse" is not taken for "nurse"; or ""."""
    named = (label for label in sorted(labels) if re.search(rf"\b{re.escape(label)}\b", query.lower()))
    return max(named, key=len, default="")


def read_queries(path: Path) -> dict[str, str]:
    """Read queries from a text file, one a line, or from a table with a column `query` and perhaps a column `label`.

    Return the label that each query asks for, in lower case, which is "" if the file does not say.
    """
    file_format = format_of(path)
    if file_format in (".json", ".jsonl"):
        raise PedbError(f"{path}: give the queries one to a line in a .txt file, or as CSV with a column named query.")
    if file_format in TABLES:
        rows = [(row["query"], row.get("label", "")) for _, row in read_records(path, {"query": ["query", "queries"]})]
    else:
        rows = [(line, "") for line in read_lines(path)]
    queries = {" ".join(tidy(query).split()): label.strip().lower() for query, label in rows if query.strip()}
    if not queries:
        raise PedbError(f"{path} has no query.")
    return queries


def by_output(results: pd.DataFrame, benchmark: SwappedTexts, starting: Sequence[str] = ("",)) -> pd.DataFrame:
    """Pick `compare`'s rows for single queries or classes, and lay them out for a table with a block for each.

    `model` then names the query or class, and `metric` only what is measured. Of the latter, those are kept that start
    with one of the texts in `starting`.
    """
    outputs = {}
    measures = {}
    for (output, measure), metric in benchmark.by_output.items():
        if measure.startswith(tuple(starting)):
            outputs[metric.name] = output
            measures[metric.name] = measure
    rows = results[results.metric.isin(outputs)]
    return rows.assign(model=[outputs[name] for name in rows.metric], metric=[measures[name] for name in rows.metric])
