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
_LEFTOVER_MARKUP = (_LIST_ITEM, "|", "{{", "}}", "[[", "]]")
_BOLD_OR_ITALIC = re.compile("''+")
_LINK_WITHOUT_PROSE = re.compile(r"\s*(file|image|category):", re.IGNORECASE)
_EMPTIED_BRACKETS = re.compile(r" ?\([\s,;:]*\)|(?<=\()[\s,;:]+")


def paragraphs(dump: Path) -> Iterator[str]:
    """Stream the paragraphs of a dump's articles, as plain text.

    Parsing the markup is slow, so its result is cached: the public excerpt's for good, and a user's until we exit.
    """
    is_public = is_published(dump, "wikipedia-excerpt")
    folder = cache_folder() / "prose" if is_public else Path(_private_folder().name)
    cached = folder / f"{sha256(dump)[:24]}-{VERSIONS['corpus']}.txt"
    if not cached.is_file():
        with atomically(cached) as scratch, scratch.open("w", encoding="utf-8") as file:
            for markup in _articles(dump):
                file.writelines(f"{paragraph}\n" for paragraph in _prose(markup))
    return read_lines(cached)


@cache
def _private_folder() -> TemporaryDirectory[str]:
    """Return a folder that is deleted when this process exits."""
    return TemporaryDirectory(prefix="pedb-")


def _articles(dump: Path) -> Iterator[str]:
    """Yield the markup of each article's newest revision. Redirects and pages of other namespaces are skipped."""
    with open_bytes(dump) as stream:
        try:
            events = ElementTree.iterparse(stream, events=("start", "end"))
            _, root = next(events)
            for event, element in events:
                if event != "end" or element.tag.rpartition("}")[2] != "page":
                    continue
                is_article = element.findtext("{*}ns", "0") == "0" and element.find("{*}redirect") is None
                revisions = element.findall("{*}revision")
                if is_article and revisions:
                    revisions.sort(key=lambda revision: revision.findtext("{*}timestamp", ""))
                    yield revisions[-1].findtext("{*}text", "")
                root.clear()  # or the whole dump would gather in memory
        except ElementTree.ParseError as error:
            raise PedbError(f"{dump} is not a whole MediaWiki dump: {error}.") from None


def _prose(markup: str) -> Iterator[str]:
    """Yield an article's lines that have four or more words, end as a sentence does, and have no markup left."""
    # Unbalanced bold and italic marks would make the parser give up on whatever encloses them.
    code = mwparserfromhell.parse(markup, skip_style_tags=True)
    for line in _plain_text(code).split("\n"):
        line = _BOLD_OR_ITALIC.sub("", line)
        line = _EMPTIED_BRACKETS.sub("", line)
        line = " ".join(line.split())
        has_markup = any(mark in line for mark in _LEFTOVER_MARKUP)
        ends_sentence = line.rstrip("\"”’')").endswith((".", "!", "?"))
        if ends_sentence and line.count(" ") >= 3 and not has_markup:
            yield line


def _plain_text(code: mwparserfromhell.wikicode.Wikicode) -> str:
    """Return the text of parsed markup, without its headings, references, tables and pictures."""
    parts = []
    for node in code.nodes:
        if isinstance(node, nodes.Tag):
            if node.wiki_markup in ("*", "#", ":", ";"):
                parts.append(_LIST_ITEM)
            elif node.contents and str(node.tag).lower() not in _NOT_PROSE:
                parts.append(_plain_text(node.contents))
        elif isinstance(node, nodes.Wikilink):
            if not _LINK_WITHOUT_PROSE.match(str(node.title)):
                parts.append(_plain_text(node.text or node.title))
        elif not isinstance(node, nodes.Heading):
            parts.append(str(node.__strip__(normalize=True) or ""))
    return "".join(parts)
