"""Resolve's keywords in .cube files. The rest of the format is tested with the live effects."""

import itertools

import numpy as np
import pytest

import frameloom as fl
from labelled import written


def first_picture(source, **options):
    with fl.live(source, dtype="float32", **options) as channels:
        return next(iter(channels)).data


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ("LUT_IN_VIDEO_RANGE", lambda x: (64 + 876 * x) / 1023),
        ("LUT_OUT_VIDEO_RANGE", lambda x: np.clip((1023 * x - 64) / 876, 0, 1)),
        ("LUT_IN_VIDEO_RANGE\nLUT_OUT_VIDEO_RANGE", lambda x: x),
    ],
)
def test_an_identity_in_video_range(encode, tmp_path, keywords, expected):
    corners = "".join(f"{r} {g} {b}\n" for b, g, r in itertools.product((0, 1), repeat=3))
    cube = written(tmp_path / "a.cube", f"LUT_3D_SIZE 2\n{keywords}\n{corners}")
    still = encode(frames=1)
    np.testing.assert_allclose(
        first_picture(still, effects=fl.Lut(cube)), expected(first_picture(still)), atol=1e-4
    )
