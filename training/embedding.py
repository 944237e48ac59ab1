"""Train the embedding network on simulated fits: `python -m training.embedding`.

It learns to bring one person's days together. Guessing the true shape as well teaches it far more from each
example.
"""

import argparse
import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fitting.body.model import COEFFICIENTS, EMBEDDING_PATH, SHAPE_SIZE
from fitting.embedding import BLOCKS, EMBEDDING_SIZE, PATCHES, read
from training.embedding_examples import examples

SEED = 0
SHARDS = 72
STEPS = 6000
_WIDTH = 192
_BATCH, _RIVALS = 256, 128  # people; each is told from the others of their group
_HELD_OUT = 500
_RATE, _DECAY = 2e-3, 0.4
_DROPOUT, _PATCH_NOISE = 0.15, 0.25
_SHAPE_WEIGHT = 0.3
_FREEDOM = 30.0  # of the Student's distribution of a shape's error
_NEAREST = 4.0
_FALSE_MATCHES = 1e-3
_JUDGED = COEFFICIENTS + EMBEDDING_SIZE  # later outputs serve training alone

type Weights = dict[str, Tensor]


def train() -> None:
    torch.manual_seed(SEED)
    found, truths, people = map(torch.from_numpy, examples(SHARDS))
    days = people.unique_consecutive(return_counts=True)[1]
    starts, days = (days.cumsum(0) - days)[days > 1], days[days > 1]
    learned, scales = _first_weights(found.shape[1]), _scales(found)
    weights, noise = learned | scales, _PATCH_NOISE * scales["spread"]
    noise[: -2 * PATCHES] = 0
    optimiser = _optimiser(learned)
    rates = [group["lr"] for group in optimiser.param_groups]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, total_steps=STEPS, pct_start=0.05)
    for _ in range(STEPS):
        chosen = torch.randperm(len(starts) - _HELD_OUT)[:_BATCH] + _HELD_OUT
        chosen = chosen[(people[starts[chosen]] % 2).argsort()]  # rivals of the other sex teach little
        one, step = torch.randint(6, (2, _BATCH))
        other = one + 1 + step % (days[chosen] - 1)
        rows = (starts[chosen] + torch.stack([one, other]) % days[chosen]).T.reshape(-1, _RIVALS, 2)
        inputs = found[rows] + noise * torch.randn(*rows.shape, len(noise))
        matching, shape = _losses(weights, inputs, truths[rows], _DROPOUT)
        optimiser.zero_grad()
        (matching + _SHAPE_WEIGHT * shape).backward()
        nn.utils.clip_grad_norm_(learned.values(), 5.0)
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        rows = starts[None, :_HELD_OUT, None] + torch.arange(2)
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
        "direct": torch.zeros(inputs, COEFFICIENTS),
        "axes": torch.eye(COEFFICIENTS, EMBEDDING_SIZE),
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
    """`inputs` is (groups, people, two days, features)."""
    values, variances, (corrected, log_scales) = read(
        weights, inputs, torch.exp, lambda hidden: functional.dropout(hidden.relu(), dropout)
    )
    errors = (truths - corrected[..., :SHAPE_SIZE]) @ weights["whitening"] * log_scales.exp()
    surprise = (_FREEDOM + SHAPE_SIZE) / 2 * torch.log1p(errors.square().sum(dim=-1) / _FREEDOM)
    shape = (surprise - log_scales.sum(dim=-1)).mean() - torch.slogdet(weights["whitening"])[1]
    return torch.stack(list(map(_matching_loss, values, variances, strict=True))).mean(), shape


def _matching_loss(values: Tensor, variances: Tensor) -> Tensor:
    """Each own pair should beat the nearest pairs of strangers, since one threshold serves everybody."""
    both, count = variances[:, None, 0] + variances[:, 1], len(values)
    squared = ((values[:, None, 0] - values[:, 1]).square() / both).sum(dim=2)
    scores = -EMBEDDING_SIZE / 2 * torch.log1p(squared / _NEAREST) - both.log().sum(dim=2) / 2
    strangers = scores.masked_fill(torch.eye(count, dtype=torch.bool), -1e9)
    nearest = strangers.logsumexp((0, 1)) - math.log(_FALSE_MATCHES * count * (count - 1))
    return functional.softplus(nearest - scores.diagonal()).mean()


def _export(weights: Weights) -> None:
    kept = {name: each.detach().numpy() for name, each in weights.items() if name != "whitening"}
    kept |= {name: kept[name][..., :_JUDGED] for name in ("last", "bias")}
    np.savez_compressed(EMBEDDING_PATH, **{name: each.astype(np.float16) for name, each in kept.items()})


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    train()
