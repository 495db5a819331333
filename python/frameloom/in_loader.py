"""A stem that the loader applies, straight after the decoder."""

from typing import Any

from frameloom.arrays import Delivery
from frameloom.errors import DeviceError


def _check_kind(stem: Any) -> None:
    if not hasattr(stem, "fixed"):
        raise TypeError(f"stem= takes what frameloom.torch.fuse returns, not {type(stem).__name__}")


def defaults_of(stem: Any, dtype: Any, layout: str | None) -> tuple[Any, str]:
    _check_kind(stem)
    own_layout = "channels_last" if stem.channels_last else "channels_first"
    return stem.result_dtype() if dtype is None else dtype, layout or own_layout


class InLoader:
    def __init__(self, stem: Any, delivery: Delivery, layout: str | None) -> None:
        _check_kind(stem)
        if delivery.array != "torch":
            raise ValueError("stem= is for to_tensor")
        if (own := str(stem.weight.device)) != delivery.device.replace("pinned", "cpu"):
            raise DeviceError(f"the loader is on {delivery.device} and the stem on {own}")
        self.native, self._check = stem.fixed()
        self._channel_axis = 1 - stem.weight.ndim if layout == "channels_last" else None

    def begin_pass(self) -> None:
        self._check(True)

    def finish(self, activations: Any) -> Any:
        """In the order of dimensions that the stem itself gives."""
        self._check(False)
        axis = self._channel_axis
        return activations if axis is None else activations.movedim(-1, axis)
