"""The prose of a MediaWiki dump's articles, a paragraph at a time."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import mwparserfromhell
from mwparserfromhell import nodes

from pedb_lib.data.registry import is_published
from pedb_lib.data.text import open_bytes, read_lines
from pedb_lib.errors import PedbError
from pedb_lib.support.files import atomically, cache_folder, sha256
from pedb_lib.support.versions import VERSIONS

_NOT_PROSE = {"ref", "table", "gallery", "math", "timeline", "imagemap", "source", "syntaxhighlight", "score"}
_LIST_ITEM = "\uf8ff"  # marks a line to drop
_EMPTIED_BRACKETS = re.compile(r" ?\([\s,;:]*\)|(?<=\()[\s,;:]+")


def paragraphs(dump: Path) -> Iterator[str]:
    """Parsing the markup is slow, so its result is cached: the public excerpt's for good, a user's until we exit."""
    folder = cache_folder() / "prose" if is_published(dump, "wikipedia-excerpt") else Path(_private_folder().name)
    prose = folder / f"{sha256(dump)[:24]}-{VERSIONS['corpus']}.txt"
    if not prose.is_file():
        with atomically(prose) as scratch, scratch.open("w", encoding="utf-8") as file:
            file.writelines(f"{paragraph}\n" for markup in _articles(dump) for paragraph in _prose(markup))
    return read_lines(prose)


@cache
def _private_folder() -> TemporaryDirectory:
    return TemporaryDirectory(prefix="pedb-")


def _articles(dump: Path) -> Iterator[str]:
    with open_bytes(dump) as stream:
        try:
            events = ElementTree.iterparse(stream, events=("start", "end"))
            _, root = next(events)
            for event, page in events:
                if event == "end" and page.tag.rpartition("}")[2] == "page":
                    if page.findtext("{*}ns", "0") == "0" and page.find("{*}redirect") is None:
                        revisions = sorted(
                            page.findall("{*}revision"), key=lambda one: one.findtext("{*}timestamp", "")
                        )
                        yield from (newest.findtext("{*}text", "") for newest in revisions[-1:])
                    root.clear()
        except ElementTree.ParseError as error:
            raise PedbError(f"{dump} is not a whole MediaWiki dump: {error}.") from None


def _prose(markup: str) -> Iterator[str]:
    # Unbalanced bold and italic marks would make the parser give up on whatever encloses them.
    for line in _plain(mwparserfromhell.parse(markup, skip_style_tags=True)).split("\n"):
        line = " ".join(_EMPTIED_BRACKETS.sub("", re.sub("''+", "", line)).split())
        is_leftover = _LIST_ITEM in line or any(mark in line for mark in ("|", "{{", "}}", "[[", "]]"))
        if not is_leftover and line.count(" ") >= 3 and line.rstrip("\"”’')").endswith((".", "!", "?")):
            yield line


def _plain(code: mwparserfromhell.wikicode.Wikicode) -> str:
    parts = []
    for node in code.nodes:
        if isinstance(node, nodes.Tag):
            if node.wiki_markup in ("*", "#", ":", ";"):
                parts.append(_LIST_ITEM)
            elif node.contents and str(node.tag).lower() not in _NOT_PROSE:
                parts.append(_plain(node.contents))
        elif isinstance(node, nodes.Wikilink):
            if not re.match(r"\s*(file|image|category):", str(node.title), re.IGNORECASE):
                parts.append(_plain(node.text or node.title))
        elif not isinstance(node, nodes.Heading):
            parts.append(str(node.__strip__(normalize=True) or ""))
    return "".join(parts)
