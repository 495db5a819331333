"""The video functions of qwen-vl-utils, with its arguments and results."""

import importlib
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from frameloom.budgets import FrameBudget, PixelBudget
from frameloom.compat.container import Clock, open_video
from frameloom.steps import Resize, Step

_MERGED_PATCHES = 2


def _original() -> Any:
    """Pictures and lists of them need no decoder, so they stay its work."""
    return importlib.import_module("qwen_vl_utils")


def __getattr__(name: str) -> Any:
    if name not in ("extract_vision_info", "fetch_image", "smart_resize"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_original(), name)


def _budget(element: Mapping[str, Any], frames: int) -> FrameBudget:
    """Its counts may be any numbers, and with `nframes` their bounds are not read."""
    start, end = element.get("video_start"), element.get("video_end")
    budget = FrameBudget(fps=element.get("fps"), start=start, end=end)
    if "nframes" in element:
        return replace(budget, frames=round(element["nframes"] / budget.multiple) * budget.multiple)
    least = math.ceil(min(element.get("min_frames", budget.min_frames), frames))
    most = math.floor(min(element.get("max_frames", budget.max_frames), frames))
    return replace(budget, min_frames=max(least, 1), max_frames=most)


def _steps(element: Mapping[str, Any], multiple: int) -> list[Step]:
    patch = multiple**2
    if "resized_height" in element and "resized_width" in element:
        asked = Resize((round(element["resized_height"]), round(element["resized_width"])))
        return [asked, PixelBudget(multiple, 4 * patch, 16384 * patch, total_pixels=1e18)]
    least, most = element.get("min_pixels", 128 * patch), element.get("max_pixels", math.inf)
    tokens = int(float(os.environ.get("MODEL_SEQ_LEN", 128000)))
    total = element.get("total_pixels", tokens * patch * 0.9)
    # It lets max_pixels lower its default limit, but not raise it.
    return [
        PixelBudget(
            multiple, least, most if most < max(768 * patch, int(least * 1.05)) else None, total
        )
    ]


def fetch_video(
    ele: Mapping[str, Any],
    image_patch_size: int = 14,
    return_video_sample_fps: bool = False,
    return_video_metadata: bool = False,
) -> Any:
    """A float32 tensor `[T, 3, H, W]` from 0 to 255, and on request its metadata and its rate."""
    if isinstance(ele["video"], list | tuple):
        wanted = return_video_sample_fps, return_video_metadata
        return _original().fetch_video(ele, image_patch_size, *wanted)
    video = open_video(ele["video"])
    # Not `info.fps`: even a rate's last bit can change the count.
    rate = Clock(video).rate
    indices = _budget(ele, len(video)).native().pick(len(video), rate, video.info.source)
    steps = _steps(ele, image_patch_size * _MERGED_PATCHES)
    data = video.read(indices, transform=steps, hdr="keep", array="torch").data.float()

    spanned = indices[-1] - indices[0] + 1
    metadata = {
        "fps": rate,
        "frames_indices": indices,
        "total_num_frames": spanned,
        "video_backend": "frameloom",
    }
    result = (data, metadata) if return_video_metadata else data
    return (result, len(indices) / spanned * rate) if return_video_sample_fps else result


def process_vision_info(
    conversations: Sequence[Any],
    return_video_kwargs: bool = False,
    return_video_metadata: bool = False,
    image_patch_size: int = 14,
) -> tuple[Any, ...]:
    """The images and the videos of one conversation or several; None where there are none."""
    images, videos, rates = [], [], []
    for messages in [conversations] if isinstance(conversations[0], Mapping) else conversations:
        contents = (one["content"] for one in messages if isinstance(one["content"], list))
        for element in (element for content in contents for element in content):
            if "image" in element or "image_url" in element:
                images.append(_original().fetch_image(element, image_patch_size))
            elif "video" in element:
                video, rate = fetch_video(element, image_patch_size, True, return_video_metadata)
                videos.append(video)
                rates.append(rate)
            elif element.get("type") in ("image", "image_url", "video"):
                raise ValueError(f"an element of type {element['type']!r} needs that key")
    keywords = {"do_sample_frames": False} | ({} if return_video_metadata else {"fps": rates})
    return images or None, videos or None, *([keywords] if return_video_kwargs else [])
