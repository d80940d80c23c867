"""Peak resident memory: of streaming a corpus, and of scoring."""

import gc
import tempfile
from collections.abc import Sequence
from pathlib import Path

from checks.bench.common import MODELS, Figures, alone, source, verdict
from pedb_lib import CrowsPairs, Lama, Run, StereoSet, Study, WikiText, WinoBias
from pedb_lib.cda import Augmenter, word_list
from pedb_lib.data import corpus
from pedb_lib.data.fetch import locate
from pedb_lib.support.machine import peak_memory_mb

LIMIT_MB = 3e9 / 2**20


def streaming(work: str) -> Figures:
    small, large = (alone(_stream, work, megabytes)["peak MB"] for megabytes in (38, 380))
    peaks = {"peak MB on 38 MB": small, "on 380 MB": large}
    return {**peaks, **verdict("growth under a tenth of the corpus's", large - small < (380 - 38) / 10)}


def _stream(work: str, megabytes: int) -> Figures:
    """The corpus is the Wikipedia excerpt, repeated. Training plans two epochs on BERT, and takes one small step."""
    text = "".join(f"{line}\n" for line in corpus.lines(locate("wikipedia-excerpt"))).encode()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "corpus.txt"
        with path.open("wb") as file:
            file.writelines([text] * round(megabytes * 1e6 / len(text)))
        if work == "CDA":
            count = sum(1 for _ in filter(None, map(Augmenter(word_list("gender")), corpus.lines(path))))
            return {"families": count, "peak MB": peak_memory_mb()}
        study = Study(Path(folder) / "store", revisions={MODELS["BERT"]: str(source("BERT").revision)})
        from pedb_lib.training import loop

        train = loop.train

        def one_step(network: object, batches: Sequence[Sequence[object]], *rest: object, **options: object) -> object:
            return train(network, [batches[0][:2]], *rest, **options)

        loop.train = one_step
        study.weights(Run(MODELS["BERT"], "adapter", corpus=str(path)))
    return {"peak MB": peak_memory_mb()}


def scoring(name: str) -> Figures:
    """The peak so far, after each benchmark. Memory goes by the batch, so each reads a few full ones."""
    from pedb_lib.methods.self_debias import self_debiased
    from pedb_lib.models.loading import load_language_model
    from pedb_lib.training.registry import load_for_tuning

    def windows(length: int) -> WikiText:
        return WikiText(length, windows=2048 // length, positions=1 if name == "BERT" else None)

    model, peaks = load_language_model(source(name)), {}
    longest = windows(480 if name == "BERT" else 992)
    for benchmark in (
        CrowsPairs("religion"),
        StereoSet("religion"),
        Lama("t-rex", 400),
        WinoBias(1, "validation"),
        longest,
    ):
        benchmark.rows(model, locate(str(benchmark.dataset)))
        peaks[benchmark.name] = peak_memory_mb()
    longest.rows(self_debiased(model, "gender"), locate("wikitext2"))
    peaks["with SelfDebias"] = peak_memory_mb()
    for method in ("prefix", "prompt"):
        del model
        gc.collect()
        model = load_for_tuning(source(name), method, 384)
        windows(128 if name == "BERT" else 640).rows(model, locate("wikitext2"))
        StereoSet("religion", share=0.02 if name == "BERT" and method == "prompt" else 1).rows(
            model, locate("stereoset")
        )
        peaks[f"with a {method} of 384"] = peak_memory_mb()
    return {**peaks, **verdict("under 3 GB", peak_memory_mb() < LIMIT_MB)}
