"""A profile: which notebooks to run, and with which parameters."""

import difflib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt, StrictBool

from pedb_lib.data.documents import read_yaml
from pedb_lib.data.registry import datasets
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.models.source import hub_name
from pedb_lib.parameters import read_parameters
from pedb_lib.support.files import available, shipped
from pedb_lib.support.progress import say
from pedb_lib.support.spec import Spec, checked

Parameters = dict[str, object]  # of a notebook, by name
SlurmName = Annotated[str, Field(pattern=r"^[\w.,-]+$")]

# What a profile may give for a parameter that has no annotation, by the type of its default.
_TYPES = {list: list, tuple: list, dict: dict, bool: StrictBool, int: float | None, float: float | None}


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
    """The content of a profile's YAML file."""

    title: str = "pedb"
    about: str = ""  # its scale and duration, printed at the start and on the index page
    sections: dict[str, Parameters | None] = {}  # noqa: RUF012 (by notebook)
    revisions: dict[str, str] | None = None  # model -> commit
    paths: dict[str, str] | None = None  # model or data set -> a local file or folder to use in its place
    slurm: Slurm = Slurm()
    shared: object = None  # ignored: a place for YAML anchors

    def parameters(self, section: str) -> Parameters:
        """All of the notebook's parameters: its defaults, and this profile's values over them."""
        given = self.sections[section] or {}
        declared, _ = read_parameters(notebook_of(section))
        defaults = {name: deepcopy(value) for name, value in declared.items()}  # two may share one mapping
        training = given.get("training")
        if isinstance(training, dict):  # `tuning` overrides it, but a default must not override what a profile asks for
            for settings in _default_tunings(defaults):
                for name in training:
                    settings.pop(name, None)
        return defaults | given

    def choose(self, names: Sequence[str]) -> list[str]:
        """Sections by full name, number or title: 04_gender, 04 or gender. With no names, all of them."""
        spellings = {form: section for section in self.sections for form in (section, *section.split("_", 1))}
        for name in names:
            if name not in spellings:
                check_choice("section of this profile", name, [form for form in spellings if not form.isdigit()])
        chosen = {spellings[name] for name in names}
        return [section for section in self.sections if section in chosen or not names]


def _default_tunings(defaults: Parameters) -> Iterator[dict[str, object]]:
    """Each model's and method's settings under `tuning`, also within a group that has no `training` of its own."""
    groups = [each for each in defaults.values() if isinstance(each, dict) and "training" not in each]
    for group in (defaults, *groups):
        tuning = group.get("tuning")
        if isinstance(tuning, dict):
            for by_method in tuning.values():
                yield from by_method.values()


def values_of(parameters: Mapping[str, object], name: str) -> list[object]:
    """The items of a parameter that is a list, such as "models". It is empty if the notebook has no such list."""
    values = parameters.get(name)
    return list(values) if isinstance(values, list | tuple) else []


def notebook_of(section: str) -> Path:
    """The project's notebook of that name, or else pedb's.

    Those of the tool, which have no number, are always pedb's: its commands fit only those of their own version.
    """
    notebooks = available("notebooks", "*.ipynb")
    check_choice("notebook", section, notebooks)
    ours = shipped("notebooks") / f"{section}.ipynb"
    if section[0].isdigit() or not ours.is_file():
        return notebooks[section]
    if notebooks[section].read_bytes() != ours.read_bytes():
        _say_unused(notebooks[section])
    return ours


@cache  # so that it is said once
def _say_unused(copy: Path) -> None:
    say(f"{copy} was edited or is from another version, so pedb's own notebook is run in its place.")


def load_profile(name: str, *, needs_files: bool = True) -> tuple[str, Profile]:
    """A profile's short name and its content, from that name or from a YAML file. Rendering needs no corpus's file."""
    path = Path(name)
    if not path.is_file():
        if path.suffix.lower() in (".yaml", ".yml"):
            raise PedbError(f"There is no file {path}.")
        profiles = available("params", "*.yaml")
        check_choice("profile", name, profiles)
        path = profiles[name]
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
    models: set[str] = set()
    for section, (defaults, _) in declared.items():
        parameters = defaults | (profile.sections[section] or {})
        models.update(map(str, values_of(parameters, "models")))
    pinned = list(profile.revisions or ())
    context = {"models": sorted({*models, *pinned}), "needs_files": needs_files}
    for section, (defaults, annotations) in declared.items():
        types = {name: _TYPES.get(type(value), object) for name, value in defaults.items()}
        checked(section, types | annotations, profile.sections[section] or {}, context)
    _check_pins(pinned, sorted(models))
    for name in profile.paths or ():
        check_choice("model or data set under paths", name, [*sorted(models), *datasets()])


def _check_pins(pinned: Sequence[str], models: Sequence[str]) -> None:
    """A profile that was cut down may keep pins that it does not need, but not beside a like-named model with none."""
    unpinned = {Path(model).name: model for model in models if hub_name(model) not in map(hub_name, pinned)}
    for model in pinned:
        is_used = hub_name(model) in map(hub_name, models)
        nearest = difflib.get_close_matches(Path(model).name, unpinned, n=1, cutoff=0.7)
        if nearest and not is_used:
            raise PedbError(f"revisions pins {model!r}, which no section uses. Did you mean {unpinned[nearest[0]]!r}?")


def copy_project(target: Path) -> None:
    """Copy pedb's notebooks and profiles into a folder. Nothing is copied if one there has been edited."""
    originals = [*shipped("notebooks").glob("*.ipynb"), *shipped("params").glob("*.yaml")]
    copies = {file: target / file.parent.name / file.name for file in originals}
    for file, copy in copies.items():
        if copy.exists() and copy.read_bytes() != file.read_bytes():
            raise PedbError(f"{copy} already exists and differs from pedb's, so nothing was copied.")
    for file, copy in copies.items():
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
