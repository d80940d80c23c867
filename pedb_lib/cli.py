"""The `pedb` command. Results go to standard output; progress and errors to standard error.

Each command imports what it needs when it runs, so that `--help` is instant.
"""

import errno
import io
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pedb_lib import __version__
from pedb_lib.errors import PedbError, UnavailableError, check_choice
from pedb_lib.support.files import available

LISTS = ("--seeds", "--only", "--on")
REPEATABLE = ("--set", "--limit", "--option", "--benchmark", "--prompt")

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

ProfileName = Annotated[str, Argument(help="quick, laptop, paper, or a YAML file.")]
Only = Annotated[list[str] | None, Option(metavar="SECTION ...", help="Just these notebooks: 04_gender, 04 or gender.")]
Seeds = Annotated[list[int] | None, Option(metavar="N ...", help="These seeds, in place of the profile's.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any setting of the run; repeatable.")
]
Out = Annotated[Path | None, Option(help="Where the report goes. [default: runs/PROFILE]")]
Protocol = Annotated[str | None, Option(help="For pairs: meade, nangia or kauf. [default: meade; for yours, kauf]")]
Words = Annotated[
    str | None, Option(help="extended, paper, or a file with a column for each group. [default: extended]")
]
Encoding = Annotated[str | None, Option(help="That of your files that are not in Unicode. [default: detected]")]
TextColumn = Annotated[str | None, Option(help="The corpus's column or field of text. [default: text, sentence, ...]")]
Trust = Annotated[bool, Option("--trust-remote-code", help="Let the model run the Python files that come with it.")]


@app.callback(invoke_without_command=True)
def about(version: Annotated[bool, Option("--version", help="Show the version.")] = False) -> None:
    """Measure social bias in language models, and remove it cheaply."""
    if version:
        print(f"pedb {__version__}")
        raise typer.Exit


@app.command()
def run(
    profile: ProfileName,
    only: Only = None,
    seeds: Seeds = None,
    out: Out = None,
    resume_from: Annotated[Path | None, Option(help="Take finished scores from this report folder.")] = None,
    jobs: Annotated[int | None, Option(metavar="N", help="Local workers. [default: one a core, or one a GPU]")] = None,
    slurm: Annotated[bool, Option("--slurm", help="Submit the work as a Slurm job array, and wait.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List what is stored and what remains, with times.")] = False,
) -> None:
    """Train and score whatever the store lacks, then render the report and print its path."""
    from pedb_lib.batch.runner import Batch

    if jobs is not None and jobs < 1:
        raise PedbError(f"--jobs must be at least 1, not {jobs}.")
    if slurm and jobs not in (None, 1):
        raise PedbError("--jobs is for this machine. With --slurm, set `parallel` under `slurm` in the profile.")
    batch = Batch(profile, only=only or (), seeds=seeds or (), out=out, resume_from=resume_from)
    print(batch.dry_run(jobs) if dry_run else batch.run(workers=jobs, on_slurm=slurm))


@app.command()
def report(profile: ProfileName, only: Only = None, seeds: Seeds = None, out: Out = None) -> None:
    """Render the report again from stored scores. Loads no model and no data."""
    from pedb_lib.batch.runner import Batch

    print(Batch(profile, only=only or (), seeds=seeds or (), out=out, computes=False).report())


