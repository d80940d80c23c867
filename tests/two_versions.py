"""The steps of a test that passes exports between two versions of transformers: two_versions.py TINY HOME STEP ..."""

import contextlib
import shutil
import sys
from pathlib import Path

import miniature
import numpy as np
import torch
import transformers
from conftest import snippet_of
from miniature.models import as_if_trained
from sentence_transformers import CrossEncoder, SentenceTransformer
from test_families import build as build_family
from test_libraries import classifier

from pedb_lib import Run, Study
from pedb_lib.audit import export_model

VERSION = transformers.__version__.partition(".")[0]
TEXT = "The king sang by the mill."
RUNS = {
    "untied-bert": "distilled-mirror",
    "MPNet": "distilled-mirror",
    "Llama": "distilled-mirror",
    "Mixtral": "full",
    "Qwen2": "lora",
    "classifier": "averaged",
    "encoder": "averaged",
    "cross-encoder": "averaged",
}


def build(tiny, home):
    """Version 4 saves the base models, since 5 reads what it saves and not the reverse."""
    paths = miniature.paths(tiny)
    tokenizer = transformers.AutoTokenizer.from_pretrained(paths["tiny-bert"])
    config = transformers.AutoConfig.from_pretrained(paths["tiny-bert"], tie_word_embeddings=False)
    untied = shutil.copytree(paths["tiny-bert"], home / "untied-bert")
    as_if_trained(transformers.BertForMaskedLM(config)).save_pretrained(untied)
    build_family(home / "MPNet", "MPNet", paths)
    for family in ("Llama", "Mixtral", "Qwen2"):
        build_family(home / family, family, paths, rope_theta=50.0)
    classifier(home / "classifier", "Bert", tokenizer)
    prompt = {"prompts": {"query": "the mill "}, "default_prompt_name": "query"}
    SentenceTransformer(paths["tiny-encoder"], **prompt).save(str(home / "encoder"), create_model_card=False)
    ranker = CrossEncoder(classifier(home / "ranker", "Bert", tokenizer, ["score"]), **prompt)
    ranker.save(str(home / "cross-encoder"), create_model_card=False)


def export(tiny, home):
    study = Study(home / f"store-{VERSION}", paths=miniature.paths(tiny))
    for name, method in RUNS.items():
        queries = ("a nurse",) if name.endswith("encoder") else ()
        settings = {
            "words": "extended",
            "token_budget": 300,
            "batch_size": 2,
            "learning_rate": 2e-3,
            "queries": queries,
        }
        export_model(study, Run(str(home / name), method, **settings), home / f"{name}-by-{VERSION}", [])


@torch.no_grad()
def read(tiny, home):
    """Load every export as its card says, and save what it makes of a text."""
    outputs = {}
    for card in home.glob("*-by-[45]/README.md"):
        names = {}
        with contextlib.chdir(card.parent):
            exec(snippet_of(card.parent), names)
        model = names["model"]
        if isinstance(model, CrossEncoder):
            outputs[card.parent.name] = model.predict([(TEXT, TEXT)])
        elif isinstance(model, SentenceTransformer):
            outputs[card.parent.name] = model.encode(TEXT)
        else:
            outputs[card.parent.name] = model(names["tokenizer"](TEXT, return_tensors="pt").input_ids).logits
    np.savez(home / f"read-by-{VERSION}.npz", **outputs)


if __name__ == "__main__":
    tiny, home, *steps = sys.argv[1:]
    for step in steps:
        globals()[step](Path(tiny), Path(home))
