"""The top of an audit's or a comparison's page, as HTML. All the texts that are passed in are plain."""

from collections.abc import Sequence
from datetime import date
from html import escape

from pedb_lib.display.prose import note


def opening(title: str, sentences: Sequence[str]) -> str:
    """Return the page's title, today's date, and a box with the sentences, of which the first is the headline."""
    today = date.today()
    headline, *others = sentences
    return (
        f'<h1>{escape(title)}</h1><p class="date">{today.day} {today:%B %Y}</p>'
        f'<section class="answer"><p><strong>{escape(headline)}</strong></p>{note(*others).html}</section>'
    )


def bullets(heading: str, items: Sequence[str]) -> str:
    """Return a list under a heading, or nothing if there are no items."""
    lines = "".join(f"<li>{escape(item)}</li>" for item in items)
    return f"<h2>{escape(heading)}</h2><ul>{lines}</ul>" if items else ""
