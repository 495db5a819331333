"""Making images with Pillow, which is also their oracle."""

import io

import numpy as np
from PIL import Image, ImageOps


def photo(seed=0, size=(157, 211)):
    """Smooth colours with some sharp edges."""
    draw = np.random.default_rng(seed)
    coarse = Image.fromarray(draw.integers(0, 256, (7, 9, 3), np.uint8))
    pixels = np.array(coarse.resize(size[::-1], Image.Resampling.BICUBIC))
    for y, x in draw.integers(0, min(size), (6, 2)):
        pixels[y : y + size[0] // 8, x : x + size[1] // 6] = draw.integers(40, 216, 3)
    return Image.fromarray(pixels)


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def pillow_rgb(data):
    """[1, 3, H, W], upright."""
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")
    return np.array(image).transpose(2, 0, 1)[None]
