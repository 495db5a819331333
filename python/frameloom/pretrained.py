"""Models from Hugging Face, which need the extra `frameloom[models]`."""

import functools
import json
import os
from typing import Any

from frameloom.errors import IoError
from frameloom.models import Model
from frameloom.steps import CenterCrop, Normalize, Resize, Step

try:
    import torch
    import transformers
except ModuleNotFoundError as error:
    error.msg += ". Install frameloom[models], or embed with a callable of your own"
    raise

_BICUBIC = 3


def _steps(processor: Any) -> list[Step]:
    """What the model's own preprocessing does."""
    size = processor.size
    steps: list[Step] = [Resize(size.get("shortest_edge") or (size["height"], size["width"]))]
    if getattr(processor, "do_center_crop", False):
        steps.append(CenterCrop((processor.crop_size["height"], processor.crop_size["width"])))
    elif side := size.get("shortest_edge"):
        shrunk = getattr(processor, "crop_pct", None) or 1
        steps = [Resize(int(side / shrunk)), CenterCrop((side, side))]
    return [*steps, Normalize(processor.image_mean, processor.image_std)]


def _pooled(output: Any) -> Any:
    return getattr(output, "pooler_output", output).flatten(1)


@functools.lru_cache(maxsize=2)
def load(name: str, revision: str | None, device: str) -> Model:
    """A joint model of pictures and text, such as CLIP or SigLIP, or one of either."""
    name = os.path.abspath(name) if os.path.isdir(name) else name
    dtype = torch.float16 if device.startswith("cuda") else torch.float32
    try:
        network = transformers.AutoModel.from_pretrained(name, revision=revision, dtype=dtype)
        joint = hasattr(network, "get_image_features") and hasattr(network, "get_text_features")
        sees = joint or network.main_input_name == "pixel_values"
        reads = joint or not sees
        parts: Any = transformers
        processor = sees and parts.AutoImageProcessor.from_pretrained(name, revision=revision)
        tokenizer: Any = reads and parts.AutoTokenizer.from_pretrained(name, revision=revision)
    except OSError as error:
        raise IoError(f"{name}: cannot load the model: {str(error).splitlines()[0]}") from None
    network = network.to(device).eval()

    @torch.inference_mode()
    def images(pixels: Any) -> Any:
        if joint:
            return _pooled(network.get_image_features(pixel_values=pixels))
        output = network(pixel_values=pixels)
        # A transformer's pooler may be missing from its weights, and then is random.
        tokens = output.last_hidden_state
        return tokens[:, 0] if tokens.ndim == 3 else _pooled(output)

    @torch.inference_mode()
    def texts(some: list[str]) -> Any:
        longest = getattr(network.config, "text_config", network.config).max_position_embeddings
        # SigLIP reads its last position, so it needs the padding that it was trained with.
        tokens = tokenizer(
            some,
            padding="max_length" if joint else True,
            truncation=True,
            max_length=min(longest, tokenizer.model_max_length),
            return_tensors="pt",
        ).to(device)
        if joint:
            return _pooled(network.get_text_features(**tokens))
        weights = tokens["attention_mask"][..., None]
        return (network(**tokens).last_hidden_state.float() * weights).sum(1) / weights.sum(1)

    bicubic = sees and processor.resample == _BICUBIC
    commit = getattr(network.config, "_commit_hash", None)
    return Model(
        name,
        images if sees else None,
        texts if reads else None,
        _steps(processor) if sees else (),
        {"interpolation": "bicubic" if bicubic else "bilinear"},
        device,
        dtype,
        "torch",
        json.dumps({"hugging_face": name, "revision": commit}),
    )
