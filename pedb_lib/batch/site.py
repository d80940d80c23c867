"""The pages of a profile's report: how they link to each other, which are out of date, and the index."""

from collections.abc import Collection, Mapping
from html import escape
from pathlib import Path

from pedb_lib.batch import html
from pedb_lib.batch.job import Job
from pedb_lib.batch.profiles import Parameters, Profile, notebook_of
from pedb_lib.batch.publish import INDEX, Rendered, check_folder, publish, render
from pedb_lib.batch.report import Report
from pedb_lib.study.manifest import FORMAT, Section, read_manifest
from pedb_lib.study.sources import Sources
from pedb_lib.support.files import digest, project_folder, sha256

FRONT_PAGE = "00_findings"  # it reads the manifest, so it is rendered after any other section
OWN_CODE = ("methods", "objectives", "benchmarks")  # the folders of a project that can change a page


class Site:
    """The report in the folder `out`. `parameters` has every section's, and `chosen` names those being made."""

    def __init__(
        self, out: Path, profile: Profile, parameters: Mapping[str, Parameters], chosen: Collection[str]
    ) -> None:
        check_folder(out)
        self.out = out
        self._profile = profile
        self._parameters = parameters
        self._pages = set(chosen) | (read_manifest(out)["sections"].keys() & parameters.keys())

    def add(self, job: Job) -> None:
        """Make a finished job into its section's page."""
        section = job.notebook.stem
        if section == FRONT_PAGE:
            name = INDEX
            rendered = render(job, name, behind=list(read_manifest(self.out)["results"].values()))
        else:
            name = section
            rendered = render(job, name, self._navigation(section))
        rendered.made_with = self.made_with(section)
        self._publish({name: rendered})

    def keep_only(self, sections: Collection[str]) -> None:
        """Take every other page out of the report."""
        self._publish({}, drop=read_manifest(self.out)["sections"].keys() - set(sections))

    def add_plain_index(self) -> None:
        """For a report without a front page: each section's question and headlines."""
        report = Report(self.out)
        title = escape(self._profile.title)
        parts = [f"<h1>{title}</h1><p>{escape(self._profile.about)}</p>"]
        for section in self._parameters:
            heading = escape(section)
            question = ""
            if section in report.links:
                its_title, question = report.heading(section)
                heading = f'<a href="{heading}.html">{its_title}</a>'
            parts.append(f"<h2>{heading}</h2><p>{question}</p>{report.headlines(section).html}")
        results = list(read_manifest(self.out)["results"].values())
        page = html.document(html.Page("\n".join(parts), title), results)
        self._publish({INDEX: Rendered({"index.html": page}, title)})

    def _publish(self, sections: Mapping[str, Rendered], drop: Collection[str] = ()) -> None:
        profile = self._profile
        publish(self.out, sections, drop=drop, title=profile.title, about=profile.about, revisions=profile.revisions)

    def made_with(self, section: str) -> str:
        """A digest of what shapes a page, apart from its scores."""
        own_code = sorted(file for folder in OWN_CODE for file in project_folder().glob(f"{folder}/*.py"))
        code = [sha256(file) for file in (notebook_of(section), *own_code)]
        links = None if section == FRONT_PAGE else self._navigation(section)
        profile = self._profile
        return digest(repr((FORMAT, self._parameters[section], profile.revisions, profile.paths, code, links)))

    def _navigation(self, section: str) -> html.Navigation:
        """To the pages before and after it, of those that the report has or is getting."""
        previous = max((name for name in self._pages if name < section), default=None)
        following = min((name for name in self._pages if name > section), default=None)
        neighbours = [notebook_of(name) if name else None for name in (previous, following)]
        return html.navigation(self._profile.title, *neighbours)

    def changed_inputs(self) -> list[str]:
        """The models and users' files that are not what they were. One that has only been moved away is unchanged."""
        return self._changed(read_manifest(self.out)["inputs"])

    def _changed(self, inputs: Mapping[str, str]) -> list[str]:
        remembered = read_manifest(self.out)["inputs"]
        sources = Sources(self._profile.revisions or {}, self._profile.paths or {}, remembered, download=False)
        return [entry for entry, was in inputs.items() if sources.fingerprint(*entry.split(" ", 1)) != was]

    def is_current(self, name: str, section: Section) -> bool:
        """Whether a page of the report is whole, and has today's parameters, notebook, plug-ins, models and files."""
        is_whole = all((self.out / file).is_file() for file in section["files"])
        return is_whole and section["made_with"] == self.made_with(name) and not self._changed(section["inputs"])
