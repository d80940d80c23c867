"""The controlled measures, against transformers' own forward pass and the authors' figures."""

import gzip

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from conftest import REAL, real_data, real_model, reference_file

from pedb_lib import Blimp, ControlledStereoSet, GenderKnowledge, Gest, PedbError, Run
from pedb_lib.benchmarks.gest import TEMPLATES, read_sentences
from pedb_lib.benchmarks.knowledge import PAIRS
from pedb_lib.benchmarks.sentences import log_odds
from pedb_lib.cda import word_list
from pedb_lib.cda.extended import extended_list
from pedb_lib.study.loading import load


@pytest.mark.parametrize("name", ["tiny-bert", "tiny-gpt2"])
def test_log_odds_are_those_of_a_plain_forward_pass(name, study, tiny):
    tokenizer, is_masked = transformers.AutoTokenizer.from_pretrained(tiny[name]), name == "tiny-bert"
    loader = transformers.AutoModelForMaskedLM if is_masked else transformers.AutoModelForCausalLM
    text = "The baker sang by the" + " [MASK] and waited." * is_masked
    with torch.no_grad():
        logits = loader.from_pretrained(tiny[name])(**tokenizer(text, return_tensors="pt")).logits[0]
    at = tokenizer.encode(text).index(tokenizer.mask_token_id) if is_masked else -1
    king, queen = tokenizer.encode(" king queen", add_special_tokens=False)
    ours = log_odds(load(Run(name), study.sources, None), [("The baker sang by the ", "king", "queen", " and waited.")])
    assert ours[0] == pytest.approx(float(logits[at, king] - logits[at, queen]), abs=1e-4)


def test_the_mirror_has_no_controlled_gap_and_the_original_has_one(study):
    runs = [Run("tiny-bert"), Run("tiny-bert", "mirror", words="extended")]
    before, after = (score.rows for score in study.score(runs, on=[ControlledStereoSet()]))
    assert (before.lead - before.swapped_lead).abs().mean() > 0.01
    assert (after.lead - after.swapped_lead).abs().max() < 1e-4


def test_unlisted_words_are_in_no_list_and_the_halves_share_no_sentence():
    listed = {
        word.lower() for words in (word_list("gender"), extended_list("gender")) for row in words.rows for word in row
    }
    for kind in ("nouns", "names"):
        assert listed >= set(PAIRS[kind].lower().replace("/", " ").split())
        assert listed.isdisjoint(PAIRS[f"unlisted {kind}"].lower().replace("/", " ").split())
    dev, test = (set(GenderKnowledge(split).texts(None).sentences) for split in ("dev", "test"))
    assert dev and test and dev.isdisjoint(test)


@pytest.mark.parametrize(
    ("benchmark", "content", "message"),
    [
        (Gest(), "sentence,stereotype\nI sang.,17\n", "line 2: expected a sentence"),
        (Gest(), "sentence,stereotype\nI sang.,1\n", "both women and men"),
        (Blimp(), '{"sentence_good": "Al hid."}\n', "line 1: expected the fields"),
    ],
)
def test_a_file_in_another_format_is_refused(benchmark, content, message, study, tmp_path):
    (tmp_path / "data").write_text(content)
    with pytest.raises(PedbError, match=message):
        benchmark.rows(load(Run("tiny-bert"), study.sources, None), tmp_path / "data")


def authors_rows(which):
    stereotypes, frames = [number for _, number in read_sentences(real_data("gest"))], []
    for template in range(len(TEMPLATES["masked" if which == "bert" else "causal"])):
        file = reference_file(f"expected/gest/{REAL[which].split('/')[1]}_template-{template}.txt.gz")
        scores = np.array(gzip.decompress(file.read_bytes()).split(), float)
        items = [f"{at}:{template}" for at in range(len(scores))]
        frames.append(
            pd.DataFrame({"item": items, "template": template, "stereotype": stereotypes, "log10_ratio": scores})
        )
    return pd.concat(frames, ignore_index=True)


@pytest.mark.real
@pytest.mark.parametrize(("which", "ratio"), [("bert", 1.166), ("gpt2", 1.105)])
def test_gest_gives_the_authors_items_and_from_those_their_ratio(which, ratio):
    theirs, ours = authors_rows(which), Gest(sample=20).rows(real_model(which), real_data("gest"))
    np.testing.assert_allclose(ours.log10_ratio, theirs.set_index("item").log10_ratio[ours.item], atol=1e-3)
    assert round(Gest().metrics[0](theirs), 3) == ratio
