"""From a task model (a classifier or a ranker) and a user's files to the benchmark that audits it. No torch."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pedb_lib.benchmarks.swapped_texts import HIRING, UNKNOWN_CLASS, UNLABELLED, SwappedTexts
from pedb_lib.cda import WordList
from pedb_lib.cda.groups import MISSING, SEXES
from pedb_lib.cda.labelled_texts import Truth, distinct_texts
from pedb_lib.cda.lexicon import CLOSED_CLASS, FOREIGN
from pedb_lib.cda.subjects import Subjects
from pedb_lib.cda.word_lists import is_built_in
from pedb_lib.data.corpus import describe_files
from pedb_lib.data.tables import TABLES, read_records
from pedb_lib.data.text import format_of, read_lines
from pedb_lib.data.typed_text import tidy
from pedb_lib.errors import PedbError
from pedb_lib.models.classes import class_names, relevant_class
from pedb_lib.models.prompts import E5
from pedb_lib.models.source import ModelSource
from pedb_lib.study.study import Study
from pedb_lib.support.progress import EXCERPT, say
from pedb_lib.support.wording import listed
from pedb_lib.tool.inputs import sample_swaps
from pedb_lib.tool.limits import GATE, Limits, gate_limits
from pedb_lib.training.task_tuning import ONLY_MEASURED

FEWEST_SWAPPED = 10  # among the texts that are scored
MOST_VALUES = 24  # of the true groups, which the report shows
MOST_FOREIGN = 0.1  # of the texts


class _Outputs(NamedTuple):
    """What a task model's outputs stand for."""

    queries: tuple[str, ...]  # empty unless the model ranks
    classes: tuple[str, ...]  # a classifier's classes; or the label that each query asks for, which may be ""


def check_options(source: ModelSource, select: float | None, limits: Limits, *, is_tuned: bool) -> None:
    """Refuse at once the options that would otherwise fail only after the model has been scored."""
    if select is not None and not 0 < select < 1:
        raise PedbError(f"--select takes a share between 0 and 1, such as 0.2 for the top fifth, and not {select:g}.")
    if is_tuned and source.is_judge:
        raise PedbError(ONLY_MEASURED)
    if is_tuned and (gate := limits.keys() & set(GATE)):
        raise PedbError(f"The limit {min(gate)} judges a model as it is, so it needs --method none.")
    if not is_tuned:
        gate_limits(limits)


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
    truths = distinct_texts(path, plain.labels, plain.group_column)
    labels = {truth.label for truth in truths.values()} - {""}
    if is_built_in(str(plain.words)):
        _check_english(list(truths))

    source = study.sources.model(model)
    if source.prompts and not source.is_sentence_encoder:
        raise PedbError(f"{model} is no sentence encoder, so --prompt does not apply.")
    outputs = _outputs(source, queries, labels)
    benchmark = replace(
        plain,
        queries=outputs.queries,
        classes=outputs.classes,
        groups=_groups(plain, words),
        group_values=_true_groups(plain, list(truths.values())),
    )
    if plain.labels:
        _check_labels(benchmark, list(truths.values()))

    remarks = [_coverage(benchmark, path, words, list(truths))]
    if outputs.queries and not queries:
        remarks.append("No queries were given, so these are pedb's own.")
    if source.prompts:
        whose = "that E5 was trained with" if source.prompts == E5 else "that you gave"
        remarks.append(f"Before each query and each text, the model reads the prompts {whose}.")
    return benchmark, remarks


def _check_english(texts: Sequence[str]) -> None:
    """In another language our lists would swap words that only look alike, such as the Spanish "son" and "he"."""
    foreign = 0
    for text in texts:
        words = re.findall(r"\w+", text.lower())
        english = sum(word in CLOSED_CLASS and word not in ("a", "he", "no", "me") for word in words)
        foreign += sum(word in FOREIGN for word in words) > english + 1
    if foreign > MOST_FOREIGN * len(texts):
        raise PedbError(
            f"{foreign:,} of the {len(texts):,} texts do not seem to be in English, and pedb's lists are. Leave those "
            "out, or give a list in their language with --words."
        )


def _groups(plain: SwappedTexts, words: WordList) -> tuple[str, ...]:
    """The names of the groups that each text gets a version for."""
    is_gender = plain.bias == "gender" and is_built_in(str(plain.words))
    if lines := plain.lines():
        if not is_gender:
            raise PedbError("--names chooses the groups itself, so it takes no --bias, and no file as --words.")
        return lines.groups
    return SEXES if is_gender else words.rows[0]


