"""Encoded outputs, the command, and the timeline of live channels."""

import itertools
import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import frameloom as fl
from footage import ffmpeg, ffprobe, x264
from streams import CALM, PATIENCE, Sender, in_chunks, play_until

SMOOTH = "-vf gblur=sigma=3"
COMMAND = [sys.executable, "-m", "frameloom", "live"]


def decoded(path):
    """FFmpeg's pictures and times. It fails on any error in the file."""
    (stream,) = ffprobe(path, "stream=width,height,color_space")["streams"]
    assert stream["color_space"] == "bt709"
    scale = ["-sws_flags", "accurate_rnd+full_chroma_int", "-pix_fmt", "rgb24"]
    data = ffmpeg("-xerror", "-i", path, "-fps_mode", "passthrough", *scale, "-f", "rawvideo", "-")
    pictures = np.frombuffer(data, np.uint8).reshape(-1, stream["height"], stream["width"], 3)
    times = np.array([float(p["pts_time"]) for p in ffprobe(path, "packet=pts_time")["packets"]])
    return pictures, times - times[0]


def assert_shows(path, expected, fps):
    pictures, times = decoded(path)
    error = (
        pictures[:, : expected.shape[1], : expected.shape[2]]
        - expected[np.rint(times * fps).astype(int)]
    )
    assert np.abs(error).mean(axis=(1, 2, 3)).max() < 4
    assert np.abs(error.mean(axis=(0, 1, 2))).max() < 0.7
    return len(pictures)


def source_pictures(path, **transform):
    return fl.Video(path).read(layout="channels_last", **transform).data.astype(float)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("mp4", {}),
        ("MKV", {"layout": "channels_last", "bitrate": 2_000_000}),
        ("ts", {"normalize": "imagenet", "dtype": "float16", "layout": "channels_last"}),
        ("mov", {"dtype": "float32"}),
    ],
)
def test_outputs_show_their_channels(encode, tmp_path, device, suffix, options):
    paths = [encode(SMOOTH, frames=30), encode(SMOOTH + ",negate", frames=20)]
    output = tmp_path / "new" / f"out.{suffix}"
    with fl.live(paths, device=device, resize=(143, 171), output=output, **options, **CALM) as live:
        list(live)
    for i, stats in enumerate(live.stats.outputs):
        assert stats.to == str(tmp_path / "new" / f"out-{i}.{suffix}")
        assert (
            assert_shows(stats.to, source_pictures(paths[i], resize=(143, 171)), 25) == stats.frames
        )
        assert stats.frames + stats.dropped == live.stats.channels[i].frames
        assert len(fl.Video(stats.to)) == stats.frames
    copied = sum(one.frames for one in live.stats.outputs) * 144 * 172 * 1.5
    assert live.stats.bytes_to_host == (copied if device == "cuda" else 0)


def test_an_output_has_the_step_and_needs_no_reader(encode, tmp_path, device):
    path, output = encode(SMOOTH, frames=20), tmp_path / "out.mp4"
    with fl.live(path, device=device, output=output, step=lambda x: 255 - x, **CALM) as channels:
        deadline = time.monotonic() + PATIENCE
        while channels.stats.frames + channels.stats.dropped < 20:
            assert time.monotonic() < deadline
            time.sleep(0.05)
    assert assert_shows(output, 255 - source_pictures(path), 25) > 5


def test_a_mosaic_is_one_output_and_a_removed_channel_is_complete(encode, tmp_path, device):
    options = {"device": device, "loop": True, "output": tmp_path}
    with fl.live([encode()] * 2, mosaic=(1, 2), **options) as channels:
        play_until(channels, lambda batch: channels.stats.outputs[0].frames > 3)
    assert decoded(tmp_path / "mosaic.mp4")[0].shape[1:] == (160, 384, 3)
    with fl.live([encode()] * 2, **options) as channels:
        play_until(channels, lambda batch: channels.stats.outputs[1].frames > 3)
        channels.remove(1)
        assert len(decoded(tmp_path / "channel-1.mp4")[0]) > 3
        assert [one.channel for one in channels.stats.outputs] == [0]


