"""Carry out an encoder's run. The folder it leaves loads with plain `SentenceTransformer(folder)`."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pedb_lib.methods import pair_tuning
from pedb_lib.methods.batches import plan_batches
from pedb_lib.methods.training import train
from pedb_lib.models.encoder import Encoder, load_encoder
from pedb_lib.study.runs import EncoderRun
from pedb_lib.study.sources import Sources
from pedb_lib.study.stereotype_pairs import split_pairs, stereotypes, swapped_pairs

WARM_UP = 0.1


def fit_encoder(
    run: EncoderRun, sources: Sources, start: Path | None, checkpoints: Path, folder: Path
) -> dict[str, Any]:
    """`start` holds the same run at full strength, if this one is weaker."""
    available = swapped_pairs(stereotypes(sources))
    splits = split_pairs(available)
    pairs, encoder = splits.pop("train"), load_encoder(sources.model(run.model))
    summary: dict[str, Any] = {"pairs_available": len(available), "pairs": len(pairs), "epochs": run.epochs}
    summary |= {f"{name}_gap_before": pair_tuning.pair_gap(encoder, part) for name, part in splits.items()}
    source = sources.model(run.model)
    tuned = load_encoder(replace(source, location=str(start), revision=None) if start else source)
    if not start:
        summary |= _train(run, tuned, pairs, checkpoints)

    # The untouched copy takes the weights, so that nothing of the adapters library is saved with them.
    trained = tuned.network.state_dict()
    for name, value in encoder.network.state_dict().items():
        if value.is_floating_point():
            value.lerp_(trained[name], run.strength)
    encoder.network.save(str(folder), create_model_card=False)
    return summary | {f"{name}_gap": pair_tuning.pair_gap(encoder, part) for name, part in splits.items()}


def _train(run: EncoderRun, encoder: Encoder, pairs: pair_tuning.Pairs, checkpoints: Path) -> dict[str, Any]:
    is_anchored = run.method == "anchored"
    if is_anchored:
        originals = np.mean([encoder.embed(side) for side in zip(*pairs, strict=True)], axis=0)
        anchors = torch.tensor(originals, dtype=torch.float32, device=encoder.network.device)

    def loss(batch: np.ndarray, _generator: np.random.Generator) -> Iterator[Tensor]:
        numbers = batch[:, 0].tolist()
        twins = pair_tuning.embed_pairs(encoder, [pairs[number] for number in numbers])
        if is_anchored:
            yield pair_tuning.anchored_loss(*twins, anchors[numbers], run.anchor_weight)
        else:
            yield pair_tuning.dolci_loss(*twins)

    sizes = np.ones(len(pairs), dtype=np.int32)
    batches = plan_batches(sizes, lambda _: 0, batch_size=run.batch_size, epochs=run.epochs, seed=run.seed)
    torch.manual_seed(run.seed)
    with pair_tuning.through_lora(encoder, run.rank) if is_anchored else nullcontext():
        parameters = sum(value.numel() for value in encoder.network.parameters() if value.requires_grad)
        progress = train(
            encoder.network, batches, loss, rate=run.rate, seed=run.seed, warm_up=WARM_UP, checkpoints=checkpoints
        )
    tokens = run.epochs * sum(len(ids) for pair in pairs for ids in encoder.network.tokenizer(list(pair)).input_ids)
    return {"parameters": parameters, "tokens": tokens, **progress.summary()}
