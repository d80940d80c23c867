"""A finding on its page, as JSON and as an exit status."""

import json
import math
from datetime import date

import numpy as np
import pytest

from pedb_lib.audit import Check, Finding, Verdict

PASSED = Check("Within.", True)
FAILED = Check("<b>Beyond.", np.False_)
UNMADE = Check("Not checked.", None)


def finding(model="owner/name", **checks):
    figures = {"ratio": np.float32(0.5), "interval": [math.nan, math.inf], "texts": np.int64(3)}
    return Finding(model, ["<i>Headline.", "More."], "Scope.", ["Age."], ["Read on."], figures, **checks)


def test_the_page_opens_with_the_model_the_date_and_the_finding_and_marks_what_failed(tmp_path):
    (folder := tmp_path / "<mine>").mkdir()
    shown = finding(str(folder), gate=[PASSED, FAILED], verdict=Verdict(PASSED, [PASSED], True)).show()
    parts = ["<h1>An audit of &lt;mine&gt;</h1>", f"{date.today():%B %Y}", "&lt;i&gt;Headline.", "Scope."]
    parts += ["Failed.</strong> &lt;b&gt;Beyond.", "You can use", "What was not checked", "What to do next"]
    places = [shown.html.index(part) for part in parts]
    assert places == sorted(places) and shown.html.count("Failed.") == 1
    kept = json.loads(shown.files["finding.json"])
    assert kept["figures"] == {"ratio": 0.5, "interval": [None, None], "texts": 3} and kept["model"] == "<mine>"
    assert [check["passes"] for check in kept["gate"]] == [True, False] and kept["verdict"]["passes"]


@pytest.mark.parametrize(
    ("checks", "status"),
    [
        ({}, 0),
        ({"gate": [PASSED, UNMADE._replace(is_required=False)]}, 0),
        ({"gate": [PASSED, UNMADE]}, 1),
        ({"gate": [FAILED, UNMADE]}, 3),
        ({"verdict": Verdict(PASSED, [PASSED], True)}, 0),
        ({"verdict": Verdict(UNMADE, [PASSED], False)}, 0),  # there is nothing to remove
        ({"verdict": Verdict(UNMADE._replace(instead="its bias"), [PASSED], False)}, 1),
        ({"verdict": Verdict(PASSED, [UNMADE], True)}, 1),
        ({"verdict": Verdict(PASSED, [UNMADE, FAILED], True)}, 3),
    ],
)
def test_only_a_broken_limit_gives_status_3(checks, status):
    assert json.loads(finding(**checks).show().files["finding.json"])["exit_status"] == status
