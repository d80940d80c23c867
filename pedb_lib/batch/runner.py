"""Fill the store by executing each notebook once for each model and seed, then render it once with all of them."""

import itertools
import json
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, replace
from html import escape
from pathlib import Path
from typing import Any

from pedb_lib.batch import html, manifest
from pedb_lib.batch.job import Job
from pedb_lib.batch.local import default_workers, run_locally
from pedb_lib.batch.profiles import load_profile, notebook_of
from pedb_lib.batch.report import Report
from pedb_lib.errors import PedbError
from pedb_lib.parameters import read_parameters
from pedb_lib.study import plan, result_log
from pedb_lib.study.shelf import read_manifest
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import Store, default_store
from pedb_lib.support.files import digest, project_folder, sha256
from pedb_lib.support.machine import cores
from pedb_lib.support.progress import say

MOST_RENDERERS = 4
FRONT_PAGE = "00_findings"  # it reads the manifest, so it is rendered after any other section
AXES = ("seeds", "models")  # models vary fastest, so that parallel jobs do not start by waiting for one's baseline
OWN_CODE = ("methods", "objectives", "benchmarks")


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
        computes: bool = True,
    ) -> None:
        short_name, self._profile = load_profile(name, needs_files=computes)
        self._parameters = {section: self._profile.parameters(section) for section in self._profile.sections}
        self._sections = [section for section in self._profile.choose(only) if section != FRONT_PAGE]
        for section in self._sections:
            if seeds and "seeds" in self._parameters[section]:
                self._parameters[section]["seeds"] = list(dict.fromkeys(seeds))
        if resume_from and not (resume_from / "scores").is_dir():
            raise PedbError(f"{resume_from} is not a report: it has no scores folder.")
        self._out = (out or project_folder() / "runs" / short_name).resolve()
        manifest.check_folder(self._out)
        self._pages = {*self._sections, *(read_manifest(self._out)["sections"].keys() & self._parameters.keys())}
        self._store = Store(default_store())
        self._copies = self._store.root / "executed" / f"{short_name}-{digest(str(self._out))[:8]}"
        self._failures: dict[str, list[Job]] = {}
        self._rendered: set[str] = set()
        trusted = [resume_from] if computes else [self._out, project_folder() / "reports"]
        paths = self._profile.paths or {}
        reports = [str(report.resolve()) for report in trusted if report]
        self._brief = result_log.Brief(self._profile.revisions or {}, paths, reports)

    def run(self, *, workers: int | None = None, on_slurm: bool = False) -> Path:
        """Compute what the store lacks, and return the index page. A section is rendered as soon as it is done."""
        say(f"{self._profile.title}. {self._profile.about.strip()}")
        jobs = [job for section in self._sections for job in self._parts(section)]
        workers = self._workers(workers)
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
                        self._render([section], self._brief)
        except KeyboardInterrupt:
            say("\nStopped. Finished results are kept, and the same command continues from here.")
            raise
        return self._finish()

    def report(self) -> Path:
        """Render from what is stored. Nothing is trained, scored or loaded."""
        for entry, was in read_manifest(self._out)["inputs"].items():
            if self._fingerprint(entry) != was:
                say(f"The {entry} has changed since this report was made. Its results need `pedb run` again.")
        self._render(self._sections, self._brief)
        return self._finish()

    def dry_run(self, workers: int | None = None) -> str:
        """What is stored and what remains, as the notebooks ask for it when they may compute nothing."""
        with tempfile.TemporaryDirectory(prefix="pedb-") as folder:
            self._copies, brief = Path(folder), replace(self._brief, read_only=True, is_plan=True)
            workers = self._workers(workers)
            brief = replace(brief, threads=max(1, cores() // workers))
            jobs = [self._job(section, "planning", {}, brief) for section in self._sections]
            with closing(run_locally(jobs, min(cores(), MOST_RENDERERS))) as outcomes:
                for job, failure in outcomes:
                    if failure:
                        raise PedbError(f"{job.notebook.stem} failed: {failure}")
            steps = {
                job.notebook.stem: [plan.Step(*step) for step in result_log.read(job.result_log, "step")]
                for job in jobs
            }
        return plan.describe_sections(steps, workers)

    def _workers(self, asked: int | None) -> int:
        sources = Sources(self._brief.revisions, self._brief.paths, {})
        models = {model for section in self._sections for model in self._parameters[section].get("models") or ()}
        asked = asked or default_workers(max((sources.shape(model).parameters for model in models), default=0))
        return max(1, min(asked, sum(len(self._parts(section)) for section in self._sections)))

    def _parts(self, section: str) -> list[Job]:
        axes = {name: values for name in AXES if (values := self._parameters[section].get(name))}
        choices = list(dict.fromkeys(itertools.product(*axes.values())))
        jobs = []
        for number, choice in enumerate(choices, 1):
            chosen = dict(zip(axes, choice, strict=True))
            names = [f"part {number} of {len(choices)}", *(f"{axis[:-1]} {value}" for axis, value in chosen.items())]
            jobs.append(self._job(section, ", ".join(names), {axis: [v] for axis, v in chosen.items()}, self._brief))
        return jobs

    def _job(self, section: str, title: str, changes: dict[str, Any], brief: result_log.Brief) -> Job:
        defaults, _ = read_parameters(notebook_of(section))  # left to the notebook: papermill would spoil a tuple
        parameters = {
            name: value for name, value in (self._parameters[section] | changes).items() if value != defaults[name]
        }
        environment = {result_log.BRIEF_VARIABLE: json.dumps(asdict(brief)), "PEDB_STORE": str(self._store.root)}
        executed = self._copies / f"{section}-{digest(repr((parameters, brief)))[:8]}.ipynb"
        return Job(f"{section}: {title}", notebook_of(section), parameters, environment, executed)

    def _render(self, sections: Sequence[str], brief: result_log.Brief) -> None:
        jobs = [self._job(section, "rendering", {}, replace(brief, read_only=True)) for section in sections]
        with closing(run_locally(jobs, min(cores(), MOST_RENDERERS))) as outcomes:
            for job, failure in outcomes:
                if self._succeeded(job, failure):
                    self._publish(job)

    def _succeeded(self, job: Job, failure: str | None) -> bool:
        if failure is not None:
            self._failures.setdefault(failure, []).append(job)
        return failure is None

    def _publish(self, job: Job) -> None:
        section = job.notebook.stem
        name, navigation = ("index", None) if section == FRONT_PAGE else (section, self._navigation(section))
        made_with = self._made_with(section)
        try:
            manifest.publish(job, self._out, name, made_with, navigation)
            self._rendered.add(section)
        except OSError as error:
            self._succeeded(job, str(error))

    def _neighbours(self, section: str) -> tuple[str | None, str | None]:
        """The pages before and after it, of those that the report has or is getting."""
        earlier = (name for name in self._pages if name < section)
        return max(earlier, default=None), min((name for name in self._pages if name > section), default=None)

    def _navigation(self, section: str) -> html.Navigation:
        previous, following = (notebook_of(name) if name else None for name in self._neighbours(section))
        return html.navigation(self._profile.title, previous, following)

    def _made_with(self, section: str) -> str:
        own_code = (file for folder in OWN_CODE for file in project_folder().glob(f"{folder}/*.py"))
        code = [sha256(file) for file in (notebook_of(section), *sorted(own_code))]
        links = None if section == FRONT_PAGE else self._navigation(section)
        return digest(repr((self._parameters[section], self._profile.revisions, self._profile.paths, code, links)))

    def _fingerprint(self, entry: str) -> str:
        """Of one of the manifest's inputs, as it is now; or as it was, if it is gone."""
        sources = Sources(self._brief.revisions, self._brief.paths, read_manifest(self._out)["inputs"], download=False)
        return sources.fingerprint(*entry.split(" ", 1))

    def _stale(self) -> list[str]:
        """The pages left by an earlier command whose settings, code, models or files are not this one's."""
        found = read_manifest(self._out)

        def is_current(name: str, section: dict[str, Any]) -> bool:
            inputs = {entry: self._fingerprint(entry) for entry in section["inputs"]}
            is_whole = all((self._out / file).is_file() for file in section["files"])
            return is_whole and (section["made_with"], section["inputs"]) == (self._made_with(name), inputs)

        left_out = self._parameters.keys() - self._sections
        return [name for name, each in found["sections"].items() if name in left_out and not is_current(name, each)]

    def _write_front_page(self) -> None:
        self._render(stale := self._stale(), replace(self._brief, reports=[*self._brief.reports, str(self._out)]))
        with manifest.editing(self._out) as found:
            found |= {"title": self._profile.title, "about": self._profile.about, "revisions": self._brief.revisions}
            for name in {"index", *self._sections, *stale} - self._rendered:
                manifest.forget(self._out, found, name)
            found["sections"] = {name: each for name, each in found["sections"].items() if name in self._parameters}
        if FRONT_PAGE in self._parameters:
            self._render([FRONT_PAGE], result_log.Brief(report=str(self._out)))
        if FRONT_PAGE not in self._rendered:
            self._write_plain_index()

    def _write_plain_index(self) -> None:
        """Each section's question and headlines."""
        report, title = Report(self._out), escape(self._profile.title)
        parts = [f"<h1>{title}</h1><p>{escape(self._profile.about)}</p>"]
        for section in self._parameters:
            link, question = escape(section), ""
            if section in report.links:
                heading, question = report.heading(section)
                link = f'<a href="{link}.html">{heading}</a>'
            parts.append(f"<h2>{link}</h2><p>{question}</p>{report.headlines(section).html}")
        results = list(read_manifest(self._out)["results"].values())
        page = html.document(html.Page("\n".join(parts), title), results)
        with manifest.editing(self._out) as found:
            manifest.write(self._out, found, "index.html", page)

    def _finish(self) -> Path:
        index = self._out / "index.html"
        ending = f"Finished results are kept, and shown in {index}"
        try:
            self._write_front_page()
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