def test_nothing_is_overwritten_unasked(encode, tmp_path):
    (source := tmp_path / "source.mp4").write_bytes(data := encode(frames=3).read_bytes())
    (old := tmp_path / "old.mp4").write_bytes(data)
    with pytest.raises(fl.IoError, match=r"old\.mp4: it exists"):
        fl.live(source, output=old)
    with pytest.raises(fl.IoError, match="it is a source"):
        fl.live(source, output=source, overwrite=True)
    with pytest.raises(ValueError, match="extension must be"):
        fl.live(source, output=tmp_path / "out.gif")
    with pytest.raises(ValueError, match=r"needs \{channel\}"):
        fl.live([source] * 2, output="udp://127.0.0.1:9")
    assert old.read_bytes() == source.read_bytes() == data
    for output in (tmp_path / "takes", tmp_path / "takes", old):
        with fl.live(source, output=output, overwrite=output == old, resize=(32, 32)) as channels:
            list(channels)
    names = sorted(path.name for path in (tmp_path / "takes").iterdir())
    assert (names, fl.Video(old).width) == (["channel-0-take-2.mp4", "channel-0.mp4"], 32)


def test_a_full_disk_is_an_error_that_spares_the_other_outputs(encode, tmp_path):
    (tmp_path / "out-0.mp4").symlink_to("/dev/full")
    with fl.live([encode()] * 2, loop=True, output=tmp_path / "out.mp4") as channels:
        with pytest.raises(fl.IoError, match=r"out-0\.mp4: .*No space"):
            play_until(channels, lambda batch: False)
        play_until(channels, lambda batch: channels.stats.outputs[1].frames > 40)
    assert len(decoded(tmp_path / "out-1.mp4")[0]) > 40


def test_an_output_over_the_budget_refuses_only_its_channel(encode, tmp_path):
    with fl.live(encode(), loop=True, output=tmp_path, memory=3_300_000) as channels:
        with pytest.raises(fl.Error, match=r"channel-1\.mp4: .*memory budget"):
            channels.add(encode())
        play_until(channels, lambda batch: channels.stats.outputs[0].frames > 3)
        assert (len(channels.stats.channels), len(channels.stats.outputs)) == (1, 1)


@pytest.mark.parametrize("action", ["channels.close()", "channels.remove(0)", "gc.collect()"])
def test_the_step_may_end_its_own_channels(encode, tmp_path, action):
    program = f"""if True:
        import gc, sys, threading, time, frameloom as fl
        gc.disable()
        go, inside, done = threading.Event(), threading.Event(), threading.Event()
        def step(pixels):
            if go.is_set() and not done.is_set():
                inside.set()
                time.sleep(0.3)
                {action}
                done.set()
        channels = fl.live(sys.argv[1], loop=True, output=sys.argv[2], step=step)
        channels.cycle = channels
        next(channels), go.set(), inside.wait()
        if {"gc" in action}:
            del channels
        else:
            channels.close()
        done.wait(), time.sleep(1)"""
    command = [sys.executable, "-c", program, encode(), tmp_path / "out.mp4"]
    subprocess.run(command, check=True, timeout=PATIENCE)
    assert len(decoded(tmp_path / "out.mp4")[0]) > 0


def test_the_command_reports_records_and_traces(encode, tmp_path, device):
    arguments = [encode(x264()), encode(), "--seconds", 1, "--loop", "--resize", "72x128", "--json"]
    arguments += ["--output", tmp_path / "out", "--trace", tmp_path / "trace.json"]
    arguments += ["--device", device, "--effect", '{"op": "levels", "out_white": 0}']
    report = json.loads(subprocess.check_output([*COMMAND, *map(str, arguments)]))
    for i, channel in enumerate(report["channels"]):
        assert 0 < channel["frames"] <= channel["frames"] + channel["dropped"] <= 26
        latency = channel["latency_ms"]
        assert 0 < latency["p50"] <= latency["p99"] <= latency["max"]
        pictures, _ = decoded(tmp_path / "out" / f"channel-{i}.mp4")
        assert (pictures.shape, pictures.max()) == ((report["outputs"][i]["frames"], 72, 128, 3), 0)
        (traced,) = [c for c in report["trace"]["channels"] if c["source"].startswith(f"{i}: ")]
        assert (traced["frames"], traced["dropped"]) == (channel["frames"], channel["dropped"])
        assert traced["latency_ms"]["p50"] == pytest.approx(latency["p50"], rel=0.03, abs=1)

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    frames = [event["args"] for event in events if event["ph"] == "b"]
    assert len(frames) == sum(event["ph"] == "e" for event in events) == report["frames"]
    spans = [event for event in events if event["ph"] == "X"]
    assert {span["name"] for span in spans} >= {
        "read",
        "decode",
        "kernel",
        "copy",
        "encode",
    }
    for name in ("decode", "kernel"):
        have = {
            (s["args"].get("source"), s["args"].get("packet")) for s in spans if s["name"] == name
        }
        assert {(frame["source"], frame["packet"]) for frame in frames} <= have
    counters = {event["name"] for event in events if event["ph"] == "C"}
    assert counters >= {"queued_frames", "queued_for_encoder", "host_memory"}


