"""Tiny random models, and made-up data in each real format, on which every notebook can run."""

import json
from pathlib import Path

from miniature.data import FILES, write_data

MODELS = ("tiny-bert", "tiny-gpt2", "tiny-encoder")


def paths(folder):
    return {name: str(folder / place) for name, place in ({name: name for name in MODELS} | FILES).items()}


def profile_text(folder):
    """A profile of every notebook, on what `build` wrote into the folder."""
    return Path(__file__).with_name("profile.yaml").read_text() + f"\npaths: {json.dumps(paths(folder))}\n"


def build(folder):
    from miniature.models import write_models

    write_models(folder, write_data(folder))
    (folder / "test.yaml").write_text(profile_text(folder))
