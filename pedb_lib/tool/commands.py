"""`pedb audit` and `pedb compare`: execute one notebook, and render it as a report of one page."""

import shutil
from pathlib import Path
from typing import Any

from pedb_lib.batch import manifest
from pedb_lib.batch.job import Job
from pedb_lib.batch.local import run_locally
from pedb_lib.batch.profiles import notebook_of
from pedb_lib.errors import PedbError
from pedb_lib.models.source import find_model, hub_name
from pedb_lib.parameters import read_parameters
from pedb_lib.study import result_log
from pedb_lib.study.shelf import MANIFEST, read_manifest
from pedb_lib.study.store import default_store
from pedb_lib.support.files import digest, project_folder, unused_name
from pedb_lib.support.progress import say


def run_audit(model: str, out: Path | None, options: dict[str, Any]) -> Path:
    """Return the report's page. `options` are the notebook's parameters."""
    for name, value in options.items():
        if isinstance(value, Path):
            if not value.exists():
                raise PedbError(f"--{name}: there is no file or folder {value}.")
            options[name] = str(value.absolute())
    if options.get("method") == "none" and "limits" in options:
        raise PedbError("--limit judges a changed model, and --method none changes nothing. Leave out one of them.")
    source = find_model(model)
    if source.is_classifier and "corpus" not in options:
        raise PedbError(f"{model} is a classifier or a cross-encoder, which is audited on your texts: give --corpus.")
    name, kind = "audit", "a language model"
    if source.is_classifier or (source.is_sentence_encoder and "corpus" in options):
        name, kind = "audit_task", "audited on your texts"
    elif source.is_sentence_encoder:
        name, kind = "audit_encoder", "a sentence encoder without --corpus"
    notebook = notebook_of(name)
    for name in options.keys() - read_parameters(notebook)[0].keys():
        raise PedbError(f"{model} is {kind}, so --{name.replace('_', '-')} does not apply.")

    model = model if source.revision else str(Path(source.location).absolute())
    subject = digest(hub_name(model))
    out = (out or _default_out("audit", Path(model).name, subject)).absolute()
    parameters = {"model": model, "folder": str(out / "model"), **options}
    job = _render(f"Auditing {model}", notebook, parameters, out, [model, options.get("corpus")], subject)
    if (out / "model").exists() and not result_log.read(job.result_log, "export"):
        say(f"What was in {out / 'model'} is now in {(out / 'model').rename(unused_name(out / 'model'))}")
    for verdict in result_log.read(job.result_log, "verdict"):
        say("\n".join(["", *verdict["lines"], ""]))
        if verdict["fails"]:
            raise PedbError(
                f"The changed model did not pass the audit, so it was not exported. See {out / 'index.html'}"
            )
    return out / "index.html"


def run_comparison(baseline: str, models: dict[str, list[str]], out: Path | None, options: dict[str, Any]) -> Path:
    def whole(model: str) -> str:  # the page then shows no more of a path than tells it from the others
        return str(Path(model).expanduser().absolute()) if Path(model).expanduser().is_dir() else model

    seeds = {label: list(map(whole, each)) for label, each in models.items()}
    subject, baseline = digest(hub_name(baseline)), whole(baseline)
    out = (out or _default_out("compare", Path(baseline).name, subject)).absolute()
    inputs = [baseline, *(model for each in seeds.values() for model in each)]
    parameters = {"baseline": baseline, "models": seeds, **options}
    _render(f"Comparing with {baseline}", notebook_of("compare"), parameters, out, inputs, subject)
    return out / "index.html"


def _render(title: str, notebook: Path, parameters: dict[str, Any], out: Path, inputs: list[Any], subject: str) -> Job:
    # Results are keyed by the content of their inputs, which must not change as the results are written.
    for given in (Path(name).resolve() for name in inputs if name and Path(name).is_dir()):
        is_replaced = "folder" in parameters and given.is_relative_to(out.resolve() / "model")
        if out.resolve().is_relative_to(given) or is_replaced:
            raise PedbError(f"The output in {out} would change {given}. Give another --out.")
        if default_store().is_relative_to(given):
            raise PedbError(
                f"The store {default_store()} would change {given}. Work in another folder, or set PEDB_STORE."
            )
    manifest.check_folder(out)
    if not (out / MANIFEST).exists():
        with manifest.editing(out) as found:  # so that a like-named model's report goes elsewhere
            found["subject"] = subject
    environment = {result_log.BRIEF_VARIABLE: "{}", "PEDB_STORE": str(default_store())}
    executed = default_store() / "executed" / f"{notebook.stem}-{digest(parameters)[:8]}.ipynb"
    ((job, failure),) = run_locally([Job(title, notebook, parameters, environment, executed)])
    if failure is not None:
        raise PedbError(f"{failure}\n  log: {job.log}\n  notebook: {job.executed}")
    _clear(out, job)
    manifest.publish(job, out, "index", "")
    with manifest.editing(out) as found:  # nothing renders it again, so it need not name the files that it read
        found["subject"], found["inputs"], found["sections"]["index"]["inputs"] = subject, {}, {}
    return job


def _default_out(command: str, name: str, subject: str) -> Path:
    out = project_folder() / "runs" / command / name
    return out if read_manifest(out).get("subject", subject) == subject else out.with_name(f"{name}-{subject[:6]}")


def _clear(out: Path, job: Job) -> None:
    """Set aside whatever would pass for this report's and is not, and delete what a killed one left half written."""
    for pattern in (".partial-*", "tables/.partial-*", "figures/.partial-*", "scores/tables/.partial-*"):
        for leftover in out.glob(pattern):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
    is_other = read_manifest(out)["results"].keys() != {
        each["key"] for each in result_log.read(job.result_log, "result")
    }
    if is_other and any((out / name).exists() for name in manifest.PARTS):
        (earlier := unused_name(out / "report")).mkdir()
        for name in (name for name in (*manifest.PARTS, MANIFEST) if (out / name).exists()):
            (out / name).rename(earlier / name)
        say(f"The report that was in {out} is now in {earlier}")
