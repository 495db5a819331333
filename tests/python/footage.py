"""Making videos with the ffmpeg command, and the oracles that it provides."""

import json
import subprocess
from pathlib import Path

import numpy as np

SHARED = Path(__file__).resolve().parents[3] / "shared"


def x264(parameters="", gop=12, b_frames=3):
    fixed = f"keyint={gop}:min-keyint={gop}:scenecut=0:bframes={b_frames}:b-adapt=0"
    return f"-c:v libx264 -preset faster -x264-params {fixed}:{parameters}".rstrip(":")


def x265(parameters="", gop=12, b_frames=3):
    fixed = f"log-level=none:keyint={gop}:min-keyint={gop}:scenecut=0:bframes={b_frames}:b-adapt=0"
    return f"-c:v libx265 -preset superfast -x265-params {fixed}:{parameters}".rstrip(":")


VP8 = "-c:v libvpx -g 12 -cpu-used 8"
VP9 = "-c:v libvpx-vp9 -g 12 -cpu-used 8"
AV1 = "-c:v libaom-av1 -g 24 -cpu-used 8"


def ffmpeg(*arguments, level="error"):
    command = ["ffmpeg", "-v", level, "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def pattern(size=(160, 192), rate=25):
    # The source itself rounds odd sizes down.
    size = f"{size[1]}x{size[0]}"
    return ["-f", "lavfi", "-i", f"testsrc2=size={size}:rate={rate},scale={size}"]


def remux(source, target, before="", after=""):
    ffmpeg(*before.split(), "-i", source, "-c", "copy", *after.split(), target, level="fatal")
    return target


def ffprobe(path, entries):
    command = ["ffprobe", "-v", "quiet", "-select_streams", "v:0", "-of", "json"]
    return json.loads(subprocess.check_output([*command, "-show_entries", entries, str(path)]))


def packets(path):
    """(offset, size) of each packet of an MP4 file, in decode order."""
    return [(int(p["pos"]), int(p["size"])) for p in ffprobe(path, "packet=pos,size")["packets"]]


def _decode(path, before, after):
    output = ["-map", "0:v:0", "-fps_mode", "passthrough", "-f", "rawvideo", *after, "-"]
    return np.frombuffer(ffmpeg(*before, "-i", path, *output, level="fatal"), np.uint8)


def sequential_yuv(path, frames=None):
    """The bytes of a plain sequential decode."""
    limit = [] if frames is None else ["-frames:v", frames]
    return _decode(path, ["-noautorotate"], ["-autoscale", "0", *limit])


def ffmpeg_rgb(path, video, frames=None):
    """FFmpeg's default conversion, as [N, 3, H, W]."""
    limit = [] if frames is None else ["-frames:v", frames]
    pixels = _decode(path, [], ["-pix_fmt", "rgb24", *limit])
    return pixels.reshape(-1, video.height, video.width, 3).transpose(0, 3, 1, 2)


def host(array):
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


def yuv_bytes(video, indices=None, **options):
    return host(video.read(indices, format="yuv", **options).data).view(np.uint8)


def largest_gap(a, b):
    a, b = host(a), host(b)
    assert a.shape == b.shape
    return np.abs(a.astype(np.float32) - b).max()


def assert_every_order_is_exact(video, expected, device, random, singles=12):
    """Whole, shuffled, scattered and frame-after-frame reads all give the sequential decode."""
    expected = expected.reshape(-1, yuv_bytes(video, [0]).size)
    count = len(expected)
    start = random.randrange(count)
    requests = [
        list(range(count)),
        random.choices(range(count), k=8),
        *([i] for i in random.sample(range(count), min(count, singles))),
        *([i] for i in range(start, min(count, start + 30), random.choice([1, 1, 2, 5]))),
    ]
    for indices in requests:
        planes = video.read(indices, format="yuv", device=device, threads=random.choice([1, 3]))
        assert np.array_equal(host(planes.data).view(np.uint8), expected[indices]), indices
        # A retry would hide a fault of the quick path.
        reason = planes.stats.fallback or ""
        assert "gave up" not in reason or "top is cropped" in reason, (indices, reason)
