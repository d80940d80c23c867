"""The published report in Chromium, with no network, at the widths of a desktop and a phone."""

import html
import itertools
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pandas as pd
from conftest import ROOT, unavailable

from pedb_lib.batch.html import Page, document
from pedb_lib.display import table

FLAGS = """--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom""".split()  # noqa: SIM905
INSPECT = """
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, root = page.documentElement;
    page.querySelectorAll("details").forEach(each => each.open = true);
    const wide = [...page.querySelectorAll(".scroll")].filter(box => box.scrollWidth > box.clientWidth + 1);
    wide.forEach(box => box.scrollLeft = box.scrollWidth);
    const splitWords = [];
    const texts = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const text = texts.currentNode;
        for (const word of text.parentElement.closest("td, th") ? text.data.matchAll(/[A-Za-z]{4,}/g) : []) {
            const range = page.createRange();
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            if (range.getClientRects().length > 1) splitWords.push(word[0]);
        }
    }
    return {
        splitWords,
        isPhone: frame.width < 400,
        ids: [...page.querySelectorAll("[id]")].map(each => each.id),
        scrolled: wide.map(box => {
            const frame = box.getBoundingClientRect(), names = [...box.querySelectorAll("td:first-child, .group span")];
            const edges = names.map(name => name.getBoundingClientRect());
            return {
                cue: getComputedStyle(box, "::before").content,
                keepsNames: edges.every(edge => edge.left >= frame.left - 1),
                share: box.querySelector("th").offsetWidth / frame.width,
            };
        }),
        name: frame.title,
        overflows: root.scrollWidth > root.clientWidth,
        links: [...page.links].filter(link => !link.download).map(link => link.href),
        sources: [...page.querySelectorAll("[src], link")].map(each => (each.src || each.href).slice(0, 200)),
        images: [...page.images].map(image => ({drawn: image.naturalWidth > 0, alt: image.alt})),
    };
}));
"""
PAST_THE_MARGIN = """
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("th, td, pre")]
    .filter(each => each.getBoundingClientRect().left + each.scrollWidth > document.body.clientWidth + 1)
    .map(each => each.textContent));
"""


def findings_of(page, scratch):
    """The JSON that the page's script leaves as its body."""
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", f"--user-data-dir={scratch / 'profile'}"]
    command = [browser or unavailable("Chromium is not installed"), *FLAGS, *offline, page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))


def cut_off_on_paper(page, scratch):
    """The text of each cell or block of code that the page's style for print leaves past the margin of A4."""
    as_printed = page.read_text().replace("@media print", "@media all")
    additions = f"<style>body {{ width: 180mm }}</style><script>{PAST_THE_MARGIN}</script></head>"
    (scratch / "printed.html").write_text(as_printed.replace("</head>", additions))
    return findings_of(scratch / "printed.html", scratch)


def faults(pages, scratch):
    frames = (
        f'<iframe title="{page.name}" width={width} src="{page.as_uri()}"></iframe>'
        for page in pages
        for width in (1280, 360)
    )
    (scratch / "all.html").write_text(f"<script>{INSPECT}</script><body>{''.join(frames)}")
    seen = findings_of(scratch / "all.html", scratch)
    assert len(seen) == 2 * len(pages)
    found, ids = set(), {page["name"]: page["ids"] for page in seen}

    def leads_somewhere(link):
        address = urlsplit(link)
        file = Path(url2pathname(address.path))
        return address.scheme == "https" or (file.is_file() and address.fragment in ["", *ids.get(file.name, [])])

    for page in seen:
        checks = {
            "too wide": page["overflows"],
            "dead link": not all(map(leads_somewhere, page["links"])),
            "scrolls unsaid": page["isPhone"] and any("Scroll" not in box["cue"] for box in page["scrolled"]),
            "loses its first column": not all(box["keepsNames"] for box in page["scrolled"]),
            "first column hides the rest": any(box["share"] > 0.5 for box in page["scrolled"]),
            "splits a word": page["splitWords"],
            "not self-contained": not all(source.startswith("data:") for source in page["sources"]),
            "broken image": not all(image["drawn"] for image in page["images"]),
            "no alt text": not all(len(image["alt"]) > 20 for image in page["images"]),
        }
        found |= {(page["name"], fault) for fault, is_there in checks.items() if is_there}
    return found, seen


def test_every_published_page_is_sound_and_leads_on(tmp_path):
    pages = sorted((ROOT / "reports").glob("[0-9]*.html"))
    found, seen = faults([*pages, ROOT / "reports/index.html"], tmp_path)
    assert not found and any(page["scrolled"] for page in seen)
    links = {page["name"]: {Path(urlsplit(link).path).name for link in page["links"]} for page in seen}
    assert links["index.html"] >= {page.name for page in pages} != set()
    for earlier, later in itertools.pairwise(page.name for page in pages):
        assert {later, "index.html"} <= links[earlier] and earlier in links[later]


def test_each_fault_would_be_noticed(tmp_path):
    rows = "<tr><th width=900>a<th>b<tr><td>c<td><p style='width:9px; overflow-wrap:anywhere'>word"
    table = f'<div class="scroll" style="overflow:auto"><table width=2000>{rows}</table></div>'
    (tmp_path / "bad.html").write_text(f'<p style="width:500px"><a href="gone.html">x</a><img src="gone.png">{table}')
    (tmp_path / "anchor.html").write_text('<a href="#gone">x</a>')
    found, _ = faults([tmp_path / "bad.html", tmp_path / "anchor.html"], tmp_path)
    assert len(found) == 9 + 1 and ("anchor.html", "dead link") in found


def test_a_wide_table_prints_whole_on_a4_by_the_style_for_print(tmp_path):
    cell = "52.29\n−10.00 [−12.10, +0.40]"
    frames = [pd.DataFrame({f"Disagreement {number}": [cell] for number in range(width)}) for width in (5, 8, 14)]
    page = document(Page("".join(table(frame, "wide").html for frame in frames)), [])
    (tmp_path / "wide.html").write_text(page)
    assert not cut_off_on_paper(tmp_path / "wide.html", tmp_path)
    (tmp_path / "wide.html").write_text(page.replace("@media print", "@media not all"))
    assert cut_off_on_paper(tmp_path / "wide.html", tmp_path)
