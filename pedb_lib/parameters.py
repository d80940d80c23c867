"""A notebook's parameters: where its defaults are read, and the types by which a profile's values are checked.

A parameters cell marks a name with one of these types, as in `training: Settings = {...}`. papermill checks nothing,
and settings that are looked up by model and method would pass over a misspelt name in silence.

When a profile is checked, the validators get a context with two keys: `models`, the models that the profile names, and
`needs_files`, whether the files that it names must be on this machine.
"""

import ast
import json
from pathlib import Path
from typing import Annotated, NamedTuple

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

_SET_BY_THE_NOTEBOOK = {"model", "method", "seed", "bias", "task", "control", "start_from"}


def _check_model(name: str, info: ValidationInfo) -> str:
    if info.context and hub_name(name) not in map(hub_name, info.context["models"]):
        check_choice("model", name, info.context["models"])
    return name


def _check_method(name: str) -> str:
    return Run("any", name).method


def _check_settings(settings: dict[str, object], info: ValidationInfo) -> dict[str, object]:
    if reserved := settings.keys() & _SET_BY_THE_NOTEBOOK:
        raise PedbError(f"{min(reserved)} cannot be set here: the notebook sets it, from its own parameters.")
    corpus = Run("any", "original", **settings).corpus  # making a run checks every setting
    if info.context and info.context["needs_files"] and not Path(corpus).expanduser().exists():
        check_choice("corpus (neither a file nor a data set)", corpus, datasets())
    return settings


def _check_recipe(parts: dict[str, object], info: ValidationInfo) -> dict[str, object]:
    kinds = {"training": Settings, "tuning": Tuning, "perplexity": Windows}
    return checked("group", kinds, parts, info.context)


# At least one model, each by its name on the hub or by its folder.
Models = Annotated[list[str], Field(min_length=1)]

# At least one random seed.
Seeds = Annotated[list[NonNegativeInt], Field(min_length=1)]

# The name of a method: one of pedb's, or one of the project's own.
Method = Annotated[str, AfterValidator(_check_method)]

# The settings of a `Run`, other than those that the notebook sets itself.
Settings = Annotated[dict[str, object], AfterValidator(_check_settings)]

# A key that must be one of the profile's models.
ByModel = Annotated[str, AfterValidator(_check_model)]

# The settings of each model and method, as `grid` takes them.
Tuning = dict[ByModel, dict[Method, Settings]]

# The options of the benchmark `WikiText`, for each model.
_WikiText = Annotated[dict[str, object], AfterValidator(lambda options: benchmarks_named({"wikitext": options}))]
Windows = dict[ByModel, _WikiText]

# The options of each benchmark, by its name.
Benchmarks = Annotated[dict[str, dict[str, object] | None], AfterValidator(benchmarks_named)]

# Any of "training" (`Settings`), "tuning" (`Tuning`) and "perplexity" (`Windows`).
Recipe = Annotated[dict[str, object], AfterValidator(_check_recipe)]


class Parameters(NamedTuple):
    """What a notebook's parameters cell declares, by name."""

    defaults: dict[str, object]
    kinds: dict[str, object]  # the type of each name that is annotated with one


def read_parameters(notebook: Path) -> Parameters:
    """Run the notebook's cell tagged `parameters`, and return the defaults and the types of the names that it assigns.

    That cell may use what cells tagged `defaults`, above it, define.
    """
    kinds: dict[str, object] = {}
    namespace: dict[str, object] = {"__annotations__": kinds}  # where Python records a cell's annotations
    code = ast.parse("")
    try:
        for cell in json.loads(notebook.read_text(encoding="utf-8"))["cells"]:
            tags = cell["metadata"].get("tags", [])
            if "defaults" in tags or "parameters" in tags:
                code = ast.parse("".join(cell["source"]))
                exec(compile(code, notebook.name, "exec"), namespace)
    except Exception as error:  # the cell is the user's code, or was written for another version of pedb
        raise PedbError(f"{notebook}: its parameters cell must run by itself ({error!r}).") from None

    # `code` is that of the last cell that ran, which is the parameters cell.
    assigned = [name for statement in code.body for name in _names_assigned_by(statement)]
    defaults = {name: namespace[name] for name in assigned if name in namespace}  # the cell may delete one again
    return Parameters(defaults, kinds)


def _names_assigned_by(statement: ast.stmt) -> list[str]:
    """A loop's variable is not among them, since it is no parameter."""
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign | ast.AugAssign):
        targets = [statement.target]
    else:
        return []
    nodes = [node for target in targets for node in ast.walk(target)]
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def default_of(section: str, name: str) -> object:
    """Return a parameter's default in another notebook, so that a setting that sections share is stated once.

    `section` is that notebook's file name without its ending, such as "04_gender".
    """
    notebooks = available("notebooks", "*.ipynb")
    check_choice("notebook", section, notebooks)
    defaults = read_parameters(notebooks[section]).defaults
    check_choice(f"parameter of {section}", name, defaults)
    return defaults[name]
