"""A notebook's parameters: where its defaults are read, and the kinds by which a profile's values are checked.

A parameters cell marks a name with one of these kinds, as in `training: Settings = {...}`. papermill checks nothing,
and settings that are looked up by model and method would pass over a misspelt name in silence.
"""

import ast
import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, NonNegativeInt, ValidationInfo

from pedb_lib.benchmarks.base import benchmarks_named
from pedb_lib.data.registry import datasets
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.models.source import hub_name
from pedb_lib.study.runs import Run
from pedb_lib.support.files import available
from pedb_lib.support.spec import checked

__all__ = [
    "Benchmarks",
    "ByModel",
    "Method",
    "Models",
    "Recipe",
    "Seeds",
    "Settings",
    "Tuning",
    "Windows",
    "default_of",
]


def _model(name: str, about: ValidationInfo) -> str:
    if about.context and hub_name(name) not in map(hub_name, about.context["models"]):
        check_choice("model", name, about.context["models"])
    return name


def _settings(settings: dict[str, Any], about: ValidationInfo) -> dict[str, Any]:
    for name in sorted(settings.keys() & {"model", "method", "seed", "bias", "task", "control", "start_from"}):
        raise PedbError(f"{name} cannot be set here: the notebook sets it, from its own parameters.")
    corpus = Run("any", **settings).corpus
    if about.context and about.context["needs_files"] and not Path(corpus).expanduser().exists():
        check_choice("corpus (neither a file nor a data set)", corpus, datasets())
    return settings


def _recipe(parts: dict[str, Any], about: ValidationInfo) -> dict[str, Any]:
    kinds = {"training": Settings, "tuning": Tuning, "perplexity": Windows}
    return checked("group", kinds, parts, about.context)


Models = Annotated[list[str], Field(min_length=1)]
Seeds = Annotated[list[NonNegativeInt], Field(min_length=1)]
Method = Annotated[str, AfterValidator(lambda name: Run("any", name).method)]
Settings = Annotated[dict[str, Any], AfterValidator(_settings)]  # of a run
ByModel = Annotated[str, AfterValidator(_model)]  # a key that must be one of the profile's models
Tuning = dict[ByModel, dict[Method, Settings]]
Windows = dict[ByModel, Annotated[dict[str, Any], AfterValidator(lambda given: benchmarks_named({"wikitext": given}))]]
Benchmarks = Annotated[dict[str, dict[str, Any] | None], AfterValidator(benchmarks_named)]  # options, by name
Recipe = Annotated[dict[str, Any], AfterValidator(_recipe)]  # any of "training", "tuning" and "perplexity"


def read_parameters(notebook: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The default of each name that the cell tagged `parameters` assigns, and the kind of each that has one.

    That cell may use what cells tagged `defaults`, above it, define.
    """
    names: dict[str, Any] = {}
    code = ast.parse("")
    try:
        for cell in json.loads(notebook.read_text(encoding="utf-8"))["cells"]:
            if {"defaults", "parameters"} & set(cell["metadata"].get("tags", [])):
                exec(compile(code := ast.parse("".join(cell["source"])), notebook.name, "exec"), names)
    except (ValueError, SyntaxError, KeyError, NameError) as error:
        raise PedbError(f"{notebook}: its parameters cell must run by itself ({error!r}).") from None
    targets = (getattr(line, "target", None) or getattr(line, "targets", [None])[0] for line in code.body)
    return {each.id: names[each.id] for each in targets if isinstance(each, ast.Name)}, names.get("__annotations__", {})


def default_of(section: str, name: str) -> Any:
    """A parameter's default in another notebook, so that a setting that sections share is stated once."""
    check_choice("notebook", section, notebooks := available("notebooks", "*.ipynb"))
    check_choice(f"parameter of {section}", name, defaults := read_parameters(notebooks[section])[0])
    return defaults[name]
