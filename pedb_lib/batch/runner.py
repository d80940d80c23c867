"""Fill the store by executing each notebook once for each model and seed, then render it once with all of them."""

import itertools
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from pedb_lib.batch.job import Job
from pedb_lib.batch.local import default_workers, run_locally
from pedb_lib.batch.profiles import Parameters, load_profile, notebook_of, values_of
from pedb_lib.batch.site import FRONT_PAGE, Site
from pedb_lib.errors import PedbError
from pedb_lib.models.source import USUAL_PARAMETERS
from pedb_lib.parameters import read_parameters
from pedb_lib.study import plan, result_log
from pedb_lib.study.job_config import JobConfig
from pedb_lib.study.manifest import read_manifest
from pedb_lib.study.sources import Sources
from pedb_lib.study.store import default_store
from pedb_lib.support.files import digest, project_folder
from pedb_lib.support.machine import cores
from pedb_lib.support.progress import say

MOST_RENDERERS = 4
AXES = ("seeds", "models")  # models vary fastest, so that parallel jobs do not start by waiting for one's baseline


class Batch:
    """A profile, and the part of it that one command is to run, list or render.

    `only` picks sections, and `seeds` replaces theirs. `resume_from` is a report whose scores count as done. Without
    `computes`, so do those in `out` and in the project's `reports`.
    """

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
        short_name, profile = load_profile(name, needs_files=computes)
        self._profile = profile
        self._parameters = {section: profile.parameters(section) for section in profile.sections}
        self._sections = [section for section in profile.choose(only) if section != FRONT_PAGE]
        for section in self._sections:
            if seeds and "seeds" in self._parameters[section]:
                self._parameters[section]["seeds"] = list(dict.fromkeys(seeds))

        if resume_from and not (resume_from / "scores").is_dir():
            raise PedbError(f"{resume_from} is not a report: it has no scores folder.")
        out = (out or project_folder() / "runs" / short_name).resolve()
        trusted = [resume_from] if computes else [out, project_folder() / "reports"]
        reports = [str(report.resolve()) for report in trusted if report]
        self._config = JobConfig(profile.revisions or {}, profile.paths or {}, reports)

        self.site = Site(out, profile, self._parameters, self._sections)
        self._copies = default_store() / "executed" / f"{short_name}-{digest(str(out))[:8]}"
        self._failures: dict[str, list[Job]] = defaultdict(list)  # by their cause
        self._rendered: set[str] = set()

    def run(self, *, workers: int | None = None, on_slurm: bool = False) -> Path:
        """Compute what the store lacks, and return the index page. A section is rendered as soon as it is done."""
        say(f"{self._profile.title}. {self._profile.about.strip()}")
        jobs = [job for section in self._sections for job in self._parts(section)]
        workers = self._workers(workers)
        if on_slurm:
            from pedb_lib.batch.slurm import run_on_slurm

            outcomes = run_on_slurm(jobs, self._profile.slurm, default_store() / "slurm")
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
                    if failure is not None:
                        self._failures[failure].append(job)
                    if failure is None and parts[section] == 1:  # it was already the whole notebook
                        self._add_page(job)
                    elif not unfinished[section]:
                        self._render([section], self._config)
        except KeyboardInterrupt:
            say("\nStopped. Finished results are kept, and the same command continues from here.")
            raise
        return self._finish()

    def report(self) -> Path:
        """Render from what is stored, and return the index page. Nothing is trained, scored or loaded."""
        for entry in self.site.changed_inputs():
            say(f"The {entry} has changed since this report was made. Its results need `pedb run` again.")
        self._render(self._sections, self._config)
        return self._finish()

    def dry_run(self, workers: int | None = None) -> str:
        """What is stored and what remains, as the notebooks ask for it when they may compute nothing."""
        config = replace(self._config, read_only=True, is_dry_run=True)
        steps = {}
        with tempfile.TemporaryDirectory(prefix="pedb-") as folder:
            self._copies = Path(folder)
            jobs = [self._job(section, "planning", {}, config) for section in self._sections]
            with closing(run_locally(jobs, min(cores(), MOST_RENDERERS))) as outcomes:
                for job, failure in outcomes:
                    if failure:
                        raise PedbError(f"{job.notebook.stem} failed: {failure}")
            for job in jobs:
                steps[job.notebook.stem] = [plan.Step(*step) for step in result_log.read(job.result_log, "step", list)]
        return plan.describe_sections(steps, self._workers(workers))

    def _workers(self, asked: int | None) -> int:
        jobs = sum(len(self._parts(section)) for section in self._sections)
        return max(1, min(jobs, asked or default_workers(self._most_parameters())))

    def _most_parameters(self) -> int:
        """Of any model that the sections name."""
        sources = Sources(self._config.revisions, self._config.paths, {})
        most = USUAL_PARAMETERS
        for section in self._sections:
            for model in values_of(self._parameters[section], "models"):
                with suppress(PedbError):  # its own job will say that it cannot be found
                    most = max(most, sources.model(str(model)).parameter_count())
        return most

    def _parts(self, section: str) -> list[Job]:
        """A job for each of the section's models and seeds."""
        parameters = self._parameters[section]
        axes = [axis for axis in AXES if values_of(parameters, axis)]
        choices = dict.fromkeys(itertools.product(*(values_of(parameters, axis) for axis in axes)))
        jobs = []
        for number, choice in enumerate(choices, 1):
            title = f"part {number} of {len(choices)}"
            changes: Parameters = {}
            for axis, value in zip(axes, choice, strict=True):
                title += f", {axis.removesuffix('s')} {value}"
                changes[axis] = [value]
            jobs.append(self._job(section, title, changes, self._config))
        return jobs

    def _job(self, section: str, title: str, changes: Parameters, config: JobConfig) -> Job:
        notebook = notebook_of(section)
        defaults, _ = read_parameters(notebook)
        wanted = self._parameters[section] | changes
        # Defaults are left to the notebook, since papermill would spoil a tuple.
        parameters = {name: value for name, value in wanted.items() if value != defaults[name]}
        executed = self._copies / f"{section}-{digest(repr((parameters, config)))[:8]}.ipynb"
        environment = config.environment() | {"PEDB_STORE": str(default_store())}
        return Job(f"{section}: {title}", notebook, parameters, environment, executed)

    def _render(self, sections: Sequence[str], config: JobConfig) -> None:
        jobs = [self._job(section, "rendering", {}, replace(config, read_only=True)) for section in sections]
        with closing(run_locally(jobs, min(cores(), MOST_RENDERERS))) as outcomes:
            for job, failure in outcomes:
                if failure is None:
                    self._add_page(job)
                else:
                    self._failures[failure].append(job)

    def _add_page(self, job: Job) -> None:
        try:
            self.site.add(job)
            self._rendered.add(job.notebook.stem)
        except OSError as error:
            self._failures[str(error)].append(job)

    def _write_front_page(self) -> None:
        """First, any page that an earlier command left is kept if it is current, and otherwise rendered again."""
        out = self.site.out
        others = self._parameters.keys() - self._sections
        earlier = {name: section for name, section in read_manifest(out)["sections"].items() if name in others}
        current = {name for name, section in earlier.items() if self.site.is_current(name, section)}
        stale = [name for name in earlier if name not in current]
        self._render(stale, replace(self._config, reports=[*self._config.reports, str(out)]))
        self.site.keep_only(current | self._rendered)
        if FRONT_PAGE in self._parameters:
            self._render([FRONT_PAGE], JobConfig(report=str(out)))
        if FRONT_PAGE not in self._rendered:
            self.site.add_plain_index()

    def _finish(self) -> Path:
        index = self.site.out / "index.html"
        ending = f"Finished results are kept, and shown in {index}"
        try:
            self._write_front_page()
        except OSError as error:
            if not self._failures:
                raise
            ending = f"Finished results are kept, but {index} could not be written: {error}"
        if self._failures:
            messages = [_failure_message(cause, jobs) for cause, jobs in self._failures.items()]
            raise PedbError("\n".join([*messages, ending]))
        return index


def _failure_message(cause: str, jobs: Sequence[Job]) -> str:
    sections = dict.fromkeys(job.notebook.stem for job in jobs)
    lines = [f"{', '.join(sections)} failed: {cause}"]
    for job in jobs:
        lines.append(f"  {job.title}")
        for kind, path in {"log": job.log, "notebook": job.executed}.items():
            if path.is_file():
                lines.append(f"    {kind}: {path}")
    return "\n".join(lines)
