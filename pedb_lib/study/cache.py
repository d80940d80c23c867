"""Find finished results: in the published report, the study's store, and the reports that it was told to trust.

Two rules hold. All of a trained run's scores come from one training. And a stale result, which another version of the
code made, is never paired with one that is computed today. No torch.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pedb_lib.study.keys import Identity, key_of, part_of, versions_of
from pedb_lib.study.manifest import read_manifest
from pedb_lib.study.request import Request
from pedb_lib.study.scores import DIVERGED, NOT_STORED
from pedb_lib.study.store import Entry, Store


class ReportStore(Store):
    """A report's scores, with its manifest, which says why others are absent."""

    def __init__(self, report: Path) -> None:
        super().__init__(report / "scores")
        self.manifest = read_manifest(report)
        self._absent = {}
        for key, result in self.manifest["results"].items():
            if result.get("reason", NOT_STORED) != NOT_STORED:
                self._absent[result.get("lineage", key)] = result

    def reason(self, identity: Identity, *, accept_stale: bool) -> str:
        """Why the report lacks this score. It is empty if the report does not say."""
        result = self._absent.get(key_of(identity))
        if result is None:
            return ""
        is_stale = "versions" in result and result["versions"] != versions_of(identity)
        return "" if is_stale and not accept_stale else result["reason"]


class Cache:
    """`accept_stale` is for a study that computes nothing."""

    def __init__(
        self, store: Store, published: ReportStore | None, trusted: Sequence[ReportStore], *, accept_stale: bool
    ) -> None:
        self._store = store
        self._published = published
        self._accept_stale = accept_stale
        first = [published] if published else []
        self.reports = [*first, *trusted]
        self.stores = [*first, store, *trusted]

    def look_up(self, requests: Sequence[Request]) -> None:
        """Fill in each request's entries and reasons."""
        is_published = [self._take_published(request, accept_stale=True) for request in requests]
        if all(is_published):
            return
        # Something is to be computed, so look again, this time passing over the published results that are stale.
        for request in requests:
            if not self._take_published(request, accept_stale=False):
                self._take_any(request)

    def _take_published(self, request: Request, *, accept_stale: bool) -> bool:
        """Say whether the published report answers the whole request."""
        if not self._published:
            return False
        entries = _entries(self._published, request, accept_stale=accept_stale)
        for score, entry in zip(request.scores, entries, strict=True):
            score.entry = entry
            score.reason = "" if entry else self._published.reason(score.identity, accept_stale=accept_stale)
        request.is_published = not request.is_due
        return request.is_published

    def _take_any(self, request: Request) -> None:
        by_store = [_entries(store, request, accept_stale=self._accept_stale) for store in self.stores]
        if request.run.has_weights:
            entries = min(by_store, key=lambda of_store: of_store.count(None))
        else:
            entries = [next(filter(None, of_score), None) for of_score in zip(*by_store, strict=True)]
        for score, entry in zip(request.scores, entries, strict=True):
            score.entry = entry
            score.reason = "" if entry else self._reason(request.identity, score.identity)

    def _reason(self, run: Identity, score: Identity) -> str:
        if self.divergence(run):
            return DIVERGED
        reasons = (report.reason(score, accept_stale=self._accept_stale) for report in self.reports)
        return next(filter(None, reasons), "")

    def divergence(self, run: Identity) -> str | None:
        """How this run's training diverged, or that of a run which it starts from."""
        if not run:
            return None
        return self._store.noted(run) or self.divergence(part_of(run, "start_from"))

    def tables(self, identity: Identity) -> list[Entry]:
        """Each store's table of this identity, for a table that is not a score."""
        entries = []
        for store in self.stores:
            accept_stale = self._accept_stale or store is self._published
            if entry := store.find("tables", identity, accept_stale=accept_stale):
                entries.append(entry)
        return entries


def _entries(store: Store, request: Request, *, accept_stale: bool) -> list[Entry | None]:
    """A run's scores in one store, all from one training: that whose weights are there, or else that with the most."""
    entries = [store.find("tables", score.identity, accept_stale=accept_stale) for score in request.scores]
    trainings = Counter(entry.training for entry in entries if entry)
    if not trainings:
        return entries
    weights = store.peek("weights", request.identity)
    training = weights.training if weights else trainings.most_common(1)[0][0]
    return [entry if entry and entry.training == training else None for entry in entries]
