"""The published study's methods, as rows for a user's comparison. Their scores are read, and never computed."""

from typing import Any

from pedb_lib.benchmarks.base import Benchmark
from pedb_lib.errors import PedbError
from pedb_lib.models.source import hub_name
from pedb_lib.study.runs import Run, for_model
from pedb_lib.study.scores import Score
from pedb_lib.study.shelf import read_manifest
from pedb_lib.study.store import open_entry
from pedb_lib.support.files import published_report

SECTIONS = {"gender": ["04_gender", "11_consistency", "13_what_works", "10_sentence_encoders"]}  # the main tables
SECTIONS |= {bias: ["05_race_religion", "14_other_groups"] for bias in ("race", "religion")}


class StudyRows:
    def __init__(self, model: str, bias: str | None) -> None:
        manifest, self._bias = read_manifest(published_report()), bias
        sections = (manifest["sections"].get(name, {"results": []}) for name in SECTIONS.get(str(bias), ()))
        scored = [
            each for section in sections for key in section["results"] if "items" in (each := manifest["results"][key])
        ]
        scored = [each for each in scored if each["options"].get("split") != "dev"]  # on which settings were tried
        scored = [each for each in scored if each["settings"].get("bias", bias) == bias]
        self._results = [each for each in scored if hub_name(each["model"]) == hub_name(model)]
        if not self._results:
            models = ", ".join(dict.fromkeys(each["model"] for each in scored)) or "none"
            raise PedbError(
                f"The study has no rows for this baseline. For the bias type {bias}, its models are: {models}."
            )
        self.revisions = {model: for_model(manifest["revisions"], model)}

    def options(self, name: str, has_bias: bool) -> dict[str, Any]:
        """Those with which the study scored this bias type's methods on the benchmark, such as its sample."""
        used = (each["options"] for each in self._results if each["benchmark"] == name and each["method"] != "original")
        return next((options for options in used if not has_bias or options.get("bias") == self._bias), {})

    def on(self, benchmark: Benchmark) -> dict[tuple[str, str], dict[int, Score]]:
        """By each method's name and label, its scores by seed."""
        arms: dict[tuple[str, str], dict[int, Score]] = {}
        settings: dict[str, Any] = {}  # of the first run with each label; a later section may vary them
        for result in self._results:
            label, budget = result["label"], result["settings"].get("token_budget")
            if settings.setdefault(label, result["settings"]).get("token_budget") != budget:
                label += f", {budget:,} tokens" if budget else ", whole corpus"
            is_asked = result["benchmark"] == benchmark.name and benchmark.of_options(result["options"]) == benchmark
            if settings.setdefault(label, result["settings"]) == result["settings"] and is_asked:
                if not (entry := open_entry(published_report() / "scores" / "tables" / result["key"])):
                    raise PedbError(f"The published scores in {published_report()} are incomplete or damaged.")
                score = Score(Run(result["model"]), benchmark, entry.rows())
                arms.setdefault((result["method"], label), {})[result["seed"] or 0] = score
        return arms
