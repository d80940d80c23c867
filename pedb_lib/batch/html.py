"""Executed notebooks as pages that need no network and no script, with the code folded away."""

import json
import re
from collections.abc import Collection
from html import escape
from pathlib import Path
from typing import Any

from pedb_lib import __version__
from pedb_lib.batch.notebooks import available
from pedb_lib.batch.profiles import Profile
from pedb_lib.display.shown import FILES_TYPE
from pedb_lib.files import atomically, digest, sha256

NOT_RUN = "<p>Not run: this section was left out, or failed.</p>"
_HEADLINE = re.compile(r"<!--headline-->(.*?)<!--/headline-->", re.DOTALL)
_MINIATURE = (
    '<p class="warning">A test of the notebooks: tiny random models and made-up data. No number means anything.</p>'
)


def write_section(executed: Path, out: Path, section: str, profile: Profile) -> None:
    navigation = f'{_stamp(profile, section)}<nav><a href="index.html">{escape(profile.title)}</a></nav>'
    write_page(executed, out / f"{section}.html", navigation, miniature=profile.miniature)


def write_page(executed: Path, page: Path, navigation: str = "", *, miniature: bool = False) -> None:
    """Cells tagged "headline" are marked, to be repeated on an index page."""
    parts, code = [], []
    for cell in json.loads(executed.read_text(encoding="utf-8"))["cells"]:
        source, tags = "".join(cell["source"]), cell["metadata"].get("tags", [])
        if cell["cell_type"] == "code":
            code.append(source)
            shown = "".join(_output(output, page.parent) for output in cell["outputs"])
        else:
            shown = _markdown(source)
        if shown:
            parts += [_folded(code), f"<!--headline-->{shown}<!--/headline-->" if "headline" in tags else shown]
            code = []
    body = "\n".join(filter(None, [*parts, _folded(code)]))
    _write(page, _page(_title(body) or escape(page.stem), navigation + body, miniature))


def write_index(out: Path, profile: Profile, failed: Collection[str]) -> None:
    """A front page for a profile that has no notebook for one: each section's question and headlines."""
    parts = [f"<h1>{escape(profile.title)}</h1><p>{escape(profile.about)}</p>"]
    pages = current_pages(out, profile, failed)
    for section in profile.sections:
        if page := pages.get(section):
            parts += [f"<h2>{link(section, page)}</h2>", f"<p>{question(page)}</p>", headlines(page)]
        else:
            parts.append(f"<h2>{escape(section)}</h2>{NOT_RUN}")
    _write(out / "index.html", _page(escape(profile.title), "\n".join(parts), profile.miniature))


def current_pages(out: Path, profile: Profile, failed: Collection[str]) -> dict[str, str]:
    """Every page that this profile made, now or earlier. A page left by other settings or code is not one."""
    files = {section: out / f"{section}.html" for section in profile.sections if section not in failed}
    pages = {section: file.read_text(encoding="utf-8") for section, file in files.items() if file.is_file()}
    return {section: page for section, page in pages.items() if _stamp(profile, section) in page}


def link(section: str, page: str) -> str:
    return f'<a href="{escape(section)}.html">{_title(page) or escape(section)}</a>'


def question(page: str) -> str:
    found = re.search(r"</h1>\s*<p>(.*?)</p>", page, re.DOTALL)
    return found[1] if found else ""


def headlines(page: str) -> str:
    return "\n".join(_HEADLINE.findall(page))


def _stamp(profile: Profile, section: str) -> str:
    code = sha256(available("notebooks", "*.ipynb")[section]), __version__
    return f"<!--settings {digest(repr((profile.parameters(section), profile.revisions, profile.paths, code)))}-->"


def _title(body: str) -> str:
    heading = re.search(r"<h1[^>]*>(.*?)</h1>", body, re.DOTALL)
    return heading[1] if heading else ""


def _markdown(source: str) -> str:
    from nbconvert.filters import markdown2html_mistune

    html = re.sub(r'<a class="anchor-link".*?</a>', "", markdown2html_mistune(source))
    return html.replace("<table>", '<div class="scroll"><table>').replace("</table>", "</table></div>")


def _folded(code: list[str]) -> str:
    if not code:
        return ""
    from nbconvert.filters import Highlight2HTML

    return f"<details><summary>Code</summary>{Highlight2HTML()(chr(10).join(code), 'python')}</details>"


def _output(output: dict[str, Any], out: Path) -> str:
    if output["output_type"] == "stream":  # standard error is progress, which the terminal has shown
        return f"<pre>{escape(''.join(output['text']))}</pre>" if output["name"] == "stdout" else ""
    data = output.get("data", {})
    for name, text in data.get(FILES_TYPE, {}).items():
        _write(out / name, text)
    if "text/html" in data:
        return "".join(data["text/html"])
    if "text/markdown" in data:
        return _markdown("".join(data["text/markdown"]))
    plain = escape("".join(data.get("text/plain", "")))
    if "image/png" in data:
        return f'<figure><img alt="{plain}" src="data:image/png;base64,{"".join(data["image/png"])}"></figure>'
    return f"<pre>{plain}</pre>"


def _page(title: str, body: str, miniature: bool) -> str:
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{style}</style></head>\n<body><main>{_MINIATURE * miniature}{body}\n"
        f"<footer>Made by pedb {__version__}. Every figure not marked as published was computed from the per-item "
        "scores in the folder <code>scores</code> beside this page.</footer></main></body></html>\n"
    )


def _write(path: Path, text: str) -> None:
    with atomically(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
