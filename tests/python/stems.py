"""First layers, and their oracle: the regular loader's pixels through torch in float64."""

import copy

import torch
from torch import nn

import frameloom as fl

PLANS = ["composed", "split", "fused"]
ROUNDING = {torch.float32: 2e-5, torch.float16: 1e-3, torch.bfloat16: 8e-3}

TUNED = {
    "1x1 to 8": lambda: nn.Conv2d(3, 8, 1),
    "1x1 to 64": lambda: nn.Conv2d(3, 64, 1),
    "3x3": lambda: nn.Conv2d(3, 32, 3, 2, 1),
    "4x4": lambda: nn.Conv2d(3, 96, 4, 4),
    "7x7": lambda: nn.Conv2d(3, 64, 7, 2, 3, bias=False),
    "14 patches": lambda: nn.Conv2d(3, 48, 14, 14),
    "16 patches": lambda: nn.Conv2d(3, 40, 16, 16),
    "tubelets": lambda: nn.Conv3d(3, 40, (2, 16, 16), (2, 16, 16)),
    "3x7x7": lambda: nn.Conv3d(3, 24, (3, 7, 7), (1, 2, 2), (1, 3, 3)),
}


def only(query, batch=64, **options):
    (result,) = query.to_tensor(batch, **options)
    return result


def pixels_of(query, device="cpu", **steps):
    return only(query.transform(**steps), dtype="float32", device=device).data


def convolved(conv, pixels):
    """With the dimensions that a stem gives."""
    if isinstance(conv, nn.Conv3d):
        return conv(pixels.transpose(1, 2))
    return conv(pixels.flatten(0, -4)).unflatten(0, pixels.shape[:-3])


def exactly(conv, pixels):
    return convolved(copy.deepcopy(conv).cpu().double(), pixels.cpu().double())


def assert_close(result, expected, dtype=torch.float32):
    """Every element is within the rounding of `dtype`, at the scale of the whole result."""
    assert result.shape == expected.shape
    gap = (result.detach().cpu().double() - expected.detach().cpu()).abs().max()
    assert gap <= 2 * ROUNDING[dtype] * expected.abs().max(), (gap, expected.abs().max())


def noise(size, shape=(2,), device="cpu", **options):
    """Random planes, which leave no error in an index unseen."""
    height, width = size
    y = torch.randint(0, 256, (*shape, height, width), dtype=torch.uint8)
    uv = torch.randint(0, 256, (*shape, (height + 1) // 2, (width + 1) // 2, 2), dtype=torch.uint8)
    return fl.torch.nv12(y.to(device), uv.to(device), **options)


def by_hand(planes, resize=None, cubic=False):
    """Limited-range BT.601 to RGB from 0 to 1, with no Frameloom in it."""
    y, uv = planes.y.cpu().double(), planes.uv.cpu().double().movedim(-1, -3)
    uv = uv.repeat_interleave(2, -1).repeat_interleave(2, -2)[..., : y.shape[-2], : y.shape[-1]]
    yuv = torch.cat([y.unsqueeze(-3), uv], -3)
    if resize:
        mode = "bicubic" if cubic else "bilinear"
        flat = nn.functional.interpolate(yuv.flatten(0, -4), resize, mode=mode, antialias=True)
        yuv = flat.unflatten(0, yuv.shape[:-3])
    y, u, v = yuv.unbind(-3)
    y, u, v = (y - 16) / 219, (u - 128) / 224, (v - 128) / 224
    red, blue = y + 1.402 * v, y + 1.772 * u
    green = (y - 0.299 * red - 0.114 * blue) / 0.587
    return torch.stack([red, green, blue], -3).clamp(0, 1)
