"""Find notebooks, read their parameters, and have papermill execute them in this environment's own Python."""

import ast
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pedb_lib.errors import PedbError
from pedb_lib.files import project_folder

USER_ERRORS = ("PedbError", "UnavailableError", "DivergedError")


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


def execute(notebook: Path, executed: Path, parameters: Mapping[str, Any], environment: Mapping[str, str]) -> None:
    """Run a copy of the notebook, passing its progress on to standard error."""
    import papermill
    from jupyter_client import AsyncKernelManager
    from jupyter_client.kernelspec import KernelSpec

    executed.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="pedb-") as sockets:

        class OwnKernel(AsyncKernelManager):
            """Ignores the user's registered kernels, and talks over files, which cannot collide as ports do."""

            def __init__(self, **options: Any) -> None:
                super().__init__(**options, transport="ipc", ip=str(Path(sockets) / "kernel"))

            @property
            def kernel_spec(self) -> KernelSpec:
                command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
                escaped = {name: value.replace("$", "$$") for name, value in environment.items()}
                return KernelSpec(argv=command, language="python", env=escaped)

        try:
            papermill.execute_notebook(
                notebook,
                executed,
                dict(parameters),
                kernel_name="python3",
                kernel_manager_class=OwnKernel,
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError as error:
            is_ours = error.ename in USER_ERRORS
            raise PedbError(error.evalue if is_ours else f"{error.ename}: {error.evalue}\n  See {executed}") from None
        except RuntimeError as error:  # the kernel died
            raise PedbError(f"{error}; it may have run out of memory. See {executed}") from None


def progress_environment() -> dict[str, str]:
    """A kernel cannot tell a terminal from a log file, which should not get a line every second."""
    return {"TQDM_MININTERVAL": os.environ.get("TQDM_MININTERVAL", "1" if sys.stderr.isatty() else "15")}
