"""Executed notebooks as pages that need no network and no script, with the code folded away."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import mistune
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from pedb_lib import __version__
from pedb_lib.display.shown import CLAIMS_TYPE, FILES_TYPE
from pedb_lib.study.shelf import made_by
from pedb_lib.support.names import absolute_paths, short_names, without_paths

ANSWER = "answer"  # what cells with this tag show goes to the top of the page, wherever they had to be computed
NOT_RUN = "<p>Not run: this section was left out, or failed.</p>"


@dataclass
class Page:
    body: str = ""
    title: str = ""  # in HTML, like the question
    question: str = ""  # its first paragraph
    files: dict[str, str] = field(default_factory=dict)  # path within the report -> text
    claims: list[dict[str, Any]] = field(default_factory=list)
    excerpts: dict[str, str] = field(default_factory=lambda: defaultdict(str))  # a cell's tag -> what those cells show


def read_page(executed: Path) -> Page:
    page, code, opening = Page(), [], ""
    notebook = json.loads(executed.read_text(encoding="utf-8"))
    first = _opening(notebook)
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code":
            is_injected = "injected-parameters" in cell["metadata"].get("tags", [])
            code.append(without_paths(source) if is_injected else source)
            shown = "".join(_output(output, page) for output in cell["outputs"])
        else:
            shown = _markdown(source)
            if cell is first:
                page.title, page.question = _heading(source)
                opening, shown = shown, ""
        tags = cell["metadata"].get("tags", [])
        for tag in tags if shown else ():
            page.excerpts[tag] += f"{shown}\n"
        if shown and ANSWER not in tags:
            page.body, code = f"{page.body}{_folded(code)}\n{shown}\n", []
    answer = f'<section class="answer">{page.excerpts.pop(ANSWER)}</section>' if ANSWER in page.excerpts else ""
    page.body = f"{opening}{answer}{page.body}{_folded(code)}"
    given = json.dumps(notebook["metadata"].get("papermill", {}).get("parameters", {}))
    for path, short in sorted(short_names(absolute_paths(given)).items(), reverse=True):  # the longer first
        page.body = page.body.replace(escape(path), escape(short))
    return page


def _opening(notebook: dict[str, Any]) -> dict[str, Any] | None:
    """The cell that has its title."""
    prose = (cell for cell in notebook["cells"] if cell["cell_type"] == "markdown")
    return next((cell for cell in prose if "".join(cell["source"]).startswith("# ")), None)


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


def _output(output: dict[str, Any], page: Page) -> str:
    if output["output_type"] == "stream":  # standard error is progress, which the terminal has shown
        return f"<pre>{escape(''.join(output['text']))}</pre>" if output["name"] == "stdout" else ""
    data = output.get("data", {})
    page.files |= data.get(FILES_TYPE, {})
    page.claims += data.get(CLAIMS_TYPE, {}).get("claims", [])
    if "text/html" in data:
        return "".join(data["text/html"])
    if "text/markdown" in data:
        return _markdown("".join(data["text/markdown"]))
    plain = escape("".join(data.get("text/plain", "")))
    if "image/png" in data:
        return f'<figure><img alt="{plain}" src="data:image/png;base64,{"".join(data["image/png"])}"></figure>'
    return f"<pre>{plain}</pre>"


class Navigation(NamedTuple):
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
    first = _opening(json.loads(notebook.read_text(encoding="utf-8")))
    return _heading("".join(first["source"]))[0] if first else escape(notebook.stem)


def document(page: Page, results: list[dict[str, Any]], links: Navigation | None = None) -> str:
    """`results` are the manifest's entries for the scores behind the page."""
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
