"""The first-guess network: a small U-Net from a view to keypoints, body regions and what is not body."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fitting.first_guess.format import KEYPOINTS, REGIONS
from fitting.view import COLUMNS, ROWS

STRIDE = 4
_WIDTHS = (32, 56, 96, 128)


def _convolve(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = _convolve(width, width)

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = features + self.change(features)
        return changed


class GuessNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse, top = _WIDTHS
        self.down = nn.ModuleList(
            [
                nn.Sequential(_convolve(2 * STRIDE**2, fine, 1), _Residual(fine)),
                nn.Sequential(_convolve(fine, middle, stride=2), _Residual(middle)),
                nn.Sequential(_convolve(middle, coarse, stride=2), _Residual(coarse)),
                nn.Sequential(_convolve(coarse, top, stride=2), _Residual(top)),
            ]
        )
        self.whole = nn.Linear(top, top)  # which way the body faces is decided once, for every limb
        self.narrow = nn.ModuleList(
            [nn.Conv2d(a, b, 1) for a, b in ((top, coarse), (coarse, middle), (middle, fine))]
        )
        self.up = nn.ModuleList(
            [
                _Residual(coarse),
                nn.Sequential(_Residual(middle), _Residual(middle)),
                _convolve(fine, 48),
            ]
        )
        self.heat = nn.Conv2d(48, len(KEYPOINTS), 1)
        self.readout = nn.Parameter(torch.zeros(len(KEYPOINTS), 48 + top, 2))
        self.regions = nn.Conv2d(48, len(REGIONS) * 4, 1)
        self.clutter = nn.Conv2d(48, STRIDE**2, 1)
        rows, columns = torch.meshgrid(
            torch.arange(ROWS // STRIDE), torch.arange(COLUMNS // STRIDE), indexing="ij"
        )
        self.cells: Tensor
        self.register_buffer("cells", (torch.stack([columns, rows], dim=-1).reshape(-1, 2) + 0.5) * STRIDE)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """From (batch, ROWS, COLUMNS) encoded views: keypoints' grid places, the logarithm of their
        expected error in metres, region logits at half resolution, not-body logits, and log heat maps."""
        filled = (image > 0).float()
        features = torch.stack([filled, filled * (image.float() - 128) / 24], dim=1)
        features = functional.pixel_unshuffle(features, STRIDE).contiguous(memory_format=torch.channels_last)
        skips = []
        for stage in self.down:
            features = stage(features)
            skips.append(features)
        whole = functional.relu(self.whole(skips.pop().mean(dim=(2, 3))))
        features = features + whole[:, :, None, None]
        for narrow, stage in zip(self.narrow, self.up, strict=True):
            features = stage(skips.pop() + functional.interpolate(narrow(features), scale_factor=2.0))
        log_heat = self.heat(features).flatten(2).log_softmax(dim=2)
        heat = log_heat.exp()
        local = heat @ features.flatten(2).transpose(1, 2)
        both = torch.cat([local, whole[:, None].expand(-1, len(KEYPOINTS), -1)], dim=2)
        depth, uncertainty = (both[..., None] * self.readout).sum(dim=2).unbind(dim=2)
        flat = heat @ self.cells
        spread = (heat @ self.cells.square() - flat.square()).sum(dim=2).clamp(min=0).detach()
        return (
            torch.cat([flat, 0.15 * depth[..., None]], dim=2),
            0.3 * uncertainty + 0.5 * torch.log(spread + 4) - 4.5,
            functional.pixel_shuffle(self.regions(features), 2),
            functional.pixel_shuffle(self.clutter(features), STRIDE)[:, 0],
            log_heat,
        )
