"""Finished results to read: a store's, or a report's. It can also find what an earlier version made. No torch."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pedb_lib.cda.word_lists import built_in_lists
from pedb_lib.errors import PedbError
from pedb_lib.study.store import RECORD, Entry, Identity, Store, open_entry
from pedb_lib.support.files import digest

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1
BY_DEVICE = ("trained_in", "loaded_in")
PUBLISHED = "These are the published results, which pedb {} computed."

Answer = Entry | str | None  # a result, the reason why there is none, or nothing known


def read_manifest(report: Path) -> dict[str, Any]:
    """Empty where there is none."""
    manifest: dict[str, Any] = {"revisions": {}, "inputs": {}, "word_lists": {}, "sections": {}, "results": {}}
    try:
        with suppress(FileNotFoundError):
            manifest |= json.loads((report / MANIFEST).read_text(encoding="utf-8"))
            if manifest["format"] > MANIFEST_FORMAT:
                raise PedbError(
                    f"{report} was made by a later pedb, in format {manifest['format']}. Upgrade to read it."
                )
    except (ValueError, TypeError, KeyError):
        raise PedbError(f"{report / MANIFEST} is damaged, or not pedb's. Move it away, and render again.") from None
    return manifest


def made_by(results: Iterable[dict[str, Any]]) -> str:
    """The releases of pedb that computed these entries of a manifest."""
    *earlier, latest = sorted({result["pedb"] for result in results if "pedb" in result}) or [""]
    return f"{', '.join(earlier)} and {latest}" if earlier else latest


def versions_of(identity: Identity) -> dict[str, Any]:
    """What an identity says about the code: the versions of its parts, and the digest of its word list."""
    found: dict[str, Any] = {}
    for name, value in identity.items():
        if isinstance(value, dict):
            found |= {f"{name} {part}".removeprefix("run "): version for part, version in versions_of(value).items()}
        elif name.endswith("version") or name == "words":
            found[name] = value
    return found


def lineage(identity: Identity, word_lists: dict[str, str]) -> str:
    """A key for what was asked, whichever version of the code and its word lists answered, on whatever device."""

    def asked(part: Identity) -> Identity:
        kept = {name: value for name, value in part.items() if not name.endswith(("version", *BY_DEVICE))}
        kept |= {"words": word_lists.get(kept["words"], kept["words"])} if isinstance(kept.get("words"), str) else {}
        return {name: asked(value) if isinstance(value, dict) else value for name, value in kept.items()}

    return digest(asked(identity))


class Shelf:
    def __init__(self, store: Store, report: Path | None = None) -> None:
        self.store, self.report = store, report
        self.manifest = read_manifest(report or store.root)
        self._by_lineage = cache(self._read_lineages)
        self._absent = {each["lineage"]: each for each in self.manifest["results"].values() if "lineage" in each}

    @classmethod
    def of_report(cls, folder: str | Path) -> "Shelf":
        return cls(Store(Path(folder) / "scores"), Path(folder))

    def answer(self, identity: Identity, *, loose: bool) -> Answer:
        """A loose answer may come from another version of the code."""
        if entry := self.store.find("tables", identity):
            return entry
        name, benchmark = lineage(identity, built_in_lists()), identity.get("benchmark", {})
        if loose and (path := self._by_lineage("tables").get(name)):
            return open_entry(path)
        if loose and "code" in benchmark:  # before pedb 0.2, the code of a user's benchmark was not in its key
            without_code = {part: value for part, value in benchmark.items() if part != "code"}
            return self.answer(identity | {"benchmark": without_code}, loose=True)
        absent = self._absent.get(name)
        return absent["reason"] if absent and (loose or absent["key"] == digest(identity)) else None

    def row(self, identities: Sequence[Identity], *, loose: bool) -> list[Answer]:
        """One run's scores, all from one training: the one whose weights are here, or else the one with most scores."""
        answers = [self.answer(identity, loose=loose) for identity in identities]
        trainings = Counter(answer.training for answer in answers if isinstance(answer, Entry))
        if not trainings:
            return answers
        training = trainings.most_common(1)[0][0]
        with suppress(OSError, ValueError):  # no checksums here: weights can be large
            record = self.store.root / "weights" / digest(identities[0]["run"]) / RECORD
            training = json.loads(record.read_bytes()).get("training")
        return [None if isinstance(answer, Entry) and answer.training != training else answer for answer in answers]

    def weights(self, identity: Identity) -> Entry | None:
        """Those of this version of the code, or else of another."""
        earlier = self._by_lineage("weights").get(lineage(identity, built_in_lists()))
        return self.store.find("weights", identity) or (open_entry(earlier) if earlier else None)

    def _read_lineages(self, kind: str) -> dict[str, Path]:
        """Of several versions of a result, the one that the report shows, or else the newest."""
        lists, shown = built_in_lists() | self.manifest["word_lists"], self.manifest["results"]
        entries = sorted(self.store.records(kind), key=lambda e: (e.path.name in shown, e.path.stat().st_mtime))
        return {lineage(entry.record["identity"], lists): entry.path for entry in entries}
