"""A profile: which notebooks to run, and with which parameters."""

import dataclasses
import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt

from pedb_lib.batch.notebooks import available, default_parameters
from pedb_lib.benchmarks.wikitext import WikiText
from pedb_lib.data.registry import datasets
from pedb_lib.data.yaml_files import read_yaml
from pedb_lib.errors import PedbError, check_choice
from pedb_lib.spec import Spec
from pedb_lib.study.runs import Run

_GROUPS = {"race": ("tuning", "perplexity"), "religion": ("tuning", "perplexity")}
_GROUPS |= dict.fromkeys(("cda", "gender", "ours"), ("training", "tuning"))


SlurmName = Annotated[str, Field(pattern=r"^[\w.,-]+$")]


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
    sections: dict[str, dict[str, Any] | None]  # notebook -> parameters
    revisions: dict[str, str] | None = None  # model -> commit
    paths: dict[str, str] | None = None  # model or data set -> a local file or folder to use in its place
    miniature: bool = False  # make up tiny models and data, to test the notebooks
    slurm: Slurm = Slurm()
    shared: Any = None  # ignored: a place for YAML anchors

    def parameters(self, section: str) -> dict[str, Any]:
        """All of the notebook's parameters: its defaults, and this profile's values over them."""
        return default_parameters(available("notebooks", "*.ipynb")[section]) | (self.sections[section] or {})

    def choose(self, names: Sequence[str]) -> list[str]:
        """Sections by full name, number or title: 04_gender, 04 or gender. With no names, all of them."""
        spellings = {form: section for section in self.sections for form in (section, *section.split("_", 1))}
        for name in names:
            if name not in spellings:
                check_choice("section of this profile", name, [form for form in spellings if not form.isdigit()])
        return [section for section in self.sections if not names or section in map(spellings.get, names)]


def load_profile(name: str) -> tuple[str, Profile]:
    """A profile and its short name, from that name or from a YAML file."""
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
        for section in profile.sections:
            _check_section(profile, section)
        _check_names(profile)
    except (PedbError, RecursionError) as error:
        raise PedbError(f"{path}: {error}") from None
    return path.stem, profile


def _check_section(profile: Profile, section: str) -> None:
    """papermill only warns about a parameter that the notebook does not have."""
    notebooks = available("notebooks", "*.ipynb")
    check_choice("notebook", section, notebooks)
    defaults = default_parameters(notebooks[section])
    for name, value in (profile.sections[section] or {}).items():
        check_choice(f"parameter of {section}", name, defaults)
        for kind, word in ((list, "a list"), (dict, "a mapping"), (bool, "true or false")):
            if isinstance(defaults[name], kind) and not isinstance(value, kind):
                raise PedbError(f"the parameter {name} of {section} must be {word}, not {value!r}.")
        if type(defaults[name]) in (int, float) and not isinstance(value, int | float | None):
            raise PedbError(f"the parameter {name} of {section} must be a number, not {value!r}.")
        if name in ("models", "seeds") and not value:
            raise PedbError(f"the parameter {name} of {section} is empty.")


def _check_names(profile: Profile) -> None:
    """Settings are looked up by model and method, so a misspelt name there would be passed over in silence."""
    sections = {section: profile.parameters(section) for section in profile.sections}
    models = sorted({str(model) for parameters in sections.values() for model in parameters.get("models", [])})
    for model in profile.revisions or ():
        # A profile that was cut down may keep pins it no longer needs, but not beside a like-named model with none.
        unpinned = {Path(other).name: other for other in models if other not in (profile.revisions or ())}
        for near in (
            difflib.get_close_matches(Path(model).name, unpinned, n=1, cutoff=0.7) if model not in models else ()
        ):
            raise PedbError(f"revisions pins {model!r}, which no section uses. Did you mean {unpinned[near]!r}?")
    for name in profile.paths or ():
        check_choice("model or data set under paths", name, [*models, *datasets()])
    for parameters in sections.values():
        _check_settings(parameters, sorted({*models, *(profile.revisions or ())}))
        for method in (
            method for name in ("methods", "post_hoc", "after_cda", "rivals") for method in parameters.get(name, [])
        ):
            Run("any", method)
        for seed in parameters.get("seeds", []):
            Run("any", seed=seed)


def _check_settings(parameters: dict[str, Any], models: list[str]) -> None:
    """The parameters that the notebooks share: training, tuning and perplexity, alone or in a group."""
    _check_run("original", _mapping(parameters, "training"))
    for name in ("tuning", "perplexity"):
        for model in _mapping(parameters, name):
            check_choice(f"model under {name}", model, models)
            settings = _mapping(parameters[name], model)
            for key in settings:
                if name == "tuning":
                    _check_run(key, _mapping(settings, key))
                else:
                    check_choice("WikiText setting", key, [field.name for field in dataclasses.fields(WikiText)])
            if name == "perplexity":
                WikiText(settings.pop("length", 0), **settings)
    for model in _mapping(parameters, "ablation"):
        check_choice("model under ablation", model, models)
        for name in (trials := _mapping(parameters["ablation"], model)):
            _check_run("original", _mapping(trials, name))
    for corpus in _mapping(parameters, "corpora"):
        _check_run("original", _mapping(parameters["corpora"], corpus))
    for group, keys in _GROUPS.items():
        for key in _mapping(parameters, group):
            check_choice(f"key under {group}", key, keys)
        if group in parameters:
            _check_settings(parameters[group], models)


def _check_run(method: str, settings: dict[str, Any]) -> None:
    for name in settings.keys() & {"model", "method", "seed", "bias", "task", "control", "start_from"}:
        raise PedbError(f"{name} cannot be set here: the notebook sets it, from its own parameters.")
    corpus = Run("any", method, **settings).corpus
    if not Path(corpus).expanduser().exists():
        check_choice("corpus (neither a file nor a data set)", corpus, datasets())


def _mapping(holder: dict[str, Any], key: str) -> dict[str, Any]:
    value = holder.get(key, {})
    if not isinstance(value, dict):
        raise PedbError(f"{key} must be a mapping, not {value!r}.")
    return {str(name): entry for name, entry in value.items()}
