"""The published report in Chromium, with no network, at the widths of a desktop and a phone."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from conftest import ROOT, unavailable

FLAGS = """--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom""".split()  # noqa: SIM905
INSPECT = """
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, root = page.documentElement;
    return {
        name: frame.title,
        overflows: root.scrollWidth > root.clientWidth,
        links: [...page.links].filter(link => !link.download).map(link => link.href),
        sources: [...page.querySelectorAll("[src], link")].map(each => (each.src || each.href).slice(0, 200)),
        images: [...page.images].map(image => ({drawn: image.naturalWidth > 0, alt: image.alt})),
    };
}));
"""


def faults(pages, scratch):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    frames = (
        f'<iframe title="{page.name}" width={width} src="{page.as_uri()}"></iframe>'
        for page in pages
        for width in (1280, 360)
    )
    (scratch / "all.html").write_text(f"<script>{INSPECT}</script><body>{''.join(frames)}")
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", f"--user-data-dir={scratch / 'profile'}"]
    command = [browser or unavailable("Chromium is not installed"), *FLAGS, *offline, (scratch / "all.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert len(seen) == 2 * len(pages)
    found = set()
    for page in seen:
        checks = {
            "too wide": page["overflows"],
            "dead link": not all(Path(url2pathname(urlsplit(link).path)).is_file() for link in page["links"]),
            "not self-contained": not all(source.startswith("data:") for source in page["sources"]),
            "broken image": not all(image["drawn"] for image in page["images"]),
            "no alt text": not all(len(image["alt"]) > 20 for image in page["images"]),
        }
        found |= {(page["name"], fault) for fault, is_there in checks.items() if is_there}
    return found, {Path(link).name for page in seen if page["name"] == "index.html" for link in page["links"]}


def test_every_published_page_is_sound_and_the_front_page_leads_to_it(tmp_path):
    pages = sorted((ROOT / "reports").glob("*.html"))
    found, linked = faults(pages, tmp_path)
    assert not found
    assert linked == {page.name for page in pages} - {"index.html"} != set()


def test_each_fault_would_be_noticed(tmp_path):
    (tmp_path / "bad.html").write_text('<p style="width:500px"><a href="gone.html">x</a><img src="gone.png">')
    assert len(faults([tmp_path / "bad.html"], tmp_path)[0]) == 5
