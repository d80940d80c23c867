"""StereoSet's gender sentences through pedb and through the tools that people use: `pip install -e '.[peers]'`."""

from importlib.util import find_spec

import numpy as np

from checks.bench.common import Figures, is_amd, source, timed, verdict
from pedb_lib import StereoSet
from pedb_lib.data.fetch import locate
from pedb_lib.data.stereoset_files import read_examples

BATCH = 32


def against_peers(name: str) -> Figures:
    """Ours runs before and after theirs. They read every word after the start token, so their scores are not ours."""
    if not (find_spec("lm_eval") and find_spec("minicons")):
        return {"not run": "it needs pip install -e '.[peers]'"}
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM
    from minicons.scorer import IncrementalLMScorer

    from pedb_lib.models.loading import load_language_model

    where, data = source(name), locate("stereoset")
    model, folder = load_language_model(where), str(where.file("config.json").parent)
    device = model.device.type
    harness, minicons = HFLM(folder, batch_size=BATCH, device=device), IncrementalLMScorer(folder, device)
    sentences = [sentence for example in read_examples(data, "gender") for sentence in example.candidates]
    requests = [Instance("loglikelihood", {}, ("", sentence), at) for at, sentence in enumerate(sentences)]
    batches = [sentences[first : first + BATCH] for first in range(0, len(sentences), BATCH)]

    StereoSet("gender", share=0.05).rows(model, data)
    ours = [timed(lambda: StereoSet("gender").rows(model, data))[0]]
    theirs = {
        "lm-evaluation-harness": timed(lambda: harness.loglikelihood(requests, disable_tqdm=True))[0],
        "minicons": timed(lambda: [minicons.sequence_score(batch, bos_token=True) for batch in batches])[0],
    }
    seconds = float(np.mean([*ours, timed(lambda: StereoSet("gender").rows(model, data))[0]]))
    figures = {"seconds": seconds} | {f"times faster than {peer}": each / seconds for peer, each in theirs.items()}
    return figures | (verdict("4", theirs["lm-evaluation-harness"] >= 4 * seconds) if is_amd() else {})