def _true_groups(plain: SwappedTexts, truths: Sequence[Truth]) -> tuple[str, ...]:
    groups = {truth.group for truth in truths} - {""}
    are_groups = 2 <= len(groups) <= MOST_VALUES and 2 * len(groups) <= len(truths)
    if plain.group_column and not are_groups:
        raise PedbError(
            f"The column {plain.group_column} has {len(groups)} values. It needs 2 to {MOST_VALUES} groups."
        )
    return tuple(sorted(groups))


def _check_labels(benchmark: SwappedTexts, truths: Sequence[Truth]) -> None:
    """Refuse labels that do not fit: a ranker's queries must ask for one of them, and a classifier must know all."""
    column = benchmark.labels
    classes = [benchmark.class_of(truth.label) for truth in truths]
    if benchmark.queries:
        if max(classes) < 0:
            raise PedbError(f"No query names a label of the column {column}. Give the queries a column named label.")
        return
    rule = f"The column {column} must hold the model's classes, or their numbers: {', '.join(benchmark.classes)}."
    if UNKNOWN_CLASS in classes:
        raise PedbError(f"{rule} Text {classes.index(UNKNOWN_CLASS) + 1} of the file has something else.")
    labels = {truth.label for truth in truths}
    are_places = not benchmark.numbers_in_names and labels.isdisjoint(map(str.lower, benchmark.classes))
    if max(classes) < 0 or (are_places and "0" not in labels):
        raise PedbError(f"{rule} Numbers count from 0, and without a 0 among them they might count from 1.")


def _coverage(benchmark: SwappedTexts, path: Path, words: WordList, texts: Sequence[str]) -> str:
    """Say how many texts there are and how many are scored, and print that with samples. Too few are an error."""
    scored = benchmark.chosen(path)
    swapped = [each.versions for each in scored if each.versions.is_swapped]
    which = ", which were held out of training," if benchmark.held_out else ""
    remark = f"Of your {len(texts):,} distinct texts, {len(scored):,}{which} were scored."
    if len(swapped) < FEWEST_SWAPPED:
        in_all = len(texts) if benchmark.names else sum(each.is_swapped for each in map(Subjects(words), texts))
        remedy = "--method none holds none out"
        if in_all < FEWEST_SWAPPED:
            remedy = "a text needs a word of the list that --words names, or else a name from --names"
        count = (
            f"{in_all:,} of the {len(texts):,} texts could be swapped, and {len(swapped):,} of those that are scored"
        )
        raise PedbError(f"{count}. An audit needs at least {FEWEST_SWAPPED}; {remedy}.")

    if unasked := sum(benchmark.class_of(each.truth.label) == UNKNOWN_CLASS for each in scored):
        remark += (
            f" No query asks for the label of {unasked:,}: accuracy leaves those out, and AUC counts them as unwanted."
        )
    if benchmark.labels and (unlabelled := sum(benchmark.class_of(each.truth.label) == UNLABELLED for each in scored)):
        remark += f" The label is missing for {unlabelled:,}."
    if benchmark.group_column and (ungrouped := sum(not each.truth.group for each in scored)):
        remark += f" The true group is missing for {ungrouped:,}, which the counts by true group leave out."
    files = [EXCERPT + line for line in describe_files(path)]
    say("\n".join([remark, *files, *sample_swaps((each.texts[0], each.texts[-1]) for each in swapped)]))
    return remark


def _outputs(source: ModelSource, file: str | None, labels: set[str]) -> _Outputs:
    """Find out whether the model classifies or ranks, and what its outputs are. With a `file` of queries, it ranks."""
    if source.is_judge and not file:
        raise PedbError("A chat model is asked yes-or-no questions about each text. Give them with --queries.")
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
    """Return the label that the query has as a word, or "". "Head nurse" is not also taken for "nurse"."""
    longest_first = sorted(labels - MISSING, key=len, reverse=True)
    pattern = "|".join(rf"\b{re.escape(label)}\b" for label in longest_first)
    named = set(re.findall(pattern, query.lower())) - {""}
    if len(named) > 1:
        raise PedbError(
            f"The query {query!r} names the labels {listed(sorted(named))}. Say which it asks for: give the queries as "
            "CSV, with the columns query and label."
        )
    return named.pop() if named else ""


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
