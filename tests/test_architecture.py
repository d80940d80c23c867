"""The shape that docs/architecture.md describes."""

import ast
import json
import re
from graphlib import TopologicalSorter

import pytest
from conftest import ROOT, SECTIONS

ROOMS = ["support", "data", "cda", "models", "training", "benchmarks", "methods", "objectives", "study", "stats"]
ROOMS += ["display", "batch", "tool"]


def imports():
    """What each module of the library imports from it, at any depth of its code, other than for annotations."""
    paths = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / "pedb_lib").rglob("*.py")}
    modules = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    found = {name: set() for name in modules}
    for name, path in modules.items():
        statements = ast.parse(path.read_text()).body
        executed = [each for each in statements if not ast.unparse(each).startswith("if TYPE_CHECKING")]
        for node in ast.walk(ast.Module(executed, [])):
            if isinstance(node, ast.ImportFrom) and node.module in modules:
                found[name] |= {
                    whole if (whole := f"{node.module}.{each.name}") in modules else node.module for each in node.names
                }
    return found


def test_no_import_goes_in_a_circle_or_to_a_later_room():
    found = imports()
    TopologicalSorter(found).prepare()  # it raises at a circle
    assert "pedb_lib.study.store" in found["pedb_lib.study.study"]
    room = {name: ROOMS.index(part) for name in found if (part := [*name.split("."), ""][1]) in ROOMS}
    assert not [(name, other) for name in room for other in found[name] if room.get(other, 0) > room[name]]


def test_the_adapters_library_is_used_in_one_file():
    users = [
        path.name
        for path in (ROOT / "pedb_lib").rglob("*.py")
        if re.search(r"^ *(import|from) adapters", path.read_text(), re.M)
    ]
    assert users == ["adapter_library.py"]


@pytest.mark.parametrize("section", ["00_findings", *SECTIONS])
def test_no_section_of_the_study_imports_the_tool(section):
    cells = json.loads((ROOT / f"notebooks/{section}.ipynb").read_text())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    imported = " ".join(
        ast.unparse(node) for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Import | ast.ImportFrom)
    )
    assert "pedb_lib" in imported and not re.search(r"\b(audit|tool|compare_models|load_debiased)\b", imported)


def test_no_page_of_the_docs_holds_an_unfinished_merge():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    assert not [page.name for page in pages if re.search("^[<>]{7} ", page.read_text(encoding="utf-8"), re.MULTILINE)]
