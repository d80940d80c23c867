"""Executed notebooks as pages that need no network and no script, with the code folded away."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import mistune
import nbformat
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from pedb_lib import __version__
from pedb_lib.batch.sharing import shared
from pedb_lib.display.shown import CLAIMS_TYPE, FILES_TYPE
from pedb_lib.study.manifest import Result, made_by
from pedb_lib.support.names import absolute_paths, short_names, without_paths

ANSWER = "answer"  # what cells with this tag show goes to the top of the page, wherever they had to be computed
NOT_RUN = "<p>Not run: this section was left out, or failed.</p>"


@dataclass
class Page:
    """What an executed notebook shows."""

    body: str = ""
    title: str = ""  # in HTML, like the question
    question: str = ""  # its first paragraph
    files: dict[str, str] = field(default_factory=dict)  # path within the report -> text
    claims: list[dict[str, object]] = field(default_factory=list)
    excerpts: dict[str, str] = field(default_factory=lambda: defaultdict(str))  # a cell's tag -> what those cells show


def read_page(executed: Path, *, is_shared: bool = False) -> Page:
    """The code is folded away under the table, figure or text that it leads up to.

    An output that has a main heading opens the page, in place of the notebook's own first cell.
    """
    notebook = nbformat.read(executed, as_version=4)
    title_cell = _title_cell(notebook)
    page = Page()
    opening = ""
    body = ""
    code: list[str] = []
    for cell in _shared_cells(notebook) if is_shared else notebook.cells:
        tags = cell.metadata.get("tags", [])
        if title_cell and cell is title_cell:
            page.title, page.question = _heading(cell.source)
            opening = _markdown(cell.source)
            continue
        if cell.cell_type == "code":
            code.append(without_paths(cell.source) if "injected-parameters" in tags else cell.source)
            shown = "".join(_output(output, page) for output in cell.outputs)
        else:
            shown = _markdown(cell.source)
        if not shown:
            continue
        if cell.cell_type == "code" and (heading := re.search("<h1>(.*?)</h1>", shown)):
            page.title = heading[1]
            page.question = ""
            opening = shown
            continue
        for tag in tags:
            page.excerpts[tag] += f"{shown}\n"
        if ANSWER in tags:
            continue
        body += f"{shown}\n"
        if cell.cell_type == "code":
            body += f"{_folded(code)}\n"
            code = []
    answer = f'<section class="answer">{page.excerpts.pop(ANSWER)}</section>' if ANSWER in page.excerpts else ""
    page.body = f"{opening}{answer}{body}{_folded(code)}"
    parameters = json.dumps(notebook.metadata.get("papermill", {}).get("parameters", {}))
    for path, short in sorted(short_names(absolute_paths(parameters)).items(), reverse=True):  # the longer first
        page.body = page.body.replace(escape(path), escape(short))
    return page


def _shared_cells(notebook: NotebookNode) -> Iterator[NotebookNode]:
    """Yield the cells of an audit's or a comparison's page.

    Of the parameters, it has only those that were given, as far as sharing.py allows. Text that introduces cells which
    show nothing is left out, so that the page explains only what is on it.
    """
    for number, cell in enumerate(notebook.cells):
        tags = cell.metadata.get("tags", [])
        if "injected-parameters" in tags:
            given = shared(notebook.metadata.papermill.parameters)
            lines = ["# The parameters that were given", *(f"{name} = {value!r}" for name, value in given.items())]
            yield nbformat.v4.new_code_cell("\n".join(lines))
        elif cell.cell_type == "markdown" and cell is not _title_cell(notebook):
            introduced = list(takewhile(lambda later: later.cell_type == "code", notebook.cells[number + 1 :]))
            if not introduced or any(later.outputs for later in introduced):
                yield cell
        elif "parameters" not in tags:
            yield cell


def _title_cell(notebook: NotebookNode) -> NotebookNode | None:
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and cell.source.startswith("# "):
            return cell
    return None


def _heading(source: str) -> tuple[str, str]:
    """The title and the first paragraph."""
    title, _, rest = source[2:].partition("\n")
    return _inline(title), _inline(rest.strip().partition("\n\n")[0])


def _inline(source: str) -> str:
    return _markdown(source).strip().removeprefix("<p>").removesuffix("</p>")


def _markdown(source: str) -> str:
    html = str(mistune.html(source))
    return html.replace("<table>", '<div class="scroll"><table>').replace("</table>", "</table></div>")


def _folded(code: list[str]) -> str:
    coloured = highlight("\n".join(code), PythonLexer(), HtmlFormatter())
    return f"<details><summary>Code</summary>{coloured}</details>" if code else ""


def _output(output: NotebookNode, page: Page) -> str:
    """One output of a cell, in HTML. The files and claims that it carries are added to the page."""
    if output.output_type == "stream":  # standard error is progress, which the terminal has shown
        return f"<pre>{escape(output.text)}</pre>" if output.name == "stdout" else ""
    data = output.get("data", {})
    page.files |= data.get(FILES_TYPE, {})
    page.claims += data.get(CLAIMS_TYPE, {}).get("claims", [])
    if "text/html" in data:
        return data["text/html"]
    if "text/markdown" in data:
        return _markdown(data["text/markdown"])
    plain = escape(data.get("text/plain", ""))
    if "image/png" in data:
        return f'<figure><img alt="{plain}" src="data:image/png;base64,{data["image/png"]}"></figure>'
    return f"<pre>{plain}</pre>"


class Navigation(NamedTuple):
    """The links above and below a page, in HTML."""

    above: str = ""
    below: str = ""


def navigation(home: str, previous: Path | None, following: Path | None) -> Navigation:
    """Links to the front page, whose title is `home`, and to the pages of the notebooks on either side."""
    front = f'<a href="index.html">{escape(home)}</a>'
    links = [
        f'<a rel="{relation}" href="{escape(notebook.stem)}.html">{word}: {_title_of(notebook)}</a>'
        for relation, word, notebook in [("prev", "Previous", previous), ("next", "Next", following)]
        if notebook
    ]
    return Navigation(f"<nav>{front}</nav>", f'<nav class="onward">{"".join([*links, front])}</nav>')


def _title_of(notebook: Path) -> str:
    cell = _title_cell(nbformat.read(notebook, as_version=4))
    return _heading(cell.source)[0] if cell else escape(notebook.stem)


def document(page: Page, results: Sequence[Result], links: Navigation | None = None) -> str:
    """The whole HTML file. `results` are the manifest's entries for the scores behind the page."""
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    makers = made_by(results)
    scores = f"per-item scores, made by pedb {escape(makers)}," if makers else "per-item scores"
    notice = ""
    if outdated := [result for result in results if result.get("is_outdated")]:
        notice = (
            f'<p class="warning">{len(outdated):,} of the {len(results):,} results behind this page were made by '
            f"pedb {escape(made_by(outdated))}, whose code has since changed.</p>"
        )
    above, below = links or Navigation()
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{re.sub('<.*?>', '', page.title)}</title><style>{style}</style></head>\n"
        f"<body><main>{above}{page.body}\n{notice}{below}<footer>Rendered by pedb {__version__}. "
        f"Every figure not marked as published was computed from the {scores} in the folder <code>scores</code> "
        "beside this page. <code>manifest.json</code> lists them.</footer></main></body></html>\n"
    )
