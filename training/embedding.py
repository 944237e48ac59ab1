"""Train the embedding network on simulated fits: `python -m training.embedding`.

It learns to bring one person's outfits together, and one outfit's views from any side. Guessing the true
shape as well teaches it far more from each example.
"""

import argparse
import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fitting.body.model import COEFFICIENTS, EMBEDDING_PATH, SHAPE_SIZE
from fitting.embedding import BLOCKS, BODY, CORRECTED, EMBEDDING_SIZE, LOOK, PATCHES, read
from training.embedding_examples import OUTFITS, examples

SEED = 0
STEPS = 1000  # more would learn these examples by heart
_WIDTH = 192
_BATCH, _RIVALS = 128, 64  # people; each is told from the others of their group
_HELD_OUT = 256
_RATE, _DECAY = 2e-3, 2.0
_DROPOUT, _PATCH_NOISE = 0.15, 0.4
_SHAPE_WEIGHT = 0.3
_FREEDOM = 30.0  # of the Student's distribution of a shape's error
_NEAREST = 4.0
_FALSE_MATCHES = 1e-3
_JUDGED = CORRECTED + EMBEDDING_SIZE  # later outputs serve training alone

type Weights = dict[str, Tensor]


def train() -> None:
    torch.manual_seed(SEED)
    torch.set_flush_denormal(True)  # tiny gradients are very slow otherwise
    found, truths, owners = map(torch.from_numpy, examples())
    counts = owners[:, 0].unique_consecutive(return_counts=True)[1]
    starts = (counts.cumsum(0) - counts)[counts == len(OUTFITS)]
    learned, scales = _first_weights(found.shape[1]), _scales(found)
    weights, noise = learned | scales, _PATCH_NOISE * scales["spread"]
    noise[: -2 * PATCHES] = 0
    optimiser = _optimiser(learned)
    rates = [group["lr"] for group in optimiser.param_groups]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, total_steps=STEPS, pct_start=0.05)
    for _ in range(STEPS):
        chosen = torch.randperm(len(starts) - _HELD_OUT)[:_BATCH] + _HELD_OUT
        chosen = chosen[(owners[starts[chosen], 0] % 2).argsort()]  # rivals of the other sex teach little
        rows = (starts[chosen, None] + torch.arange(len(OUTFITS))).reshape(-1, _RIVALS, len(OUTFITS))
        inputs = found[rows] + noise * torch.randn(*rows.shape, len(noise))
        matching, shape = _losses(weights, inputs, truths[rows], _DROPOUT)
        optimiser.zero_grad()
        (matching + _SHAPE_WEIGHT * shape).backward()
        nn.utils.clip_grad_norm_(learned.values(), 5.0)
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        rows = starts[None, :_HELD_OUT, None] + torch.arange(len(OUTFITS))
        matching, shape = _losses(weights, found[rows], truths[rows], 0.0)
    print(f"held-out losses: matching {matching:.3f}, shape {shape:.1f}")
    _export(weights)


def _scales(found: Tensor) -> Weights:
    """Patches share a spread, or those that are seldom seen would be blown up."""
    spread = found.std(dim=0) + 1e-3
    for patches in spread[-2 * PATCHES :].view(2, PATCHES):
        patches[:] = 1.5 * patches.mean()
    return {"centre": found.mean(dim=0), "spread": spread}


def _first_weights(inputs: int) -> Weights:
    """At first the coefficients pass through unchanged. `whitening` is of a shape's error."""

    def random(rows: int, gain: float = 1.0) -> Tensor:
        return torch.randn(rows, _WIDTH) * gain / math.sqrt(3 * rows)

    weights = {
        "first": random(inputs),
        "last": torch.zeros(_WIDTH, _JUDGED + SHAPE_SIZE),
        "bias": torch.zeros(_JUDGED + SHAPE_SIZE),
        "direct": torch.zeros(inputs, CORRECTED),
        "axes": torch.kron(torch.eye(2), torch.eye(COEFFICIENTS, BODY.stop)),
        "whitening": torch.eye(SHAPE_SIZE),
    }
    for block in range(BLOCKS):
        weights |= {f"in{block}": random(_WIDTH, 2), f"bias{block}": torch.zeros(_WIDTH)}
        weights |= {f"out{block}": random(_WIDTH)}
    return {name: each.requires_grad_() for name, each in weights.items()}


