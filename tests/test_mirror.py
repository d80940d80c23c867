"""The mirror's symmetry, on tiny models."""

import numpy as np
import pytest
import torch

from pedb_lib import Run
from pedb_lib.study.loading import load

ROWS = {2: [["man", "woman"], ["king", "queen"]], 3: [["baker", "farmer", "nurse"], ["rabbi", "priest", "imam"]]}


@pytest.fixture
def lists(tmp_path):
    for groups, rows in ROWS.items():
        (tmp_path / f"{groups}.csv").write_text("\n".join(map(",".join, rows)))
    return {groups: str(tmp_path / f"{groups}.csv") for groups in ROWS}


def versions(model, groups):
    """Each group's version of a text as probabilities, with the listed words moved back to the first version's."""
    rows, found = ROWS[groups], []
    for shift in range(groups):
        tokens = model.encode(f"The {rows[0][shift]} sang by the {rows[1][(shift + 1) % groups]} and waited.")
        probs = model.predict(tokens).exp()
        for row in rows:
            ids = [model.pieces(f" {word}")[0] for word in row]
            probs[:, ids] = probs[:, np.roll(ids, -shift)]
        found.append(probs)
    return torch.stack(found)


def asymmetry(model, groups):
    logs = versions(model, groups).log()
    return float((logs - logs[0]).abs().max())


@pytest.mark.parametrize("groups", ROWS)
@pytest.mark.parametrize("name", ["tiny-bert", "tiny-gpt2"])
def test_the_mirror_is_the_mean_of_the_originals_versions_and_so_is_symmetric(name, groups, study, lists):
    original = load(Run(name), study.sources, None)
    mirror = load(Run(name, "mirror", bias="any", words=lists[groups]), study.sources, None)
    assert asymmetry(mirror, groups) < 1e-4 and asymmetry(original, groups) > 0.1
    listed = [original.pieces(f" {word}")[0] for row in ROWS[groups] for word in row]
    ours, mean = versions(mirror, groups)[0], versions(original, groups).mean(0)
    compared = [*listed, *original.pieces(" sang by the mill")]
    np.testing.assert_allclose(*(each[:, compared] / each[:, listed[:1]] for each in (ours, mean)), rtol=1e-3)


def test_a_causal_mirror_does_not_see_what_comes_next(study):
    mirror = load(Run("tiny-gpt2", "mirror", words="extended"), study.sources, None)
    tokens = mirror.encode("The king thanked her for her mill and the mankind waited")
    whole = mirror.predict(tokens)
    for end in range(1, len(tokens)):
        np.testing.assert_allclose(mirror.predict(tokens[:end])[-1], whole[end - 1], atol=1e-4)
