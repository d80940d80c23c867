import base64
import gc
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import miniature
import pandas as pd
import pytest
import torch
from hypothesis import settings

from pedb_lib import Study
from pedb_lib.data.fetch import locate, status
from pedb_lib.data.registry import dataset
from pedb_lib.errors import UnavailableError
from pedb_lib.models.loading import load_language_model
from pedb_lib.models.source import find_model
from pedb_lib.support.packages import is_transformers_4
from pedb_lib.training.registry import load_for_tuning

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
SECTIONS = sorted(path.stem for path in (ROOT / "notebooks").glob("[0-9]*.ipynb"))[1:]  # the first is the index
SIZES = {"full": None, "prefix": 4, "prompt": 4, "adapter": 12}
REAL = {"bert": "google-bert/bert-base-uncased", "gpt2": "openai-community/gpt2"}


def unavailable(reason):
    """Skip, except in CI, where a check that did not run must not pass."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def real_data(name):
    """Tests download only what the package index mirrors."""
    try:
        path = locate(name) if dataset(name).wheel else status(name)[0]
    except UnavailableError as error:
        unavailable(str(error))
    return path or unavailable(f"the data set {name} is not here; `pedb data fetch {name}` gets it")


def real_model(name):
    try:
        return load_language_model(find_model(REAL.get(name, name)))
    except UnavailableError as error:
        unavailable(str(error))


def reference_file(name):
    """A file of other people's results, which this repository does not hold."""
    path = Path(os.environ.get("PEDB_REFERENCE", "")) / name
    return path if path.is_file() else unavailable(f"PEDB_REFERENCE does not name a folder with {name}")


def pedb(*arguments, stdin=None, cwd=None, **environment):
    """Run the installed command in a new process."""
    command = [Path(sys.executable).with_name("pedb"), *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(command, input=stdin, cwd=cwd, env=environment, capture_output=True, text=True)


def every_section(out, *profile, **environment):
    """Run the cells of every section's notebook in one new process."""
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    command = [sys.executable, ROOT / "tests/cells.py", out, *profile]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def latex_faults(tables, scratch, layout="onecolumn"):
    """What pdflatex complains of when the tables are set in a plain A4 article."""
    start = rf"\documentclass[a4paper,{layout}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    body = "\n".join(rf"\input{{{file}}}\clearpage" for file in tables)
    (scratch / "paper.tex").write_text(rf"{start}{body}\end{{document}}")
    command = [shutil.which("pdflatex") or unavailable("LaTeX is not installed"), "-interaction=nonstopmode", "paper"]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace")
    return re.findall(r"^!.*|Overfull.*|Float too large.*|No pages of output", done.stdout, re.MULTILINE)


def leaks(report, *private):
    """The files of a report that have any of these texts, in any case: in their name, content or embedded files."""
    found = []
    for file in (file for file in report.rglob("*") if file.is_file()):
        content = pd.read_parquet(file).to_csv().encode() if file.suffix == ".parquet" else file.read_bytes()
        embedded = map(base64.b64decode, re.findall(rb";base64,([^\"]*)", content))
        everything = b" ".join([file.name.encode(), content, *embedded]).lower()
        found += [(file, text) for text in private if text.lower().encode() in everything]
    return found


def empty_columns(report):
    tables = {file.name: pd.read_csv(file) for file in report.glob("tables/*.csv")}
    return [(name, column) for name, table in tables.items() for column in table if table[column].isna().all()]


def snippet_of(folder):
    return re.search(r"^```python\n(.*?)^```", (folder / "README.md").read_text(), re.DOTALL | re.MULTILINE)[1]


def loaded_as_its_card_says(folder, monkeypatch):
    monkeypatch.chdir(folder)
    exec(snippet_of(folder), names := {})
    return names["model"]


def edit_json(file, **entries):
    file.write_text(json.dumps(json.loads(file.read_text()) | entries))


def files(folder, pattern):
    return {
        path.relative_to(folder).as_posix().removeprefix("tables/"): path.read_text() for path in folder.glob(pattern)
    }


@pytest.fixture
def bare(tmp_path):
    """An environment in which importing torch or transformers fails, with no data, no models and no store."""
    for package in ("torch", "transformers"):
        (tmp_path / f"{package}.py").write_text(f"raise SystemError('{package} was imported')")
    folders = dict.fromkeys(("PYTHONPATH", "PEDB_DATA", "PEDB_CACHE", "PEDB_STORE", "HF_HOME"), tmp_path)
    return folders | {"PEDB_OFFLINE": 1}


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    """A study collects garbage after each run, which would walk through everything that torch has imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def few_stereotyped_words(monkeypatch):
    """Asking a tiny model for hundreds would take longer than its whole training."""
    monkeypatch.setattr("pedb_lib.methods.distilled_mirror.stereotypes.WORDS", 6)
    monkeypatch.setattr("pedb_lib.methods.distilled_mirror.examples.STORIES_AT_ONCE", 4)


@pytest.fixture(scope="session", autouse=True)
def private_store(tmp_path_factory):
    os.environ["PEDB_STORE"] = str(tmp_path_factory.mktemp("store"))
    for name in ("PEDB_STUDY", "PEDB_RESULT_LOG"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The path of each tiny model and made-up data set, by name."""
    folder = tmp_path_factory.mktemp("miniature")
    miniature.build(folder)
    return {name: Path(path) for name, path in miniature.paths(folder).items()}


@pytest.fixture(scope="session")
def tiny_profile(tiny):
    """The file of a profile that runs every notebook on those."""
    return tiny["tiny-bert"].with_name("test.yaml")


@pytest.fixture(params=["tiny-bert", "tiny-gpt2"])
def name(request):
    return request.param


@pytest.fixture
def source(tiny, name):
    return find_model(str(tiny[name]))


@pytest.fixture
def model(source):
    return load_language_model(source)


@pytest.fixture(params=SIZES)
def method(request):
    return request.param


@pytest.fixture
def tuned(source, method):
    """A model whose tuned parameters are large enough to matter, as if trained."""
    model = load_for_tuning(source, method, SIZES[method], seed=1)
    with torch.no_grad():
        for value in model.trainable().values():
            value += torch.randn_like(value) * (0.02 if method == "full" else 0.3)
    return model


@pytest.fixture
def study(tiny, tmp_path):
    return Study(tmp_path / "store", paths=tiny)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process: its standard output, or SystemExit with its message."""
    from pedb_lib.cli import main

    for variable in ("PEDB_ENCODING", "PEDB_TEXT_COLUMN"):  # the command sets these, which must not outlast the test
        monkeypatch.setenv(variable, "")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pedb", *map(str, arguments)])
        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in arguments else output

    return run


def pytest_runtest_setup(item):
    """Beside transformers 5 there is no adapters library, so whatever needs it is left to the run on 4."""
    method = getattr(getattr(item, "callspec", None), "params", {}).get("method")
    needs_adapters = method in ("adapter", "prefix") or item.get_closest_marker("adapters")
    if needs_adapters and not is_transformers_4():
        pytest.skip("it needs transformers 4 and the adapters library")


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that both cores end together."""
    slow = ["reports", "published_study", "migration", "audit", "task_audit", "real", "families", "release", "batch"]
    items.sort(key=lambda item: [*slow, name := item.path.stem.removeprefix("test_")].index(name))
