"""`pedb audit`: execute the audit notebook that suits the model, and render it."""

import json
from pathlib import Path
from typing import Any

from pedb_lib.batch import html
from pedb_lib.batch.job import Job
from pedb_lib.batch.local import run_locally
from pedb_lib.batch.notebooks import available, default_parameters
from pedb_lib.errors import PedbError
from pedb_lib.files import digest, project_folder
from pedb_lib.models.source import find_model
from pedb_lib.study.store import SETTINGS_VARIABLE, default_store


def run_audit(model: str, out: Path | None, options: dict[str, Any]) -> Path:
    """Return the report's page. `options` are the notebook's parameters."""
    for name, value in options.items():
        if isinstance(value, Path):
            if not value.exists():
                raise PedbError(f"--{name}: there is no file or folder {value}.")
            options[name] = str(value.absolute())
    source = find_model(model)
    notebook = available("notebooks", "*.ipynb")["audit_encoder" if source.is_sentence_encoder else "audit"]
    for name in options.keys() - default_parameters(notebook).keys():
        raise PedbError(f"{model} is a sentence encoder, to which --{name.replace('_', '-')} does not apply.")

    model = model if source.revision else str(Path(source.location).absolute())
    out = (out or project_folder() / "runs" / "audit" / Path(model).name).absolute()
    # Results are keyed by the content of their inputs, which must not change as the results are written.
    for given in (Path(name).resolve() for name in (model, options.get("corpus")) if name and Path(name).is_dir()):
        if out.resolve().is_relative_to(given) or given.is_relative_to(out.resolve() / "model"):
            raise PedbError(f"The output in {out} would change {given}. Give another --out.")
        if default_store().is_relative_to(given):
            raise PedbError(
                f"The store {default_store()} would change {given}. Work in another folder, or set PEDB_STORE."
            )
    out.mkdir(parents=True, exist_ok=True)
    parameters = {"model": model, "folder": str(out / "model"), **options}
    environment = {SETTINGS_VARIABLE: json.dumps({"archive": str(out / "scores")}), "PEDB_STORE": str(default_store())}
    executed = default_store() / "executed" / f"audit-{digest(parameters)[:8]}.ipynb"
    ((job, failure),) = run_locally([Job(f"Auditing {model}", notebook, parameters, environment, executed)])
    if failure is not None:
        raise PedbError(f"{failure}\n  log: {job.log}\n  notebook: {job.executed}")
    html.write_page(executed, out / "index.html")
    return out / "index.html"
