"""The steps of a transform, and the keywords that stand for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import frameloom._core as _core
from frameloom.arguments import is_scalar, real, seed_bits, text, whole


def _height_and_width(size: Any) -> tuple[int, int]:
    if is_scalar(size) or len(size) != 2:
        raise ValueError(f"a size is (height, width), not {size!r}")
    return whole(size[0], "a height"), whole(size[1], "a width")


def _exact_size(size: Any) -> tuple[int, int]:
    return _height_and_width((size, size) if is_scalar(size) else size)


def _per_channel(values: Any, name: str) -> list[float]:
    channels = [values] * 3 if is_scalar(values) else values
    if len(channels) != 3:
        raise ValueError(f"{name} needs one value, or one for each of R, G and B")
    return [real(value, name) for value in channels]


class Step:
    """One step of a transform. Steps apply in order, and fold into a single sampling pass."""

    def add_to(self, transform: "_core.Transform") -> None:
        raise NotImplementedError


@dataclass(frozen=True, init=False)
class Crop(Step):
    """Keeps the box `x1, y1, x2, y2`, given as four numbers or one sequence."""

    box: tuple[float, ...]

    def __init__(self, *box: Any) -> None:
        corners = box[0] if len(box) == 1 else box
        if is_scalar(corners) or len(corners) != 4:
            raise ValueError(
                f"a crop is (x1, y1, x2, y2), 'center' or 'random_resized', not {corners!r}"
            )
        object.__setattr__(self, "box", tuple(real(value, "a corner") for value in corners))

    def add_to(self, transform: "_core.Transform") -> None:
        transform.crop(*self.box)


@dataclass(frozen=True)
class CenterCrop(Step):
    """Keeps `(height, width)` pixels in the middle, or a square of one length."""

    size: int | Sequence[int]

    def add_to(self, transform: "_core.Transform") -> None:
        transform.center_crop(*_exact_size(self.size))


@dataclass(frozen=True)
class AspectCrop(Step):
    """Keeps the largest centred box whose width over height is `ratio`."""

    ratio: float = 1.0

    def add_to(self, transform: "_core.Transform") -> None:
        transform.aspect_crop(real(self.ratio, "ratio"))


@dataclass(frozen=True)
class RandomResizedCrop(Step):
    """Keeps a random box and resizes it to `size`, drawing as torchvision does.

    `scale` bounds the box's share of the area, and `ratio` its width over its height.
    """

    size: int | Sequence[int]
    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)

    def add_to(self, transform: "_core.Transform") -> None:
        transform.random_resized_crop(*_exact_size(self.size), self.scale, self.ratio)


@dataclass(frozen=True)
class Resize(Step):
    """Resizes to `(height, width)`, or the short side to one length, with antialiasing."""

    size: int | Sequence[int]
    interpolation: str | None = None

    def add_to(self, transform: "_core.Transform") -> None:
        if is_scalar(self.size):
            transform.resize_short_side(whole(self.size, "resize"))
        else:
            transform.resize(*_height_and_width(self.size))
        if self.interpolation is not None:
            transform.set_interpolation(text(self.interpolation, "interpolation"))


@dataclass(frozen=True, init=False)
class Flip(Step):
    """Mirrors left to right (`x`) or top to bottom (`y`) with a probability, once per sample.

    `Flip()` always mirrors left to right.
    """

    x: float
    y: float

    def __init__(self, x: float | None = None, y: float | None = None) -> None:
        object.__setattr__(self, "x", float(y is None if x is None else x))
        object.__setattr__(self, "y", float(y or 0))

    def add_to(self, transform: "_core.Transform") -> None:
        transform.flip(self.x, self.y)


@dataclass(frozen=True)
class Normalize(Step):
    """`(value - mean) / std` on values from 0 to 1. `mean` may instead be "imagenet" or "clip"."""

    mean: str | float | Sequence[float]
    std: float | Sequence[float] = 1.0

    def add_to(self, transform: "_core.Transform") -> None:
        if isinstance(self.mean, str):
            transform.normalize_as(self.mean)
        else:
            transform.normalize(_per_channel(self.mean, "mean"), _per_channel(self.std, "std"))


class TransformOptions(TypedDict, total=False):
    """The keywords of `Query.transform` and `Video.read`."""

    crop: Sequence[float] | str | None
    resize: int | Sequence[int] | None
    normalize: str | Sequence[Any] | None
    augment: Mapping[str, Any] | None
    interpolation: str | None
    matrix: str | None
    range: str | None
    hdr: str | None


def _shorthand_steps(options: TransformOptions) -> list[Step]:
    crop, resize, normalize = options.get("crop"), options.get("resize"), options.get("normalize")
    steps: list[Step] = []
    if isinstance(crop, str) and crop == "random_resized":
        if resize is None:
            raise ValueError("crop='random_resized' needs resize=")
        steps.append(RandomResizedCrop(resize))
        resize = None
    elif isinstance(crop, str) and crop == "center":
        exact = resize is not None and not is_scalar(resize)
        height, width = _height_and_width(resize) if exact else (1, 1)
        steps.append(AspectCrop(width / max(height, 1)))
    elif crop is not None:
        steps.append(Crop(crop))
    if resize is not None:
        steps.append(Resize(resize))
    if isinstance(normalize, str):
        steps.append(Normalize(normalize))
    elif normalize is not None:
        if is_scalar(normalize) or isinstance(normalize, Mapping) or len(normalize) != 2:
            raise ValueError(f"normalize is 'imagenet', 'clip' or (mean, std), not {normalize!r}")
        steps.append(Normalize(*normalize))
    return steps


def _add_augmentation(transform: "_core.Transform", augment: Mapping[str, Any]) -> None:
    if unknown := set(augment) - {"flip_x", "flip_y", "seed"}:
        raise ValueError(f"augment takes flip_x, flip_y and seed, not {sorted(unknown)}")
    Flip(augment.get("flip_x", 0), augment.get("flip_y", 0)).add_to(transform)
    if "seed" in augment:
        transform.seed = seed_bits(augment["seed"])


def build_transform(steps: Sequence[Step] | Step, options: TransformOptions) -> "_core.Transform":
    """The steps, then the shorthand keywords in the order crop, resize, flip."""
    if unknown := options.keys() - TransformOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    transform = _core.Transform()
    all_steps = [*([steps] if isinstance(steps, Step) else steps), *_shorthand_steps(options)]
    for step in all_steps:
        if not isinstance(step, Step):
            raise TypeError(f"a transform step is one such as frameloom.Resize, not {step!r}")
        step.add_to(transform)
    if sum(isinstance(step, Normalize) for step in all_steps) > 1:
        raise ValueError("a transform can normalize only once")
    if augment := options.get("augment"):
        _add_augmentation(transform, augment)
    if (interpolation := options.get("interpolation")) is not None:
        transform.set_interpolation(text(interpolation, "interpolation"))
    if (matrix := options.get("matrix")) is not None:
        transform.set_matrix(text(matrix, "matrix"))
    if (value_range := options.get("range")) is not None:
        transform.set_range(text(value_range, "range"))
    if (hdr := options.get("hdr")) not in (None, "tonemap", "keep"):
        raise ValueError(f"hdr must be 'tonemap' or 'keep', not {hdr!r}")
    transform.keep_hdr = hdr == "keep"
    return transform
