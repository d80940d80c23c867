"""Run notebooks' cells in one process, which saves starting a kernel and importing torch for each.

As a script: `cells.py OUT [PROFILE [--in-parts]]` runs every section, and saves what each shows.
With no profile it is Run All.
"""

import ast
import itertools
import json
import sys
from pathlib import Path

import IPython.display
from matplotlib.figure import Figure

from pedb_lib.batch.profiles import load_profile
from pedb_lib.support.files import available


def run_cells(notebook, parameters):
    """Its variables, and everything that it showed."""
    names, shown = {}, []
    IPython.display.display = shown.append
    for cell in json.loads(Path(notebook).read_text())["cells"]:
        if cell["cell_type"] == "code":
            *body, last = ast.parse("".join(cell["source"])).body
            exec(ast.unparse(body if isinstance(last, ast.Expr) else [*body, last]), names)
            shown.append(eval(ast.unparse(last), names) if isinstance(last, ast.Expr) else None)
            names |= parameters if "parameters" in cell["metadata"].get("tags", []) else {}
    return names, [each for each in shown if hasattr(each, "html")]


def parts_of(parameters):
    """The parameters of each job into which `pedb run` divides a section."""
    axes = {axis: parameters[axis] for axis in ("seeds", "models") if parameters.get(axis)}
    for choice in itertools.product(*axes.values()):
        yield parameters | {axis: [value] for axis, value in zip(axes, choice, strict=True)}


if __name__ == "__main__":
    out = Path(sys.argv[1])
    profile = load_profile(sys.argv[2])[1] if sys.argv[2:] else None
    Figure.savefig = lambda *_, **__: None  # figures are looked at where papermill draws them
    for section, notebook in available("notebooks", "[0-9]*.ipynb").items():
        if profile and section == "00_findings":
            continue
        print(f"[{section}]")
        parameters = profile.parameters(section) if profile else {}
        for part in parts_of(parameters) if "--in-parts" in sys.argv else [parameters]:
            shown = run_cells(notebook, part)[1]
        files = {name: text for each in shown for name, text in each.files.items()}
        for name, text in (files | {f"{section}.html": "".join(each.html for each in shown)}).items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_text(text)
