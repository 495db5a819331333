"""Hands the engine's tensors to NumPy, torch and DLPack. torch is imported only when asked for."""

import copy
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

import frameloom._core as _core
from frameloom.arguments import text, whole
from frameloom.errors import DeviceError

_LEGACY_DEFAULT_STREAM = 1


class DLPackTensor:
    """A result for any library that takes DLPack, such as `jax.numpy.from_dlpack`."""

    def __init__(self, tensor: "_core.Tensor") -> None:
        self._tensor = tensor
        self._exported = tensor.dlpack()
        self.shape: tuple[int, ...] = tuple(tensor.shape)
        self.dtype: str = tensor.dtype
        self.device: str = tensor.device

    def __dlpack__(self, *, stream: int | None = None, **options: Any) -> Any:
        # The content is complete, so the consumer need not wait. Its stream matters because the
        # capsule's deleter can run while its kernels are still queued.
        if stream != -1:
            self._tensor.used_on(stream or _LEGACY_DEFAULT_STREAM)
        return self._exported.__dlpack__(**options)

    def plane(
        self, offset: int, shape: tuple[int, ...], strides: list[int], sample_bytes: int
    ) -> "DLPackTensor":
        """A view of these bytes, which keeps them alive. `strides` are in samples."""
        view = copy.copy(self)
        view._exported = self._tensor.dlpack_plane(offset, shape, strides, sample_bytes == 2)
        view.shape, view.dtype = shape, f"uint{8 * sample_bytes}"
        return view

    def __dlpack_device__(self) -> tuple[int, int]:
        device: tuple[int, int] = self._exported.__dlpack_device__()
        return device

    def __repr__(self) -> str:
        return f"DLPackTensor(shape={self.shape}, dtype={self.dtype}, device={self.device})"


def dtype_name(dtype: Any) -> str | None:
    if dtype is None or isinstance(dtype, str):
        return dtype
    name = str(dtype)
    return name.removeprefix("torch.") if name.startswith("torch.") else np.dtype(dtype).name


def _import_torch() -> Any:
    try:
        return importlib.import_module("torch")
    except ModuleNotFoundError as error:
        error.msg += ". Install it, or ask for NumPy or DLPack results"
        raise


class _TorchAllocator:
    """Takes GPU and pinned memory from torch, whose caches know the streams that use it."""

    def __init__(self, torch: Any, device: str) -> None:
        if not torch.cuda.is_available():
            raise DeviceError(f"{device} is not available: this build of torch cannot use CUDA")
        self._torch = torch
        self._device = None if device == "pinned" else torch.device(device).index

    def __call__(self, shape: list[int], dtype: str) -> tuple[Any, int, int]:
        torch, device = self._torch, self._device
        if device is None:
            tensor = torch.empty(shape, dtype=getattr(torch, dtype), device="cpu", pin_memory=True)
            return tensor, tensor.data_ptr(), 0
        tensor = torch.empty(shape, dtype=getattr(torch, dtype), device=device)
        return tensor, tensor.data_ptr(), torch.cuda.current_stream(device).cuda_stream


class Delivery:
    """Where results go, and as which kind of array."""

    def __init__(
        self,
        array: str | None,
        device: Any,
        dtype: Any,
        layout: str,
        decoder: str,
        threads: int | None,
    ) -> None:
        asked = f"cuda:{device}" if isinstance(device, int) else str(device)
        dtype = dtype_name(dtype)
        fits_numpy = not asked.startswith("cuda") and dtype != "bfloat16"
        self.array = array or ("numpy" if fits_numpy else "torch")
        if self.array not in ("numpy", "torch", "dlpack"):
            raise ValueError(f"array must be 'numpy', 'torch' or 'dlpack', not {array!r}")
        if self.array == "numpy" and not fits_numpy:
            raise ValueError("NumPy has neither GPU arrays nor bfloat16; use torch or DLPack")

        device = _core.resolve_device(asked)
        self._torch = _import_torch() if self.array == "torch" else None
        self._allocator = None
        if self._torch and device != "cpu":
            if asked == "cuda" and self._torch.cuda.is_initialized():
                device = f"cuda:{self._torch.cuda.current_device()}"
            self._allocator = _TorchAllocator(self._torch, device)
        self.device: str = device
        self.output = _core.Output(
            device,
            dtype,
            text(layout, "layout"),
            text(decoder, "decoder"),
            0 if threads is None else whole(threads, "threads"),
            self._allocator,
        )

    def wrap(self, tensor: "_core.Tensor") -> Any:
        if self._torch is None:
            return tensor.numpy() if self.array == "numpy" else DLPackTensor(tensor)
        if self._allocator is None:
            return self._torch.from_dlpack(tensor.dlpack())
        owner, rows = tensor.owner(), tensor.shape[0]
        if owner.is_cuda:
            # A prefetched tensor may have been allocated under another stream than the one that
            # will read it, and torch would reuse its memory without waiting for this one.
            owner.record_stream(self._torch.cuda.current_stream(owner.get_device()))
        return owner if rows == len(owner) else owner[:rows]

    def placer(self, data: Any) -> Callable[[Any], Any]:
        """What makes a NumPy array one like `data`, if that is a torch tensor."""
        if (torch := self._torch) is None:
            return lambda values: values
        device = data.device
        return lambda values: torch.from_numpy(values).to(device, non_blocking=True)
