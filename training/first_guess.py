"""Train the first-guess network on simulated views: `python -m training.first_guess`. It can resume."""

import argparse

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fitting.first_guess.format import NETWORK_PATH, OTHER_SIDE_KEYPOINTS, OTHER_SIDE_REGIONS
from fitting.view import CELL, COLUMNS, ROWS
from training.guess_augmentation import roughen
from training.guess_frames import EMPTY, NOT_BODY, shard
from training.guess_network import STRIDE, GuessNetwork
from training.paths import BUILD

SEED = 0
SHARDS = 9
STEPS = 18_000
BATCH = 32
_CLEAN_STEPS = 2500  # the easy views come first
_HELD_OUT = 512
_CHECKPOINT = BUILD / "first-guess.pt"
_MIRRORED_REGIONS = np.array([*OTHER_SIDE_REGIONS, NOT_BODY, EMPTY], np.uint8)
_METRES = torch.tensor([CELL, CELL, 1.0])


def train() -> None:
    torch.manual_seed(SEED)
    columns = [np.concatenate(column) for column in zip(*map(shard, range(SHARDS)), strict=True)]
    network = GuessNetwork().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03, betas=(0.9, 0.98), fused=True)
    first_step = 0
    if _CHECKPOINT.exists():
        weights, moments, first_step = torch.load(_CHECKPOINT, weights_only=True)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for step in range(first_step + 1, STEPS + 1):
        optimiser.param_groups[0]["lr"] = 4e-3 * min(step / 200, 1.0, 0.005 + 1.4 * (1 - step / STEPS))
        rng = np.random.default_rng([SEED, step])
        chosen = rng.integers(_HELD_OUT, len(columns[0]), BATCH)
        images, regions, keypoints = (column[chosen] for column in columns)
        for index in range(BATCH if step > _CLEAN_STEPS else 0):
            roughen(images[index], regions[index], rng)
        loss, _ = _loss(network, *_mirrored_and_shifted(images, regions, keypoints, rng))
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        if step % 500 == 0:
            with torch.no_grad():
                loss, error = _loss(
                    network.eval(), *(torch.from_numpy(column[:_HELD_OUT]) for column in columns)
                )
            network.train()
            print(
                f"step {step}: held-out loss {loss:.3f}, keypoints {1000 * error:.0f} mm",
                flush=True,
            )
            draft = _CHECKPOINT.with_suffix(".draft")
            torch.save((network.state_dict(), optimiser.state_dict(), step), draft)
            draft.replace(_CHECKPOINT)
    export(network)


def export(network: GuessNetwork) -> None:
    example = (torch.zeros(1, ROWS, COLUMNS, dtype=torch.uint8),)
    names = ["keypoints", "log_errors", "regions", "clutter", "log_heat"]
    program = torch.onnx.export(
        network.eval(), example, input_names=["image"], output_names=names, verbose=False
    )
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with the paths of the machine that trained it
    program.save(NETWORK_PATH, external_data=False)


def _mirrored_and_shifted(
    images: np.ndarray, regions: np.ndarray, keypoints: np.ndarray, rng: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """Mirror half of the batch, and shift all of it by a few cells."""
    half, (right, down) = slice(0, BATCH // 2), rng.integers(-2, 3, 2)
    images[half], regions[half] = images[half, :, ::-1], _MIRRORED_REGIONS[regions[half, :, ::-1]]
    keypoints[half] = keypoints[half, OTHER_SIDE_KEYPOINTS] * (-1, 1, 1) + (COLUMNS, 0, 0)
    keypoints += (right, down, 0)
    images, regions = (np.roll(grid, (down, right), axis=(1, 2)) for grid in (images, regions))
    return torch.from_numpy(images), torch.from_numpy(regions), torch.from_numpy(keypoints)


def _loss(network: GuessNetwork, images: Tensor, regions: Tensor, keypoints: Tensor) -> tuple[Tensor, Tensor]:
    """The training loss, and the keypoints' mean error in metres."""
    places, log_errors, region_logits, clutter, log_heat = network(images)
    present = ~keypoints[..., 0].isnan()
    keypoints = keypoints.nan_to_num()
    errors = ((places - keypoints) * _METRES).norm(dim=2)[present]
    uncertainty = errors.detach() / log_errors[present].exp() + log_errors[present]
    # Heat shared between the four nearest cells has its mean exactly at the keypoint.
    maps = log_heat.reshape(-1, 1, ROWS // STRIDE, COLUMNS // STRIDE)
    at = (keypoints[..., :2] / torch.tensor([COLUMNS, ROWS]) * 2 - 1).reshape(-1, 1, 1, 2)
    heat = functional.grid_sample(maps, at, padding_mode="border", align_corners=False).view_as(present)[
        present
    ]
    coarse, filled = regions[:, ::2, ::2], regions != EMPTY
    on_body = coarse < NOT_BODY
    region_loss = functional.cross_entropy(region_logits.permute(0, 2, 3, 1)[on_body], coarse[on_body].long())
    clutter_loss = functional.binary_cross_entropy_with_logits(
        clutter[filled], (regions[filled] == NOT_BODY).float()
    )
    loss = 12 * errors.mean() + 0.1 * uncertainty.mean() - 0.4 * heat.mean() + region_loss + 3 * clutter_loss
    return loss, errors.mean()


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    train()
