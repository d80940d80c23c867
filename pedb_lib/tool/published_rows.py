"""The published study's methods, as rows for a user's comparison. Their scores are read from its report."""

from pedb_lib.batch.report import Report
from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.errors import PedbError
from pedb_lib.models.source import hub_name
from pedb_lib.study.manifest import Result
from pedb_lib.study.runs import Run, entry_for
from pedb_lib.study.scores import Score
from pedb_lib.support.files import published_report

SECTIONS = {  # that have each bias type's main tables
    "gender": ["04_gender", "11_distilled_mirror", "13_what_works", "10_sentence_encoders"],
    "race": ["05_race_religion", "14_other_groups"],
    "religion": ["05_race_religion", "14_other_groups"],
}


class PublishedRows:
    """The study's scores for one base model and bias type."""

    def __init__(self, model: str, bias: str | None) -> None:
        self._report = Report(published_report())
        self._bias = bias
        scored = self._scored()
        self._results = [result for result in scored if hub_name(result["model"]) == hub_name(model)]
        if not self._results:
            models = ", ".join(dict.fromkeys(result["model"] for result in scored)) or "none"
            offer = f"For the bias type {bias}, its models are: {models}."
            raise PedbError(f"The study has no rows for this baseline. {offer}")
        commit = entry_for(self._report.manifest["revisions"], model)
        self.revisions = {model: commit} if commit else {}

    def _scored(self) -> list[Result]:
        """Every model's scores for the bias type, except on development items, on which settings were tried."""
        manifest = self._report.manifest
        scored = []
        for name in SECTIONS.get(str(self._bias), ()):
            keys = manifest["sections"][name]["results"] if name in manifest["sections"] else []
            for result in (manifest["results"][key] for key in keys):
                is_test = "items" in result and result["options"].get("split") != "dev"
                if is_test and result["settings"].get("bias", self._bias) == self._bias:
                    scored.append(result)
        return scored

    def options(self, name: str, has_bias: bool) -> dict[str, object]:
        """Those with which the study scored this bias type's methods on the benchmark, such as its sample."""
        for result in self._results:
            is_of_a_method = result["benchmark"] == name and result["method"] != "original"
            if is_of_a_method and (not has_bias or result["options"].get("bias") == self._bias):
                return result["options"]
        return {}

    def on(self, benchmark: Benchmark) -> dict[tuple[str, str], dict[int, Score]]:
        """By each method's name and label, its scores by seed."""
        arms: dict[tuple[str, str], dict[int, Score]] = {}
        first_settings: dict[str, dict[str, object]] = {}  # by label; a later section may vary them
        for result in self._results:
            label = result["label"]
            settings = result["settings"]
            budget = settings.get("token_budget")
            if first_settings.setdefault(label, settings).get("token_budget") != budget:
                label += f", {budget:,} tokens" if budget else ", whole corpus"
            is_asked = result["benchmark"] == benchmark.name and benchmark.of_options(result["options"]) == benchmark
            if first_settings.setdefault(label, settings) == settings and is_asked:
                score = Score(Run(result["model"]), benchmark, self._report.entry(result["key"]).rows())
                arms.setdefault((result["method"], label), {})[result["seed"] or 0] = score
        return arms
