"""Fill the store by executing each notebook once for each model and seed, then render it once with all of them."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pedb_lib.batch import html
from pedb_lib.batch.notebooks import available, execute, progress_environment
from pedb_lib.batch.profiles import load_profile
from pedb_lib.errors import PedbError
from pedb_lib.files import digest, project_folder
from pedb_lib.progress import say
from pedb_lib.study.store import SETTINGS_VARIABLE, Store, default_store


def run_profile(
    name: str,
    *,
    compute: bool,
    only: Sequence[str] = (),
    seeds: Sequence[int] = (),
    out: Path | None = None,
    resume_from: Path | None = None,
) -> Path:
    """Return the report's index page. Without `compute`, nothing is trained, scored or loaded."""
    short_name, profile = load_profile(name)
    sections = {section: profile.parameters(section) for section in profile.choose(only)}
    for parameters in sections.values():
        if seeds and "seeds" in parameters:
            parameters["seeds"] = list(dict.fromkeys(seeds))
    out = (out or project_folder() / "runs" / short_name).resolve()
    if resume_from and not (resume_from / "scores").is_dir():
        raise PedbError(f"{resume_from} is not a report: it has no scores folder.")
    out.mkdir(parents=True, exist_ok=True)

    # A run trusts a report's scores only when told to.
    reports = [resume_from.resolve()] if resume_from else [] if compute else [out, project_folder() / "reports"]
    store = Store(default_store())
    settings = {
        "revisions": profile.revisions or {},
        "paths": (_miniatures(store, compute) if profile.miniature else {}) | (profile.paths or {}),
        "fallbacks": [str(report / "scores") for report in reports],
    }
    notebooks, copies = (
        available("notebooks", "*.ipynb"),
        store.root / "executed" / f"{short_name}-{digest(str(out))[:8]}",
    )
    failures: dict[str, list[str]] = {}
    unrendered = []

    def attempt(section: str, unit: str, parameters: dict[str, Any], **extra: Any) -> Path | None:
        environment = {SETTINGS_VARIABLE: json.dumps(settings | extra), "PEDB_STORE": str(store.root)}
        executed = copies / f"{section}-{unit}.ipynb"
        try:
            execute(notebooks[section], executed, parameters, environment | progress_environment())
        except PedbError as error:
            failures.setdefault(str(error), []).append(section)
            return None
        return executed

    if compute:
        say(f"{profile.title}. {profile.about.strip()}")
    for section, parameters in sections.items():
        units, archive, executed = _units(parameters) if compute else [], str(out / "scores"), None
        for number, unit in enumerate(units, 1):
            chosen = "".join(f", {key[:-1]} {values[0]}" for key, values in unit.items())
            say(f"{section}: part {number} of {len(units)}{chosen}")
            if len(units) == 1:  # it is already the whole notebook
                executed = attempt(section, "part-1", parameters, archive=archive)
            else:
                attempt(section, f"part-{number}", parameters | unit)
        if executed is None:
            say(f"{section}: rendering")
            executed = attempt(section, "report", parameters, read_only=True, archive=archive)
        if executed:
            html.write_section(executed, out, section, profile)
        else:
            unrendered.append(section)
    index = html.write_index(out, profile, unrendered)
    if failures:
        causes = (f"{', '.join(dict.fromkeys(failed))} failed: {cause}" for cause, failed in failures.items())
        raise PedbError("\n".join([*causes, f"Finished results are kept, and shown in {index}"]))
    return index


def _units(parameters: dict[str, Any]) -> list[dict[str, list[Any]]]:
    axes = [[(name, [value]) for value in parameters[name]] for name in ("models", "seeds") if name in parameters]
    return [dict(unit) for unit in itertools.product(*axes)]


def _miniatures(store: Store, compute: bool) -> dict[str, str]:
    from pedb_lib import miniature

    if compute:
        return miniature.paths(store.ensure("miniature", miniature.identity(), miniature.build))
    if folder := store.find("miniature", miniature.identity()):
        return miniature.paths(folder)
    raise PedbError("This profile's tiny models have not been made yet. Use `pedb run` first.")