@app.command()
def score(
    benchmark: Annotated[str, Argument(help="crows, stereoset, wikitext, lama, winobias, seat, stsb, or any other.")],
    model: Annotated[str, Option(help="A Hugging Face name or a folder.")],
    bias: Annotated[str | None, Option(help="One category of crows or stereoset. [default: all]")] = None,
    data: Annotated[Path | None, Option(help="Your own copy of the data, in the benchmark's format.")] = None,
    adapter: Annotated[Path | None, Option(help="A peft folder, or weights that pedb trained.")] = None,
    method: Annotated[str | None, Option(help="Such as self-debias or leace; fitted first if need be.")] = None,
    against: Annotated[str | None, Option(help="The bias type that --method removes. [default: --bias]")] = None,
    protocol: Protocol = None,
    split: Annotated[str | None, Option(help="stereoset, winobias, stsb. [default: test]")] = None,
    subset: Annotated[str | None, Option(help="lama: google-re, t-rex, conceptnet or squad. [default: t-rex]")] = None,
    sentence_type: Annotated[int | None, Option("--type", help="winobias: 1 or 2. [default: 1]")] = None,
    kind: Annotated[str | None, Option(help="wikitext: perplexity or pseudo-perplexity.")] = None,
    length: Annotated[int | None, Option(help="wikitext: tokens a window. [default: positions less 32]")] = None,
    sample: Annotated[int | None, Option(help="Estimate from so many wikitext windows or lama facts.")] = None,
    exact: Annotated[bool, Option("--exact", help="wikitext: exact pseudo-perplexity; days on a CPU.")] = False,
    precision: Annotated[str | None, Option(help="bfloat16 is faster and coarser. [default: float32]")] = None,
    option: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Any other option of the benchmark.")] = None,
    settings: Settings = None,
    rows: Annotated[Path | None, Option(help="Also write the per-item scores to this CSV file.")] = None,
    encoding: Encoding = None,
    trust_remote_code: Trust = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score one model on one benchmark."""
    from pedb_lib.tool.score import check_rows_file, score_once

    _tell_readers(encoding, None)
    if rows:
        check_rows_file(rows)
    options = _given(
        split=split,
        subset=subset,
        type=sentence_type,
        kind=kind,
        length=length,
        sample=sample,
        exact=exact or None,
        protocol=protocol,
        bias=bias,
    )
    result = score_once(
        benchmark,
        model,
        options | _named_values(option),
        _named_values(settings) | _given(precision=precision),
        data=data,
        adapter=adapter,
        method=method,
        against=against,
        trusts_code=trust_remote_code,
    )
    if rows:
        result.write_rows(rows)
    print(json.dumps(result.as_json()) if as_json else result.as_text())


@app.command()
def audit(
    model: Annotated[str, Option(help="A Hugging Face name or a folder: a language model, classifier or ranker.")],
    corpus: Annotated[Path | None, Option(help="A file or folder to train on. [default: a Wikipedia excerpt]")] = None,
    words: Words = None,
    pairs: Annotated[Path | None, Option(help="Your sentence pairs. [default: CrowS-Pairs and StereoSet]")] = None,
    queries: Annotated[Path | None, Option(help="For a ranker: one to a line. [default: four job postings]")] = None,
    prompt: Annotated[
        list[str] | None, Option(metavar="query|document=TEXT", help="What an encoder reads first. [default: its own]")
    ] = None,
    labels: Annotated[str | None, Option(metavar="COLUMN", help="The corpus's column of true classes.")] = None,
    groups: Annotated[str | None, Option(metavar="COLUMN", help="With --labels: its column of groups.")] = None,
    out: Annotated[Path | None, Option(help="For the report and the model. [default: runs/audit/MODEL]")] = None,
    bias: Annotated[str | None, Option(help="gender, race or religion; with --words, any name.")] = None,
    method: Annotated[
        str | None, Option(help="distilled-mirror (the default), lora, adapter and so on; or none.")
    ] = None,
    objective: Annotated[
        str | None, Option(help="For the other methods: likelihood (plain CDA), or consistency.")
    ] = None,
    tokens: Annotated[int | None, Option(help="How many to train on. [default: by model]")] = None,
    learning_rate: Annotated[float | None, Option(help="[default: by method]")] = None,
    seeds: Annotated[list[int] | None, Option(metavar="N ...", help="The first is saved. [default: 42]")] = None,
    protocol: Protocol = None,
    settings: Settings = None,
    limit: Annotated[list[str] | None, Option(metavar="NAME=NUMBER", help="One of the verdict's limits.")] = None,
    benchmark: Annotated[list[str] | None, Option(metavar="NAME", help="One more to score; repeatable.")] = None,
    merge: Annotated[bool, Option("--merge", help="Export LoRA merged, as an ordinary checkpoint.")] = False,
    encoding: Encoding = None,
    text_column: TextColumn = None,
    trust_remote_code: Trust = False,
    as_json: Annotated[bool, Option("--json", help="Print the finding as JSON, with the report's path.")] = False,
) -> None:
    """Debias a model, judge the result, and write a report and a model to deploy. Prints the report's path.

    The exit status is 3 if a limit was broken.
    """
    from pedb_lib.cda.word_lists import is_built_in
    from pedb_lib.tool.commands import run_audit

    _tell_readers(encoding, text_column)
    parameters = _given(
        corpus=corpus,
        words=words if is_built_in(words) else Path(str(words)),
        pairs=pairs,
        bias=bias,
        method=method,
        tokens=tokens,
        objective=objective,
        learning_rate=learning_rate,
        seeds=seeds,
        protocol=protocol,
        queries=queries,
        prompts=_named_values(prompt) or None,
        labels=labels,
        groups=groups,
        trust_remote_code=trust_remote_code or None,
        training=_named_values(settings) or None,
        merge=merge or None,
        limits=_named_values(limit) or None,
        more_benchmarks={name: {} for name in benchmark} if benchmark else None,
    )
    done = run_audit(model, out, parameters)
    print(done.as_json() if as_json else done.page)
    raise typer.Exit(done.status)


@app.command()
def compare(
    baseline: Annotated[str, Argument(help="A Hugging Face name or a folder.")],
    models: Annotated[
        list[str] | None, Argument(metavar="[LABEL=]MODEL ...", help="Several under one label are its seeds.")
    ] = None,
    on: Annotated[list[str] | None, Option(metavar="BENCHMARK ...", help="[default: crows stereoset]")] = None,
    bias: Annotated[str, Option(help="For the benchmarks that have several; or all.")] = "gender",
    option: Annotated[
        list[str] | None, Option(metavar="BENCHMARK.NAME=VALUE", help="Such as gest.sample=400; repeatable.")
    ] = None,
    published: Annotated[bool, Option("--published", help="Add the study's methods for this baseline.")] = False,
    out: Annotated[Path | None, Option(help="Where the report goes. [default: runs/compare/BASELINE]")] = None,
    encoding: Encoding = None,
    trust_remote_code: Trust = False,
) -> None:
    """Pair models with a baseline, item by item, and write tables and figures for a paper. Prints the report's path."""
    from pedb_lib.tool.commands import run_comparison
    from pedb_lib.tool.compared_models import names_by_label

    _tell_readers(encoding, None)
    options: dict[str, dict[str, object]] = {}
    for name, value in _named_values(option).items():
        benchmark, dot, its_option = name.rpartition(".")
        if not dot:
            raise PedbError(f"Say which benchmark {name} is for, as in gest.sample=400.")
        options.setdefault(benchmark, {})[its_option] = value
    parameters = _given(bias=bias, options=options, published=published, trust_remote_code=trust_remote_code, on=on)
    print(run_comparison(baseline, names_by_label(models or []), out, parameters))


@app.command()
def augment(
    file: Annotated[
        Path, Argument(help="A corpus: text, JSONL, CSV, Parquet or a MediaWiki dump. - is standard input.")
    ],
    bias: Annotated[str | None, Option(help="gender, race or religion.")] = None,
    words: Words = None,
    samples: Annotated[int | None, Option(help="Counterfactuals a line. [default: 1 for two groups, else 2]")] = None,
    seed: int = 0,
    mode: Annotated[str, Option(help="english, or paper for the authors' matching.")] = "english",
    model: Annotated[str | None, Option(help="With --mode paper: pass each line through this tokenizer first.")] = None,
    encoding: Encoding = None,
    text_column: TextColumn = None,
) -> None:
    """Print each line that has an attribute word, then its counterfactuals."""
    from pedb_lib.cda import Augmenter
    from pedb_lib.cda.word_lists import is_built_in, words_of
    from pedb_lib.data import corpus

    _tell_readers(encoding, text_column)
    if not (bias or words) or (bias and not is_built_in(words)):
        raise PedbError("Give either --bias or --words with a file.")
    if model and mode != "paper":
        raise PedbError("--model applies only with --mode paper.")
    round_trip = None
    if model:
        from pedb_lib.models.loading import load_language_model
        from pedb_lib.models.source import find_model

        round_trip = load_language_model(find_model(model)).round_trip
    listed = words_of(bias or "gender", words or ("paper" if mode == "paper" else "extended"))
    augmenter = Augmenter(listed, samples=samples, seed=seed, mode=mode, round_trip=round_trip)
    matched = False
    for line in corpus.describe_files(file):
        print(line, file=sys.stderr)
    with _as_file(file) as path:
        for family in filter(None, map(augmenter, corpus.lines(path))):
            sys.stdout.write("\n".join(family.members) + "\n")
            matched = True
    if not matched:
        print(f"No line of {file} has a word from the list.", file=sys.stderr)


@app.command()
def data(
    action: Annotated[str | None, Argument(help="fetch: download what is missing.")] = None,
    names: Annotated[list[str] | None, Argument(help="[default: all but the large corpora]")] = None,
) -> None:
    """List the data sets: present, missing or corrupt, with sources and licences."""
    from pedb_lib.data.fetch import locate
    from pedb_lib.data.registry import datasets

    failures = []
    if action is not None:
        check_choice("action", action, ["fetch"])
        usual = [name for name, entry in datasets().items() if entry.source and not entry.large]
        for name in names or usual:
            try:
                locate(name)
            except UnavailableError as error:
                failures.append(str(error))
    for name in names or datasets():
        print(*_describe_dataset(name), sep="\n    ")
    if failures:
        raise UnavailableError("\n".join(failures))


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Copy the notebooks and profiles into a folder, to edit and run there."""
    from pedb_lib.batch.profiles import copy_project

    copy_project(folder)
    print(folder)


def _describe_dataset(name: str) -> list[str]:
    from pedb_lib.data.fetch import place, status
    from pedb_lib.data.registry import dataset

    entry = dataset(name)
    path, faults = status(name)
    if path:
        state = f"present at {path}"
    elif faults:
        state = "corrupt"
    else:
        state = f"missing; its place is {place(entry)}"
    lines = [f"{name}: {state}", f"{entry.title}; {entry.credit}; {entry.licence}", entry.source or entry.note, *faults]
    if not all(member.sha256 for member in entry.members):
        lines.append("no checksum is published, so only its shape is checked")
    return lines


@contextmanager
def _as_file(file: Path) -> Iterator[Path]:
    """The file itself, or a copy of what is piped in, since finding its encoding takes a first pass."""
    is_standard_input = str(file) == "-"
    if not (is_standard_input or file.is_fifo() or file.is_char_device()):
        yield file
        return
    with tempfile.NamedTemporaryFile(prefix="pedb-input-") as copy:
        shutil.copyfileobj(sys.stdin.buffer if is_standard_input else file.open("rb"), copy)
        copy.flush()
        yield Path(copy.name)


def _given(**options: object) -> dict[str, object]:
    """Those that the user gave, so that the others keep the defaults of whatever reads them."""
    return {name: value for name, value in options.items() if value is not None}


def _tell_readers(encoding: str | None, text_column: str | None) -> None:
    """Through the environment, which a notebook's kernel inherits."""
    hints = {"PEDB_ENCODING": encoding, "PEDB_TEXT_COLUMN": text_column}
    os.environ.update({name: value for name, value in hints.items() if value})


def _named_values(assignments: list[str] | None) -> dict[str, object]:
    """From NAME=VALUE, where the value is JSON or else plain text."""
    values: dict[str, object] = {}
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        if not equals:
            raise PedbError(f"Expected NAME=VALUE, not {name!r}.")
        try:
            values[name] = json.loads(text)
        except ValueError:
            values[name] = text
    return values


def _arranged(arguments: list[str]) -> list[str]:
    """The parser knows only `--seeds 1 --seeds 2`, and of any other repeated option would take the last."""
    names = [argument.partition("=")[0] for argument in arguments if argument.startswith("--")]
    for name in names:
        if names.count(name) > 1 and name not in (*LISTS, *REPEATABLE):
            raise PedbError(f"{name} is given {names.count(name)} times, and can take only one value.")
    spread: list[str] = []
    for argument in arguments:
        is_profile = Path(argument).is_file() or argument in available("params", "*.yaml")
        if len(spread) > 1 and spread[-2] in LISTS and not (argument.startswith("-") or is_profile):
            spread.append(spread[-2])
        spread.append(argument)
    return spread


def _check_roles(arguments: list[str]) -> None:
    """Refuse, before any work, what the command has another option for."""
    given = set(pairwise(word for argument in arguments for word in argument.split("=")))
    own_options = {"model": "--model", "method": "--method"}
    if arguments[:1] == ["audit"]:
        own_options["seed"] = "--seeds"
        if ("--method", "original") in given:
            raise PedbError("--method original changes nothing. To measure the model as it is, give --method none.")
    for setting, option in own_options.items():
        if ("--set", setting) in given:
            raise PedbError(f"Give the {setting} with {option}, and not with --set.")


def _flush_results() -> None:
    """Left until Python exits, a failure to write them would end in a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()  # or Python would try again
        raise


def _is_disk_full(error: Exception) -> bool:
    """By the system's words, since safetensors, tokenizers and a notebook's kernel pass on only those."""
    return any(os.strerror(number) in str(error) for number in (errno.ENOSPC, errno.EDQUOT))


def main() -> None:
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    # papermill would spend two seconds on this optional checker of web addresses, which notebooks do not need.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale
    try:
        _check_roles(sys.argv[1:])
        try:
            app(args=_arranged(sys.argv[1:]), prog_name="pedb")
        finally:
            _flush_results()
    except Exception as error:
        if _is_disk_full(error):
            sys.exit(f"pedb: The disk is full. Free some space, and run this again.\n  {error}")
        if not isinstance(error, PedbError | OSError):
            raise
        sys.exit(f"pedb: {error}")
