"""`pedb audit` and `pedb compare`: execute one notebook, and render it as a report of one page."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pedb_lib.batch.job import Job
from pedb_lib.batch.local import run_locally
from pedb_lib.batch.profiles import Parameters, notebook_of
from pedb_lib.batch.publish import INDEX, PARTS, Rendered, check_folder, publish, render
from pedb_lib.display.shown import FINDING
from pedb_lib.errors import PedbError
from pedb_lib.models.source import ModelSource, find_model, hub_name
from pedb_lib.parameters import read_parameters
from pedb_lib.study import result_log
from pedb_lib.study.job_config import JobConfig
from pedb_lib.study.manifest import MANIFEST, read_manifest
from pedb_lib.study.store import default_store
from pedb_lib.support.files import digest, project_folder, unused_name
from pedb_lib.support.progress import say
from pedb_lib.tool.card import is_export
from pedb_lib.tool.verdict import LIMIT_BROKEN, UNCHECKED

AUDITS = {  # each notebook, and what its kind of model is called in an error
    "audit": "a language model",
    "audit_task": "audited on your texts",
    "audit_encoder": "a sentence encoder without --corpus",
}
FAILURES = {  # by exit status
    UNCHECKED: "A check could not be made, so the model did not pass the audit.",
    LIMIT_BROKEN: "A limit was broken, so the model did not pass the audit.",
}


class Audit(NamedTuple):
    """A finished audit: its report's page, and the status with which the command exits."""

    page: Path
    status: int

    def as_json(self) -> str:
        """The finding, with the page's path. A notebook that an earlier release wrote leaves no finding."""
        file = self.page.with_name(FINDING)
        finding = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
        return json.dumps(finding | {"page": str(self.page)})


def run_audit(model: str, out: Path | None, options: Parameters) -> Audit:
    """Write the report, and print the finding on standard error. `options` are the notebook's parameters."""
    options = {name: _absolute_file(name, value) for name, value in options.items()}
    source = find_model(model)
    notebook = _audit_notebook(model, source, options)
    if options.get("method") == "none" and "limits" in options and notebook.stem != "audit_task":
        raise PedbError("--limit judges a changed model, and --method none changes nothing. Leave out one of them.")

    model = model if source.revision else str(Path(source.location).absolute())
    subject = digest(hub_name(model))
    out = (out or _default_out("audit", Path(model).name, subject)).absolute()
    export = out / "model"
    _check_apart([model, str(options.get("corpus", ""))], out, export)
    job = _execute(f"Auditing {model}", notebook, {"model": model, "folder": str(export), **options}, out, subject)

    # An earlier audit's export would pass for this one's.
    if is_export(export) and not result_log.read(job.result_log, "export", bool):
        say(f"What was in {export} is now in {export.rename(unused_name(export))}")
    status = 0
    for outcome in result_log.read(job.result_log, "outcome", dict):
        say("\n".join(["", *outcome["lines"], ""]))
        status = max(status, outcome["status"])
    if status:
        say(f"pedb: {FAILURES[status]}")
    return Audit(out / "index.html", status)


def _absolute_file(option: str, value: object) -> object:
    if not isinstance(value, Path):
        return value
    if not value.exists():
        raise PedbError(f"--{option}: there is no file or folder {value}.")
    return str(value.absolute())


def _audit_notebook(model: str, source: ModelSource, options: Parameters) -> Path:
    """The one for this kind of model. It must take all the options."""
    has_texts = "corpus" in options
    is_judge = source.is_judge and "queries" in options
    if (source.is_classifier or is_judge) and not has_texts:
        kind = "asked questions as a judge" if is_judge else "a classifier or a cross-encoder"
        raise PedbError(f"{model} is {kind}, which is audited on your texts: give --corpus.")
    if source.is_classifier or is_judge or (source.is_sentence_encoder and has_texts):
        name = "audit_task"
    elif source.is_sentence_encoder:
        name = "audit_encoder"
    else:
        name = "audit"
    defaults, _ = read_parameters(notebook_of(name))
    if unknown := sorted(options.keys() - defaults.keys()):
        raise PedbError(f"{model} is {AUDITS[name]}, so --{unknown[0].replace('_', '-')} does not apply.")
    return notebook_of(name)


def run_comparison(baseline: str, models: dict[str, list[str]], out: Path | None, options: Parameters) -> Path:
    """Return the report's page. `models` has each label's seeds, and `options` the notebook's other parameters."""
    subject = digest(hub_name(baseline))
    baseline = _absolute_model(baseline)
    models = {label: [_absolute_model(model) for model in seeds] for label, seeds in models.items()}
    out = (out or _default_out("compare", Path(baseline).name, subject)).absolute()
    _check_apart([baseline, *(model for seeds in models.values() for model in seeds)], out)
    parameters = {"baseline": baseline, "models": models, **options}
    _execute(f"Comparing with {baseline}", notebook_of("compare"), parameters, out, subject)
    return out / "index.html"


def _absolute_model(model: str) -> str:
    """The manifest keeps no more of an absolute path than tells it from the others."""
    folder = Path(model).expanduser()
    return str(folder.absolute()) if folder.is_dir() else model


def _default_out(command: str, name: str, subject: str) -> Path:
    """The folder is named after the model, with a suffix if another model of that name has it."""
    out = project_folder() / "runs" / command / name
    is_taken = read_manifest(out)["subject"] not in ("", subject)
    return out.with_name(f"{name}-{subject[:6]}") if is_taken else out


def _check_apart(inputs: Iterable[str], out: Path, export: Path | None = None) -> None:
    """Results are keyed by the content of their inputs, which must not change as the results are written."""
    folders = [Path(name).resolve() for name in inputs if name and Path(name).is_dir()]
    for folder in folders:
        is_replaced = export and folder.is_relative_to(export.resolve())
        if out.resolve().is_relative_to(folder) or is_replaced:
            raise PedbError(f"The output in {out} would change {folder}. Give another --out.")
        if default_store().is_relative_to(folder):
            remedy = "Work in another folder, or set PEDB_STORE."
            raise PedbError(f"The store {default_store()} would change {folder}. {remedy}")


def _execute(title: str, notebook: Path, parameters: Parameters, out: Path, subject: str) -> Job:
    """Execute the notebook, and make it the only page of the report in `out`."""
    check_folder(out)
    if not (out / MANIFEST).exists():
        publish(out, {}, subject=subject)  # so that a like-named model's report goes elsewhere
    environment = JobConfig().environment() | {"PEDB_STORE": str(default_store())}
    executed = default_store() / "executed" / f"{notebook.stem}-{digest(parameters)[:8]}.ipynb"
    ((job, failure),) = run_locally([Job(title, notebook, parameters, environment, executed)])
    if failure is not None:
        raise PedbError(f"{failure}\n  log: {job.log}\n  notebook: {job.executed}")
    page = render(job, INDEX, is_shared=True)
    _make_room(out, page)
    publish(out, {INDEX: page}, subject=subject)
    return job


def _make_room(out: Path, page: Rendered) -> None:
    """Set aside a report of other results, and delete what a killed command left half written."""
    for leftover in [*out.glob(".partial-*"), *out.glob("scores/tables/.partial-*")]:
        shutil.rmtree(leftover, ignore_errors=True)
    present = [out / name for name in PARTS if (out / name).exists()]
    if present and read_manifest(out)["results"].keys() != page.results.keys():
        earlier = unused_name(out / "report")
        earlier.mkdir()
        for path in (*present, out / MANIFEST):
            path.rename(earlier / path.name)
        say(f"The report that was in {out} is now in {earlier}")
