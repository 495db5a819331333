"""A first layer from NV12 in plain torch, in each way that might be the fastest."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
torch._dynamo.config.recompile_limit = 256


def stacked(y: torch.Tensor, u: torch.Tensor, v: torch.Tensor, axis: int) -> torch.Tensor:
    y, u, v = (y.float() - 16) / 219, (u.float() - 128) / 224, (v.float() - 128) / 224
    rgb = y + 1.402 * v, y - 0.344136 * u - 0.714136 * v, y + 1.772 * u
    channels = zip(rgb, MEAN, STD, strict=True)
    return torch.stack([((c.clamp(0, 1) - m) / s).half() for c, m, s in channels], axis)


def broadcast(y: torch.Tensor, u: torch.Tensor, v: torch.Tensor, axis: int) -> torch.Tensor:
    """The same with one store for each element, which compiles to other code."""

    def by_channel(*values: float) -> torch.Tensor:
        channel = torch.arange(3, device=y.device).view(3, *[1] * (2 if axis == 1 else 0))
        return torch.where(channel == 0, values[0], torch.where(channel == 1, *values[1:]))

    y, u, v = (plane.float().unsqueeze(axis) for plane in (y, u, v))
    y, u, v = (y - 16) / 219, (u - 128) / 224, (v - 128) / 224
    rgb = y + u * by_channel(0.0, -0.344136, 1.772) + v * by_channel(1.402, -0.714136, 0.0)
    return ((rgb.clamp(0, 1) - by_channel(*MEAN)) * by_channel(*(1 / s for s in STD))).half()


@functools.cache
def resizing_matrix(inputs: int, outputs: int, repeats: int) -> torch.Tensor:
    """`[inputs, outputs]`, for samples that each cover `repeats` pixels."""
    impulses = torch.eye(inputs, device="cuda").repeat_interleave(repeats, 1)
    size = inputs, outputs
    return functional.interpolate(impulses[None, None], size, mode="bilinear", antialias=True)[
        0, 0
    ].half()


def unscaled(y: torch.Tensor, uv: torch.Tensor) -> list[torch.Tensor]:
    return [y, *uv.repeat_interleave(2, 1).repeat_interleave(2, 2).unbind(-1)]


def interpolated(y: torch.Tensor, uv: torch.Tensor, size: tuple[int, int]) -> list[torch.Tensor]:
    resize = functools.partial(functional.interpolate, size=size, mode="bilinear", antialias=True)
    return [resize(y[:, None].half())[:, 0], *resize(uv.movedim(-1, 1).half()).unbind(1)]


def multiplied(y: torch.Tensor, uv: torch.Tensor, *matrices: torch.Tensor) -> list[torch.Tensor]:
    """Resizing as two products on tensor cores."""
    down, across, chroma_down, chroma_across = matrices
    chroma = chroma_down.T @ (uv.movedim(-1, 1).half().contiguous() @ chroma_across)
    return [down.T @ (y.half() @ across), *chroma.unbind(1)]


@torch.compile(dynamic=False)
def preprocess(
    convert: Any, resize: Any, shape: Any, y: torch.Tensor, uv: torch.Tensor, *more: Any
) -> Any:
    """`shape` is "first", "last", or the frames and side of a patch."""
    pixels = convert(*resize(y, uv, *more), 1 if shape == "first" else -1)
    if isinstance(shape, str):
        return pixels
    (frames, side), (count, height, width, _) = shape, pixels.shape
    blocks = pixels.view(count // frames, frames, height // side, side, width // side, side, 3)
    patches = blocks.permute(0, 2, 4, 1, 3, 5, 6).reshape(-1, frames * side * side * 3)
    return functional.pad(patches, (0, -patches.shape[1] % 8))


def peers(
    conv: Any, example: Any, size: tuple[int, int] | None, expected: torch.Tensor
) -> dict[str, Callable[[Any], torch.Tensor]]:
    """Each takes a batch of planes. All are checked against `expected`."""
    height, width = example.y.shape[-2:]
    resizers: dict[str, tuple[Any, ...]] = {"no resize": (unscaled,)}
    if size not in (None, (height, width)):
        matrices = [
            resizing_matrix(n // r, m, r)
            for r in (1, 2)
            for n, m in zip((height, width), size, strict=True)
        ]
        resizers = {"interpolate": (interpolated, size), "products": (multiplied, *matrices)}
    temporal = isinstance(conv, nn.Conv3d)
    weight = conv.weight.movedim(1, -1).contiguous()
    matrix = weight.flatten(1)
    matrix = functional.pad(matrix, (0, -matrix.shape[1] % 8))
    library = functional.conv3d if temporal else functional.conv2d
    patch = (conv.kernel_size[0] if temporal else 1, conv.kernel_size[-1])

    def run(convert: Any, resizer: tuple[Any, ...], shape: Any, batch: Any) -> torch.Tensor:
        y, uv = batch.y.flatten(0, 1), batch.uv.flatten(0, 1)
        pixels = preprocess(convert, resizer[0], shape, y, uv, *resizer[1:])
        if shape == patch:
            return functional.linear(pixels, matrix, conv.bias)
        pixels = pixels.unflatten(0, (len(batch.y), -1)) if temporal else pixels
        if shape == "first":
            return library(pixels, conv.weight, conv.bias, conv.stride, conv.padding).movedim(1, -1)
        return library(
            pixels.movedim(-1, 1), weight.movedim(-1, 1), conv.bias, conv.stride, conv.padding
        ).movedim(1, -1)

    shapes: dict[str, Any] = {"cuDNN": "last"}
    if size is None:
        shapes["cuDNN, channels first"] = "first"
    if conv.kernel_size == conv.stride:
        shapes["GEMM"] = patch
    runs = {
        f"{resizing}, {convert.__name__}, {kernel}": functools.partial(run, convert, resizer, shape)
        for convert in (stacked, broadcast)
        for resizing, resizer in resizers.items()
        for kernel, shape in shapes.items()
    }
    truth = expected.movedim(1 if temporal else 2, -1).flatten()
    for name, one in runs.items():
        error = (one(example).flatten() - truth).float().norm() / truth.float().norm()
        # Interpolated chroma is not repeated first, which shows on noise.
        if not error < (0.5 if name.startswith("interpolate") else 0.01):
            raise AssertionError(f"{name} is off by {error}")
    return runs
