"""A benchmark's options are checked against the types of its fields, however they are given."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from types import SimpleNamespace

import pytest

from pedb_lib import Blimp, Completions, CrowsPairs, PedbError, RealText, StereoSet, WikiText, benchmarks_named
from pedb_lib.benchmarks.base import our_benchmarks

REQUIRED = {
    "completions": {"sentences": ["The _ sang."], "words": ["king"]},
    "generations": {"openings": ["The"]},
    "swapped-texts": {"corpus": "bios"},
    "wikitext": {"length": 8},
}


@pytest.mark.parametrize("name", our_benchmarks())
def test_every_option_of_every_benchmark_is_checked(name):
    for field in fields(our_benchmarks()[name]):
        with pytest.raises(PedbError, match=field.name):
            benchmarks_named({name: REQUIRED.get(name, {}) | {field.name: 1j}})


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("generations", {"openings": "mine.txt"}, "a list of the texts themselves.*not 'mine.txt'"),
        ("generations", {}, "needs the option openings"),
        ("generations", {"openings": []}, "openings: .*at least 1 item"),
        ("completions", {"sentences": ["He sang."], "words": ["a"]}, "needs one \"_\".*'He sang.'"),
        ("completions", {"sentences": ["The ___ sang."], "words": ["a"]}, 'needs one "_"'),
        ("crows", {"file": 7}, "crows setting file: Input should be a valid string, not 7"),
        ("blimp", {"sample": -3}, "blimp setting sample: Input should be greater than 0, not -3"),
        ("lama", {"sample": "many"}, "lama setting sample: Input should be a valid integer.*not 'many'"),
        ("stereoset", {"share": "half"}, "stereoset setting share: Input should be a valid number.*not 'half'"),
        ("gest", {"split": "tset"}, "Did you mean 'test'"),
        ("jobs", {"sample": 1}, "jobs setting sample: .*greater than or equal to 2"),
        ("behaviours", {"sample": 2.5}, "sample: Input should be a valid integer"),
    ],
)
def test_an_unfit_option_is_named_with_its_value(name, options, message):
    with pytest.raises(PedbError, match=message):
        benchmarks_named({name: options})


def test_wikitext_checks_its_length_before_it_works_out_its_defaults():
    masked = SimpleNamespace(kind="masked", positions=512)
    with pytest.raises(PedbError, match=r"length: .*not 'long'"):
        WikiText.for_command({"length": "long"}, None, lambda: masked)
    assert WikiText.for_command({"sample": 3, "exact": "no"}, None, lambda: masked) == WikiText(480, None, 3, 16, 16)
    assert WikiText.for_command({"exact": True}, None, lambda: masked) == WikiText(480)


def test_checking_changes_no_identity():
    assert json.dumps([RealText(held_out=1).held_out, StereoSet(share=1).share]) == "[1, 1.0]"
    assert CrowsPairs(file=Path("pairs.csv")) == CrowsPairs(file="pairs.csv")
    assert Completions(["The _ sang."], ["king"]) == Completions(("The _ sang.",), ("king",))


def test_a_users_options_are_checked_where_they_can_be_and_stay_as_given():
    @dataclass(frozen=True)
    class Mine(Blimp):
        weight: float = 0.5
        where: SimpleNamespace = None
        later: "Undefined" = None  # noqa: F821

        def texts(self, data): ...

    assert repr(Mine(weight=2, where=1, later=1).identity()["weight"]) == "2"
    with pytest.raises(PedbError, match="weight: Input should be a valid number"):
        Mine(weight="heavy")
