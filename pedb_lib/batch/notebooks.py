"""Find the notebooks and profiles, and read a notebook's parameters."""

import ast
import json
import shutil
from pathlib import Path
from typing import Any

from pedb_lib.errors import PedbError
from pedb_lib.files import project_folder


def shipped(folder: str) -> Path:
    """pedb's own notebooks or params: inside an installed package, or beside the library in a checkout."""
    library = Path(__file__).parents[1]
    return library / "project" / folder if (library / "project").is_dir() else library.parent / folder


def available(folder: str, pattern: str) -> dict[str, Path]:
    """Files by stem. The current project's take the place of pedb's own."""
    homes = (shipped(folder), project_folder() / folder)
    return dict(sorted({path.stem: path for home in homes for path in home.glob(pattern)}.items()))


def copy_project(target: Path) -> None:
    patterns = {"notebooks": "*.ipynb", "params": "*.yaml"}
    copies = {
        file: target / name / file.name for name, pattern in patterns.items() for file in shipped(name).glob(pattern)
    }
    for file, copy in copies.items():
        if copy.exists() and copy.read_bytes() != file.read_bytes():
            raise PedbError(f"{copy} already exists and differs from pedb's, so nothing was copied.")
    for file, copy in copies.items():
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


def default_parameters(notebook: Path) -> dict[str, Any]:
    defaults = {}
    try:
        for cell in json.loads(notebook.read_text(encoding="utf-8"))["cells"]:
            if "parameters" in cell["metadata"].get("tags", []):
                for line in ast.parse("".join(cell["source"])).body:
                    if not (isinstance(line, ast.Assign) and isinstance(line.targets[0], ast.Name)):
                        raise ValueError(f"line {line.lineno} is not an assignment")
                    defaults[line.targets[0].id] = ast.literal_eval(line.value)
    except (ValueError, SyntaxError, KeyError) as error:
        raise PedbError(f"{notebook}: its parameters cell must assign plain values to names ({error}).") from None
    return defaults
