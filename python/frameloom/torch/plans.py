"""The three ways to run a first layer. torch supplies memory, and the libraries' kernels."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch.nn import functional, grad

import frameloom._core as _core

PLANS = ("composed", "split", "fused")
DTYPES = {torch.float16: "float16", torch.bfloat16: "bfloat16", torch.float32: "float32"}

_TORCH = f"torch {torch.__version__}"
_LEAST_TAPS_FOR_A_PRODUCT = 128
"""Smaller patches are quicker in our own convolution, which reads no matrix."""


class Geometry(NamedTuple):
    """A convolution apart from its weights."""

    axes: tuple[int, ...]
    """For each axis: kernel, stride, dilation, and padding before and after."""
    groups: int
    padding_mode: str

    def field(self, position: int) -> list[int]:
        return list(self.axes[position::5])

    @property
    def temporal(self) -> bool:
        return len(self.axes) == 15

    def memory_format(self, channels_last: bool) -> torch.memory_format:
        if not channels_last:
            return torch.contiguous_format
        return torch.channels_last_3d if self.temporal else torch.channels_last

    def input_shape(self, fields: Sequence[int]) -> list[int]:
        samples, frames, height, width = fields[:4]
        if self.temporal:
            return [samples, 3, frames, height, width]
        return [samples * frames if frames else samples, 3, height, width]

    def output_shape(self, fields: Sequence[int], channels: int) -> list[int]:
        samples, _, *lengths = self.input_shape(fields)
        shape = [samples, channels]
        for axis, length in enumerate(lengths):
            kernel, stride, dilation, before, after = self.axes[5 * axis : 5 * axis + 5]
            shape.append((length + before + after - (kernel - 1) * dilation - 1) // stride + 1)
        return shape

    def padded(self, pixels: torch.Tensor) -> tuple[torch.Tensor, list[int]]:
        """The input and the padding for a library, which pads only evenly and with zeros."""
        before, after = self.field(3), self.field(4)
        if before == after and self.padding_mode == "zeros":
            return pixels, before
        sides = [side for pair in zip(before[::-1], after[::-1], strict=True) for side in pair]
        mode = "constant" if self.padding_mode == "zeros" else self.padding_mode
        return functional.pad(pixels, sides, mode), [0] * len(before)

    def convolve(
        self, pixels: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None
    ) -> torch.Tensor:
        pixels, padding = self.padded(pixels)
        library = functional.conv3d if self.temporal else functional.conv2d
        return library(pixels, weight, bias, self.field(1), padding, self.field(2), self.groups)


@functools.lru_cache(256)
def native_convolution(geometry: Geometry, channels: int) -> "_core.Convolution":
    axes = [geometry.axes[at : at + 5] for at in range(0, len(geometry.axes), 5)]
    return _core.Convolution(channels, axes, geometry.groups, geometry.padding_mode)


@functools.lru_cache(256)
def native_layer(
    geometry: Geometry, channels: int, dtype: torch.dtype, channels_last: bool
) -> "_core.FirstLayer":
    return _core.FirstLayer(native_convolution(geometry, channels), DTYPES[dtype], channels_last)


def libraries(gpu: int) -> str:
    """What else the timings depend on."""
    setting = torch.get_num_threads() if gpu < 0 else torch._C._get_cudnn_benchmark()
    return f"{_TORCH} {setting}"


class _Shapes:
    """What calls of one shape share. Working it out takes longer than a small kernel."""

    def __init__(
        self,
        fields: tuple[int, ...],
        geometry: Geometry,
        weight: torch.Size,
        dtype: torch.dtype,
        channels_last: bool,
        device: torch.device,
    ) -> None:
        channels, kernel = weight[0], [3 // geometry.groups, *geometry.field(0)]
        if list(weight[1:]) != kernel:
            raise ValueError(
                f"the weight is {list(weight)}, and the stem's kernel {kernel}; fuse it again"
            )
        self.layer = native_layer(geometry, channels, dtype, channels_last)
        self.layer.check(fields)
        layout = geometry.memory_format(channels_last)
        self.output = geometry.output_shape(fields, channels)
        self.strides = torch.empty(self.output, device="meta", memory_format=layout).stride()
        patches = native_convolution(geometry, channels).takes_patches()
        self.is_a_product = (
            patches and 3 * math.prod(geometry.field(0)) >= _LEAST_TAPS_FOR_A_PRODUCT
        )
        self.plans: dict[str, str] = {}
        self.workspaces: dict[str, int] = {}


_shapes = functools.lru_cache(1024)(_Shapes)


class Call:
    """One batch through one convolution."""

    def __init__(
        self,
        planes: torch.Tensor,
        table: torch.Tensor,
        weight: torch.Tensor,
        bias: torch.Tensor | None,
        fields: Sequence[int],
        geometry: Geometry,
        dtype: torch.dtype,
        channels_last: bool,
    ) -> None:
        self.weight, self.bias, self.fields = weight, bias, fields
        self.geometry, self.dtype, self.channels_last = geometry, dtype, channels_last
        self.device, self.gpu = planes.device, planes.get_device()
        self.channels = weight.size(0)
        self.shapes = _shapes(
            tuple(fields), geometry, weight.shape, dtype, channels_last, self.device
        )
        if bias is not None and (bias.shape, bias.device) != ((self.channels,), self.device):
            raise ValueError(
                f"the bias is {list(bias.shape)} on {bias.device}, "
                f"for {self.channels} channels on {self.device}"
            )
        self.layer, self.is_a_product = self.shapes.layer, self.shapes.is_a_product
        stream = 0 if self.gpu < 0 else torch._C._cuda_getCurrentRawStream(self.gpu)
        threads = torch.get_num_threads() if self.gpu < 0 else 0
        self.input = _core.LayerInput(
            fields, planes.data_ptr(), table.data_ptr(), table.nbytes, self.gpu, stream, threads
        )

    def _empty(self, *shape: int) -> torch.Tensor:
        return torch.empty(shape, dtype=self.dtype, device=self.device)

    def pixels(self, channels_last: bool) -> torch.Tensor:
        """As the convolution takes them."""
        samples, _, *clip, height, width = self.geometry.input_shape(self.fields)
        frame = (height, width, 3) if channels_last else (3, height, width)
        pixels = self._empty(samples, *clip, *frame)
        self.input.sample_pixels(DTYPES[self.dtype], channels_last, pixels.data_ptr())
        return pixels.movedim(-1 if channels_last else -3, 1)

    def patches(self) -> torch.Tensor:
        """A row for each output, padded with zeros to a multiple of 16 bytes."""
        pitch = -(-self.weight.numel() // self.channels // 8) * 8
        patches = self._empty(math.prod(self.shapes.output) // self.channels, pitch)
        convolution = native_convolution(self.geometry, self.channels)
        self.input.sample_patches(convolution, DTYPES[self.dtype], pitch, patches.data_ptr())
        return patches

    def _cast_bias(self) -> torch.Tensor | None:
        return None if self.bias is None else self.bias.to(self.dtype)

    def _result(self) -> torch.Tensor:
        """Not a view, which autograd would not let later layers change in place."""
        shapes = self.shapes
        return torch.empty_strided(
            shapes.output, shapes.strides, dtype=self.dtype, device=self.device
        )

    def _composed(self) -> torch.Tensor:
        layout = self.geometry.memory_format(self.channels_last)
        weight = self.weight.to(self.dtype, memory_format=layout)
        pixels = self.pixels(self.channels_last)
        result = self.geometry.convolve(pixels, weight, self._cast_bias())
        return result.to(self.dtype).contiguous(memory_format=layout)

    def _product(self) -> torch.Tensor:
        patches = self.patches()
        matrix = self.weight.movedim(1, -1).to(self.dtype).reshape(self.channels, -1)
        if zeros := patches.shape[1] - matrix.shape[1]:
            matrix = functional.pad(matrix, (0, zeros))
        result, bias = self._result(), self._cast_bias()
        by_patch = result.movedim(1, -1)
        product = by_patch if self.channels_last else self._empty(*by_patch.shape)
        rows = product.view(-1, self.channels)
        if bias is None:
            torch.mm(patches, matrix.T, out=rows)
        else:
            torch.addmm(bias, patches, matrix.T, out=rows)
        by_patch.copy_(product)  # Nothing to do if they are the same.
        return result

    def _own(self, plan: str) -> torch.Tensor:
        shapes, result = self.shapes, self._result()
        if (room := shapes.workspaces.get(plan)) is None:
            room = shapes.workspaces[plan] = self.layer.workspace_bytes(plan, self.input)
        workspace = torch.empty(room, dtype=torch.uint8, device=self.device) if room else result
        weight, strides = self.weight, self.weight.stride()
        bias = None if self.bias is None else self.bias.to(weight.dtype).contiguous()
        self.layer.run(
            plan,
            self.input,
            weight.data_ptr(),
            strides if self.geometry.temporal else (*strides[:2], 0, *strides[2:]),
            0 if bias is None else bias.data_ptr(),
            DTYPES[weight.dtype],
            workspace.data_ptr(),
            result.data_ptr(),
        )
        return result

    def follow(self, plan: str) -> torch.Tensor:
        if plan == "composed":
            return self._composed()
        return self._product() if plan == "split" and self.is_a_product else self._own(plan)

    def _fits(self, plan: str) -> bool:
        try:
            self.follow(plan)
        except torch.OutOfMemoryError:
            return False
        return True

    def fastest(self) -> str:
        setting = libraries(self.gpu)
        if known := self.shapes.plans.get(setting):
            return known
        usable = [
            plan
            for plan in PLANS
            if plan == "composed"
            or (plan == "split" and self.is_a_product)
            or not self.layer.refusal(plan, self.input)
        ]
        if self.gpu >= 0 and torch.cuda.is_current_stream_capturing():  # Nothing can be timed.
            choice = self.layer.chosen(self.fields, self.gpu, setting)
            return str(choice[0]) if choice else "split" if "split" in usable else "composed"
        runs = {plan: functools.partial(self._fits, plan) for plan in usable}
        return self.shapes.plans.setdefault(
            setting, self.layer.choose(self.input, runs, setting)[0]
        )

    def weight_gradient(self, gradient: torch.Tensor) -> torch.Tensor:
        """Samples the pixels again, so that the forward pass keeps none."""
        weight, geometry = self.weight, self.geometry
        if self.is_a_product:
            product = gradient.movedim(1, -1).reshape(-1, self.channels).T @ self.patches()
            taps = product[:, : weight.numel() // self.channels]
            return taps.reshape(self.channels, *weight.shape[2:], 3).movedim(-1, 1)
        pixels, padding = geometry.padded(self.pixels(self.channels_last))
        if self.gpu < 0:  # The CPU's kernels for 16 bits are slow, and some give infinities.
            pixels, gradient = pixels.float(), gradient.float()
        library = grad.conv3d_weight if geometry.temporal else grad.conv2d_weight
        stride, dilation = geometry.field(1), geometry.field(2)
        result: torch.Tensor = library(  # type: ignore[no-untyped-call]
            pixels, weight.shape, gradient, stride, padding, dilation, geometry.groups
        )
        return result
