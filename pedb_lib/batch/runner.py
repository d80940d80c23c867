"""Fill the store by executing each notebook once for each model and seed, then render it once with all of them."""

import itertools
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from pedb_lib.batch import html
from pedb_lib.batch.job import Job
from pedb_lib.batch.local import cores, run_locally
from pedb_lib.batch.notebooks import available
from pedb_lib.batch.profiles import load_profile
from pedb_lib.errors import PedbError
from pedb_lib.files import digest, project_folder
from pedb_lib.progress import say
from pedb_lib.study.plan import describe_plans
from pedb_lib.study.store import SETTINGS_VARIABLE, Store, default_store

MOST_RENDERERS = 4
FRONT_PAGE = "00_findings"  # it reads the other sections' pages, so it is rendered after any of them


class Batch:
    """A profile, and the part of it that one command is to run, list or render."""

    def __init__(
        self,
        name: str,
        *,
        only: Sequence[str] = (),
        seeds: Sequence[int] = (),
        out: Path | None = None,
        resume_from: Path | None = None,
    ) -> None:
        short_name, self._profile = load_profile(name)
        chosen = (section for section in self._profile.choose(only) if section != FRONT_PAGE)
        self._sections = {section: self._profile.parameters(section) for section in chosen}
        for parameters in self._sections.values():
            if seeds and "seeds" in parameters:
                parameters["seeds"] = list(dict.fromkeys(seeds))
        if resume_from and not (resume_from / "scores").is_dir():
            raise PedbError(f"{resume_from} is not a report: it has no scores folder.")
        self._out = (out or project_folder() / "runs" / short_name).resolve()
        self._trusted = [resume_from.resolve()] if resume_from else []  # the reports whose scores count as done
        self._store = Store(default_store())
        self._copies = self._store.root / "executed" / f"{short_name}-{digest(str(self._out))[:8]}"
        self._failures: dict[str, list[Job]] = {}
        self._rendered: set[str] = set()

    def run(self, *, workers: int = 1, on_slurm: bool = False) -> Path:
        """Compute what the store lacks, and return the index page. A section is rendered as soon as it is done."""
        self._out.mkdir(parents=True, exist_ok=True)
        say(f"{self._profile.title}. {self._profile.about.strip()}")
        settings = self._settings(make_miniatures=True) | {"archive": str(self._out / "scores")}
        jobs = [job for section in self._sections for job in self._parts(section, settings)]
        if on_slurm:
            from pedb_lib.batch.slurm import run_on_slurm

            outcomes = run_on_slurm(jobs, self._profile.slurm, self._store.root / "slurm")
        else:
            outcomes = run_locally(jobs, workers)
        parts = Counter(job.notebook.stem for job in jobs)
        unfinished = parts.copy()
        try:
            with closing(outcomes):
                for job, failure in outcomes:
                    section = job.notebook.stem
                    unfinished[section] -= 1
                    if failure or on_slurm or workers > 1:
                        say(f"{job.title}: {'failed' if failure else 'finished'}")
                    if self._succeeded(job, failure) and parts[section] == 1:  # it was already the whole notebook
                        self._publish(job)
                    elif not unfinished[section]:
                        self._render([section], settings)
        except KeyboardInterrupt:
            say("\nStopped. Finished results are kept, and the same command continues from here.")
            raise
        return self._finish()

    def report(self) -> Path:
        """Render from what is stored. Nothing is trained, scored or loaded."""
        self._out.mkdir(parents=True, exist_ok=True)
        self._trusted = [self._out, project_folder() / "reports"]
        settings = self._settings(make_miniatures=False) | {"archive": str(self._out / "scores")}
        self._render(list(self._sections), settings)
        return self._finish()

    def dry_run(self) -> str:
        """What is stored and what remains, as the notebooks ask for it when they may compute nothing."""
        settings = self._settings(make_miniatures=True) | {"read_only": True}
        with tempfile.TemporaryDirectory(prefix="pedb-") as folder:
            self._copies = Path(folder)
            plans = {section: Path(folder) / f"{section}.jsonl" for section in self._sections}
            jobs = [self._job(name, "planning", {}, settings | {"plan": str(plan)}) for name, plan in plans.items()]
            with closing(run_locally(jobs)) as outcomes:
                for job, failure in outcomes:
                    if failure:
                        raise PedbError(f"{job.notebook.stem} failed: {failure}")
            return describe_plans(plans)

    def _settings(self, *, make_miniatures: bool) -> dict[str, Any]:
        miniatures = _miniatures(self._store, make_miniatures) if self._profile.miniature else {}
        return {
            "revisions": self._profile.revisions or {},
            "paths": miniatures | (self._profile.paths or {}),
            "fallbacks": [str(report / "scores") for report in self._trusted],
        }

    def _parts(self, section: str, settings: dict[str, Any]) -> list[Job]:
        # Models vary fastest, so that parallel jobs do not start by waiting for one model's baseline.
        axes = {name: values for name in ("seeds", "models") if (values := self._sections[section].get(name))}
        choices = list(dict.fromkeys(itertools.product(*axes.values())))
        jobs = []
        for number, choice in enumerate(choices, 1):
            chosen = dict(zip(axes, choice, strict=True))
            names = [f"part {number} of {len(choices)}", *(f"{axis[:-1]} {value}" for axis, value in chosen.items())]
            jobs.append(self._job(section, ", ".join(names), {axis: [v] for axis, v in chosen.items()}, settings))
        return jobs

    def _job(self, section: str, title: str, changes: dict[str, Any], settings: dict[str, Any]) -> Job:
        parameters = self._sections.get(section, self._profile.parameters(section)) | changes
        environment = {SETTINGS_VARIABLE: json.dumps(settings), "PEDB_STORE": str(self._store.root)}
        executed = self._copies / f"{section}-{digest(repr((parameters, settings)))[:8]}.ipynb"
        return Job(f"{section}: {title}", available("notebooks", "*.ipynb")[section], parameters, environment, executed)

    def _render(self, sections: Sequence[str], settings: dict[str, Any]) -> None:
        jobs = [self._job(section, "rendering", {}, settings | {"read_only": True}) for section in sections]
        with closing(run_locally(jobs, min(cores(), MOST_RENDERERS))) as outcomes:
            for job, failure in outcomes:
                if self._succeeded(job, failure):
                    self._publish(job)

    def _succeeded(self, job: Job, failure: str | None) -> bool:
        if failure is not None:
            self._failures.setdefault(failure, []).append(job)
        return failure is None

    def _publish(self, job: Job) -> None:
        try:
            html.write_section(job.executed, self._out, job.notebook.stem, self._profile)
            self._rendered.add(job.notebook.stem)
        except OSError as error:
            self._succeeded(job, str(error))

    def _write_front_page(self, index: Path) -> None:
        failed = self._sections.keys() - self._rendered
        if FRONT_PAGE in self._profile.sections:
            pages = list(html.current_pages(self._out, self._profile, failed))
            settings = {"read_only": True, "report": str(self._out), "pages": pages, "about": self._profile.about}
            ((job, failure),) = run_locally([self._job(FRONT_PAGE, "rendering", {}, settings)])
            if self._succeeded(job, failure):
                return html.write_page(job.executed, index, miniature=self._profile.miniature)
        return html.write_index(self._out, self._profile, failed)

    def _finish(self) -> Path:
        index = self._out / "index.html"
        ending = f"Finished results are kept, and shown in {index}"
        try:
            self._write_front_page(index)
        except OSError as error:
            if not self._failures:
                raise
            ending = f"Finished results are kept, but {index} could not be written: {error}"
        lines = []
        for cause, jobs in self._failures.items():
            lines.append(f"{', '.join(dict.fromkeys(job.notebook.stem for job in jobs))} failed: {cause}")
            for job in jobs:
                files = {"log": job.log, "notebook": job.executed}
                lines += [f"  {job.title}", *(f"    {kind}: {path}" for kind, path in files.items() if path.is_file())]
        if lines:
            raise PedbError("\n".join([*lines, ending]))
        return index


def _miniatures(store: Store, make: bool) -> dict[str, str]:
    from pedb_lib import miniature

    if make:
        return miniature.paths(store.ensure("miniature", miniature.identity(), miniature.build))
    if folder := store.find("miniature", miniature.identity()):
        return miniature.paths(folder)
    raise PedbError("This profile's tiny models have not been made yet. Use `pedb run` first.")
