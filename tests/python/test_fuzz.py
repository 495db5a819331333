"""A short seeded run of tests/fuzz, which is built with AddressSanitizer and UBSan."""

import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from PIL import Image

from footage import AV1, VP8, VP9, x264, x265
from pictures import photo

FUZZER = Path(__file__).resolve().parents[2] / "build" / "tests" / "fuzz" / "fuzz_readers"
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "500"))


def test_readers_survive_damage(encode, tmp_path):
    if not FUZZER.exists():
        pytest.skip("the fuzzer is not built; `make test` builds it")
    kinds = [
        (x264("interlaced=1:nal-hrd=vbr:vbv-maxrate=900:vbv-bufsize=900:cqm=jvt"), "mp4"),
        (x264("open-gop=1"), "mov"),
    ]
    kinds += [
        (x265(), "mp4"),
        (AV1, "mp4"),
        (VP9, "mp4"),
        (VP8, "webm"),
        (x264(), "mkv"),
        (x264(), "ts"),
    ]
    files = [encode(options, suffix, frames=14, size=(64, 64)) for options, suffix in kinds]
    exif = Image.Exif()
    exif[274] = 6
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        for suffix in ("jpg", "png", "webp"):
            photo(size=(24, 24)).save(tmp_path / f"a.{suffix}", exif=exif)
            tar.add(tmp_path / f"a.{suffix}", f"é.{suffix}")
    files += sorted(tmp_path.iterdir())

    # Any one allocation past the stated limits ends the run.
    options = {"ASAN_OPTIONS": "max_allocation_size_mb=1100:detect_leaks=1"}
    command = [FUZZER, os.environ.get("FUZZ_SEED", "0"), str(ROUNDS), *files]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=60 + ROUNDS / 5, env=os.environ | options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    outcomes = [line.split()[:2] for line in done.stdout.splitlines()]
    assert len(outcomes) == len(files)
    assert all(int(opened) > 0 and int(refused) > 0 for opened, refused in outcomes), done.stdout
