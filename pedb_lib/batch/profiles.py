"""A profile: which notebooks to run, and with which parameters."""

import difflib
import itertools
import shutil
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt, StrictBool

from pedb_lib.data.documents import read_yaml
from pedb_lib.data.registry import datasets
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.models.source import hub_name
from pedb_lib.parameters import read_parameters
from pedb_lib.support.files import available, shipped
from pedb_lib.support.spec import Spec, checked

SlurmName = Annotated[str, Field(pattern=r"^[\w.,-]+$")]
_KINDS = {
    list: list,
    tuple: list,
    dict: dict,
    bool: StrictBool,
    int: float | None,
    float: float | None,
}  # by a default's type


class Slurm(Spec):
    """What each job asks for. What is left out is the cluster's default."""

    partition: SlurmName | None = None
    account: SlurmName | None = None
    gpus: Annotated[int, Field(ge=0, le=1)] = 0  # a job trains on one device
    cpus: PositiveInt = 1
    memory_gb: PositiveInt | None = None
    minutes: PositiveInt = 240
    parallel: PositiveInt = 64  # jobs running at once
    requeues: NonNegativeInt = 20  # after running out of time


class Profile(Spec):
    title: str = "pedb"
    about: str = ""  # its scale and duration, printed at the start and on the index page
    sections: dict[str, dict[str, Any] | None] = {}  # noqa: RUF012 (notebook -> parameters)
    revisions: dict[str, str] | None = None  # model -> commit
    paths: dict[str, str] | None = None  # model or data set -> a local file or folder to use in its place
    slurm: Slurm = Slurm()
    shared: Any = None  # ignored: a place for YAML anchors

    def parameters(self, section: str) -> dict[str, Any]:
        """All of the notebook's parameters: its defaults, and this profile's values over them."""
        return _over(read_parameters(notebook_of(section))[0], self.sections[section] or {})

    def choose(self, names: Sequence[str]) -> list[str]:
        """Sections by full name, number or title: 04_gender, 04 or gender. With no names, all of them."""
        spellings = {form: section for section in self.sections for form in (section, *section.split("_", 1))}
        for name in names:
            if name not in spellings:
                check_choice("section of this profile", name, [form for form in spellings if not form.isdigit()])
        return [section for section in self.sections if not names or section in map(spellings.get, names)]


def _over(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """`tuning` overrides `training`, but a notebook's default must not override what a profile asks for."""
    defaults = {name: deepcopy(value) for name, value in defaults.items()}  # two parameters may share one mapping
    groups = [defaults, *(each for each in defaults.values() if isinstance(each, dict) and "training" not in each)]
    for by_method in (by_method for group in groups for by_method in group.get("tuning", {}).values()):
        for settings, name in itertools.product(by_method.values(), given.get("training") or ()):
            settings.pop(name, None)
    return defaults | given


def notebook_of(section: str) -> Path:
    check_choice("notebook", section, notebooks := available("notebooks", "*.ipynb"))
    return notebooks[section]


def load_profile(name: str, *, needs_files: bool = True) -> tuple[str, Profile]:
    """A profile and its short name, from that name or from a YAML file. Rendering does not need its corpora."""
    path = Path(name)
    if not path.is_file():
        if path.suffix.lower() in (".yaml", ".yml"):
            raise PedbError(f"There is no file {path}.")
        check_choice("profile", name, available("params", "*.yaml"))
        path = available("params", "*.yaml")[name]
    settings = read_yaml(path)
    try:
        if not isinstance(settings, dict):
            raise PedbError("a profile is a mapping with a `sections` key.")
        profile = Profile(**{str(key): value for key, value in settings.items()})
        if not profile.sections:
            raise PedbError("`sections` names no notebook.")
        _check(profile, needs_files)
    except (PedbError, RecursionError) as error:
        raise PedbError(f"{path}: {error}") from None
    return path.stem, profile


def _check(profile: Profile, needs_files: bool) -> None:
    declared = {section: read_parameters(notebook_of(section)) for section in profile.sections}
    lists = [(defaults | (profile.sections[name] or {})).get("models") for name, (defaults, _) in declared.items()]
    models = sorted({str(model) for each in lists if isinstance(each, list) for model in each})
    context = {"models": sorted({*models, *(profile.revisions or ())}), "needs_files": needs_files}
    for section, (defaults, kinds) in declared.items():
        kinds = {name: _KINDS.get(type(value), Any) for name, value in defaults.items()} | kinds
        checked(section, kinds, profile.sections[section] or {}, context)
    # A profile that was cut down may keep pins that it no longer needs, but not beside a like-named model with none.
    pinned = {hub_name(model): model for model in profile.revisions or ()}
    unpinned = {Path(model).name: model for model in models if hub_name(model) not in pinned}
    for model in (model for name, model in pinned.items() if name not in map(hub_name, models)):
        for near in difflib.get_close_matches(Path(model).name, unpinned, n=1, cutoff=0.7):
            raise PedbError(f"revisions pins {model!r}, which no section uses. Did you mean {unpinned[near]!r}?")
    for name in profile.paths or ():
        check_choice("model or data set under paths", name, [*models, *datasets()])


def copy_project(target: Path) -> None:
    originals = [*shipped("notebooks").glob("*.ipynb"), *shipped("params").glob("*.yaml")]
    copies = {file: target / file.parent.name / file.name for file in originals}
    for file, copy in copies.items():
        if copy.exists() and copy.read_bytes() != file.read_bytes():
            raise PedbError(f"{copy} already exists and differs from pedb's, so nothing was copied.")
    for file, copy in copies.items():
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