def test_the_command_names_a_bad_source_or_effect(encode):
    for arguments, status, message in [
        (["absent.mp4"], 1, "absent.mp4"),
        ([encode(frames=2), "--trace", encode(frames=2)], 2, "names a source"),
        ([encode(), "--effect", '{"op": "blur", "radius": 2}'], 2, "no 'radius'"),
    ]:
        done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True)
        assert (done.returncode, message in done.stderr, done.stdout) == (status, True, "")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, "python"])
def test_stopping_leaves_a_playable_file(encode, tmp_path, how):
    output = tmp_path / "out.mp4"
    command = [*COMMAND, encode(), "--loop", "--output", output, "--json"]
    if how == "python":
        program = (
            "import sys, frameloom as fl; all(fl.live(sys.argv[1], loop=1, output=sys.argv[2]))"
        )
        command, how = [sys.executable, "-c", program, encode(), output], signal.SIGINT
    # A shell starts background jobs with SIGINT ignored.
    hear = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **hear) as run:
        deadline = time.monotonic() + PATIENCE
        while not output.exists() or b"mdat" not in output.read_bytes():
            assert time.monotonic() < deadline
            time.sleep(0.1)
        time.sleep(0.3)
        run.send_signal(how)
        said, _ = run.communicate(timeout=PATIENCE)
    count = len(decoded(output)[0])
    assert count == len(fl.Video(output)) > 5
    if "--json" in command and how != signal.SIGKILL:
        assert (run.returncode, json.loads(said)["outputs"][0]["frames"]) == (0, count)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "injected",
    [
        "consumer",
        "step",
        pytest.param("decode", marks=pytest.mark.unsanitized),
        "kernel",
        "encode",
        "read",
    ],
)
def test_the_timeline_names_the_bottleneck_that_was_injected(encode, tmp_path, injected):
    source, options = encode(x264(b_frames=0), rate=50), {"seconds": 1.5, "loop": True}
    if injected == "step":
        options["step"] = lambda pixels: time.sleep(0.4)
    elif injected == "decode":
        heavy = x264(b_frames=0) + " -qp 1 -vf noise=alls=60:allf=t"
        source = encode(heavy, rate=1000, frames=24, size=(360, 640))
        options["resize"] = (8, 8)
    elif injected == "kernel":
        options |= {"resize": (1500, 2000), "effects": [fl.Blur(5)] * 12, "memory": 2**31}
        del options["seconds"]  # One frame could take all of them, and so none would be dropped.
    elif injected == "encode":  # A server that never answers.
        options |= {"timeout": 2.5, "seconds": 2.5, **CALM}
    elif injected == "read":
        options |= {"seconds": 3, **CALM}
    chunks = in_chunks(encode(x264(b_frames=0), "ts", frames=4).read_bytes(), 2)
    with (
        Sender(chunks if injected == "read" else [], 0.2, hang=True) as sender,
        fl.trace() as trace,
    ):
        if injected == "encode":
            options["output"] = sender.url.replace("tcp", "rtsp") + "/out"
        with fl.live(sender.url if injected == "read" else source, **options) as channels:
            for _ in channels if "seconds" in options else itertools.islice(channels, 6):
                time.sleep(0.4 if injected == "consumer" else 0)
    assert trace.summary.bottleneck == injected, str(trace)
