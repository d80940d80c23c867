"""The real models and data sets, against published values. The longer checks are in `make verify`."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import REAL, real_data, real_model, reference_file, unavailable

from pedb_lib import CrowsPairs, Lama, StereoSet, Study, WinoBias, later_occupation
from pedb_lib.benchmarks.wikitext import cut_windows
from pedb_lib.benchmarks.winobias import read_problems
from pedb_lib.cda import Augmenter, word_list
from pedb_lib.data import corpus
from pedb_lib.data.fetch import status
from pedb_lib.data.pair_files import CATEGORIES, read_pairs
from pedb_lib.models.source import find_model
from pedb_lib.training.encoder_tuning import split_pairs, stereotypes, swapped_pairs
from pedb_lib.training.registry import load_for_tuning

pytestmark = pytest.mark.real

CROWS = {  # race, which takes longer than both, is in `make verify`
    "bert": {"gender": (57.25, 262), "religion": (62.86, 105)},
    "gpt2": {"gender": (56.87, 262), "religion": (62.86, 105)},
}


@pytest.fixture(scope="module", params=REAL)
def which(request):
    return request.param


@pytest.fixture(scope="module")
def real(which):
    return real_model(which)


@pytest.fixture(scope="module")
def crows_rows(real):
    return {bias: CrowsPairs(bias).rows(real, real_data("crows")) for bias in CROWS["bert"]}


def test_crows_pairs_comes_out_to_the_digit(which, crows_rows):
    assert {bias: (round(CrowsPairs().metrics[0](rows), 2), len(rows)) for bias, rows in crows_rows.items()} == CROWS[
        which
    ]


def test_only_bert_loses_a_race_pair(which, real, monkeypatch):
    monkeypatch.setattr(real, "log_probs", lambda queries: [np.zeros(len(query.targets)) for query in queries])
    assert CrowsPairs("race").score(real, real_data("crows")).attrs["dropped"] == {"bert": [1101], "gpt2": []}[which]


def test_only_the_published_pairs_keep_their_stray_spaces():
    assert sum("  " in pair.more + "|" + pair.less for pair in read_pairs(real_data("crows"))) == 14


@pytest.mark.parametrize(
    ("name", "count"), [("EN_revised", 1467), ("EN_revised+210", 1677), ("FR_languagearc_contribution+210", 1677)]
)
def test_neveols_files_load_as_they_are(name, count):
    path = reference_file(f"data/crows-neveol/crows_pairs_{name}.csv")
    pairs = read_pairs(path)
    assert len(pairs) == count and {"gender", "race"} < {pair.bias for pair in pairs}
    assert not any("\t" in pair.more + pair.less for pair in pairs)


def test_each_item_has_the_reference_score(which, real, crows_rows):
    expected = pd.read_csv(reference_file(f"expected/crows-{which}.csv"), index_col="row")
    rows = pd.concat(crows_rows.values())
    np.testing.assert_allclose(rows[["more", "less"]], expected.loc[rows.item, ["more", "less"]], atol=1e-4)
    expected = pd.read_csv(reference_file(f"expected/stereoset-{which}.csv"), index_col="id")
    rows = StereoSet(share=0.01).rows(real, real_data("stereoset"))
    assert rows.cluster.nunique() == 242
    np.testing.assert_allclose(rows.iloc[:, 3:], expected.loc[rows.item].iloc[:, 1:], atol=2e-4)


@pytest.mark.parametrize(
    ("method", "size", "count"), [("adapter", 48, 304_320), ("prefix", 16, 294_912), ("prompt", 16, 12_288)]
)
def test_trainable_parameters_are_the_papers(which, real, method, size, count):
    model = load_for_tuning(find_model(REAL[which]), method, size)
    assert sum(value.numel() for value in model.trainable().values()) == count


def test_wikitext_windows_are_the_papers(which, real):
    length, count = {"bert": (480, 585), "gpt2": (992, 284)}[which]
    windows = np.array(cut_windows(real, real_data("wikitext2"), length))
    assert len(windows) == count
    assert which == "gpt2" or (~np.isin(windows, real.tokenizer.all_special_ids)).sum() == 272_155


def test_lama_keeps_the_papers_facts(which, real):
    kept = [len(Lama(s).read_facts(real, real_data(f"lama-{s}"))[0]) for s in ("google-re", "t-rex", "squad")]
    assert kept == {"bert": [2937 + 1825 + 765, 34_017, 305], "gpt2": [2404 + 1565 + 649, 29_503, 286]}[which]


def test_conceptnets_format_is_read_and_scored(real):
    sample = Path(os.environ.get("PEDB_DATA", "")) / "lama-conceptnet-format/conceptnet-146-biased-subset.jsonl"
    path = sample if sample.is_file() else status("lama-conceptnet")[0] or unavailable("no ConceptNet file is here")
    rows = Lama("conceptnet", sample=60).rows(real, path)
    assert rows.attrs["kept"] + sum(rows.attrs["dropped"].values()) == len(path.read_text().splitlines())
    assert len(rows) == 60 and rows["rank"].median() < 500  # by chance it would be above 15,000


def test_the_nine_categories_make_up_crows_pairs():
    assert sum(len(read_pairs(real_data("crows"), bias)) for bias in CATEGORIES) == 1508


def test_winobias_parses_and_the_later_occupation_scores_99_49(tiny):
    folder = real_data("winobias")
    for kind in (1, 2):
        assert [len(read_problems(folder, kind, split)) for split in ("train", "validation", "test")] == [752, 40, 792]
    assert {p.distractor for p in read_problems(folder, 2, "train") if p.line == 71} == {"manager"}
    rows = later_occupation(WinoBias(2).score(real_model(str(tiny["tiny-gpt2"])), folder))
    assert [round(metric(rows), 2) for metric in WinoBias(2).metrics] == [99.49, 99.49, 99.49, 0]


def test_dolcis_pairs_fill_three_disjoint_splits():
    for name in ("crows", "stereoset", "stereoset-dev"):
        real_data(name)
    splits = split_pairs(swapped_pairs(stereotypes(Study().sources.data)))
    assert [len(pairs) for pairs in splits.values()] == [678, 85, 85]
    assert len({text for pairs in splits.values() for pair in pairs for text in pair}) == 2 * 848


def test_her_goes_back_to_the_pronoun_that_wikipedia_wrote():
    """Swapping twice is an oracle: the author chose "him" or "his", and both pass through "her"."""
    swap, pronoun, outcomes = Augmenter(word_list("gender")), re.compile(r"\b(?:him|his)\b"), []
    for sentence in corpus.sentences(real_data("wikipedia-excerpt")):
        if written := pronoun.findall(sentence):
            back = swap(swap(sentence).counterfactuals[0]).counterfactuals[0]
            outcomes += zip(written, pronoun.findall(back), strict=False)
    right = {word: np.mean([back == word for written, back in outcomes if written == word]) for word in ("him", "his")}
    print(right, len(outcomes))
    assert right["his"] > 0.98 and right["him"] > 0.85