def _optimiser(weights: Weights) -> torch.optim.Optimizer:
    paces = {"last": 0.3, "direct": 0.3, "axes": 3, "whitening": 3}
    groups = [
        {"params": [each], "lr": _RATE * pace, "weight_decay": _DECAY * (pace <= 1)}
        for name, each in weights.items()
        for pace in [paces.get(name, 1)]
    ]
    return torch.optim.AdamW(groups, fused=True)


def _losses(weights: Weights, inputs: Tensor, truths: Tensor, dropout: float) -> tuple[Tensor, Tensor]:
    """`inputs` is (groups, people, visits, features)."""
    values, variances, (corrected, log_scales) = read(
        weights, inputs, torch.exp, lambda hidden: functional.dropout(hidden.relu(), dropout)
    )
    errors = (truths - corrected[..., :SHAPE_SIZE]) @ weights["whitening"] * log_scales.exp()
    surprise = (_FREEDOM + SHAPE_SIZE) / 2 * torch.log1p(errors.square().sum(dim=-1) / _FREEDOM)
    shape = (surprise - log_scales.sum(dim=-1)).mean() - torch.slogdet(weights["whitening"])[1]
    losses = [
        _matching_loss(
            *_pooled(values[..., axes], variances[..., axes], enrolled),
            values[:, :, probe, axes],
            variances[:, :, probe, axes],
        )
        for axes, enrolled, probe in _trials()
    ]
    return torch.stack(losses).mean(), shape


def _trials() -> list[tuple[slice, list[int], int]]:
    """Which embedding, which visits enrol, and which one probes. Enrolments are of one visit or two."""
    first, second, third = ([at for at, each in enumerate(OUTFITS) if each == outfit] for outfit in range(3))
    a, b, c = (first[at] for at in torch.randperm(3).tolist())
    d, e = (second[at] for at in torch.randperm(2).tolist())
    looks = [([a, b], c), ([a], b), ([d], e)]
    bodies = [([first[0], b], second[0]), ([first[0]], third[0]), ([second[0]], third[0]), ([a, b], d)]
    return [(LOOK, *each) for each in looks] + [(BODY, *each) for each in bodies]


def _pooled(values: Tensor, variances: Tensor, visits: list[int]) -> tuple[Tensor, Tensor]:
    """As matching pools fits."""
    precisions = 1 / variances[:, :, visits]
    return (precisions * values[:, :, visits]).sum(dim=2) / precisions.sum(dim=2), 1 / precisions.mean(dim=2)


def _matching_loss(
    enrolled: Tensor, enrolled_variances: Tensor, probes: Tensor, probe_variances: Tensor
) -> Tensor:
    """Each own pair should beat the nearest pairs of strangers, since one threshold serves everybody."""
    both, (_, count, size) = enrolled_variances[:, :, None] + probe_variances[:, None], probes.shape
    squared = ((enrolled[:, :, None] - probes[:, None]).square() / both).sum(dim=3)
    scores = -size / 2 * torch.log1p(squared / _NEAREST) - both.log().sum(dim=3) / 2
    strangers = scores.masked_fill(torch.eye(count, dtype=torch.bool), -1e9)
    nearest = strangers.logsumexp((1, 2))[:, None] - math.log(_FALSE_MATCHES * count * (count - 1))
    return functional.softplus(nearest - scores.diagonal(dim1=1, dim2=2)).mean()


def _export(weights: Weights) -> None:
    kept = {name: each.detach().numpy() for name, each in weights.items() if name != "whitening"}
    kept |= {name: kept[name][..., :_JUDGED] for name in ("last", "bias")}
    np.savez_compressed(EMBEDDING_PATH, **{name: each.astype(np.float16) for name, each in kept.items()})


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    train()
