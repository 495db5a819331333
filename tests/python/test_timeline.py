"""The timeline: what it records, and the bottleneck that it names."""

import io
import json
import time
from collections import Counter

import pytest

import frameloom as fl
from footage import packets, x264


def traced(loader, consume=lambda batch: None):
    with fl.trace() as trace:
        for batch in loader:
            consume(batch)
    return trace.summary


def test_every_packet_and_frame_has_its_spans(encode, tmp_path, device):
    (path := tmp_path / 'a "b" <c>.mp4').write_bytes(encode(x264()).read_bytes())
    loader = fl.scan(path).transform(resize=(32, 32)).to_tensor(10, device=device)
    with fl.trace(tmp_path / "trace.json") as trace:
        list(loader)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]

    def of_packets(name):
        return [s["args"] for s in spans if s["name"] == name and "packet" in s["args"]]

    assert Counter(args["packet"] for args in of_packets("kernel")) == Counter(range(50))
    assert len(of_packets("decode")) == loader.stats.frames_decoded
    sizes = {args["packet"]: args["bytes"] for args in of_packets("decode")}
    assert sizes == {at: size for at, (_, size) in enumerate(packets(path))}
    assert {args["source"] for args in of_packets("decode")} == {str(path)}
    for one in spans:  # Perfetto needs the spans of a thread to nest.
        end = one["ts"] + one["dur"]
        inner = [s for s in spans if s["tid"] == one["tid"] and one["ts"] < s["ts"] < end - 0.01]
        assert all(s["ts"] + s["dur"] <= end + 0.01 for s in inner)
    counters = {event["name"] for event in events if event["ph"] == "C"}
    assert counters >= {"queued_tasks", "batches_in_flight", "host_memory"}

    summary = trace.summary
    assert (summary.frames, summary.batches) == (50, 5)
    assert summary.stages.read.bytes >= loader.stats.bytes_read
    assert summary.latency_ms.p50 <= summary.latency_ms.max <= 1000 * summary.seconds
    assert summary.launches_per_frame == (device == "cuda")
    assert bool(summary.memory.gpu) == (device == "cuda")
    assert f"bottleneck  {summary.bottleneck}" in str(trace)


def test_uploads_count_as_copies(encode, device):
    loader = fl.scan(encode(x264())).to_tensor(10, device=device, decoder="software")
    copied = traced(loader).copied_bytes_per_frame
    assert copied == pytest.approx(160 * 192 * 1.5 if device == "cuda" else 0, abs=1000)


class SlowFile(io.BytesIO):
    def read(self, size=-1):
        time.sleep(0.1)
        return super().read(size)


@pytest.mark.parametrize("injected", ["read", "decode", "kernel", "consumer", "network"])
def test_it_names_the_bottleneck_that_was_injected(encode, server, injected):
    """Each takes tens of times as long as all the rest."""
    source = encode(x264())
    if injected == "decode":
        source = encode(x264(gop=100, b_frames=0) + " -qp 4", frames=100, size=(360, 640))
    elif injected == "read":
        source = SlowFile(source.read_bytes())
    elif injected == "network":
        # A remote source keeps its ends in memory, so this needs a middle.
        noisy = encode(x264() + " -qp 0 -vf noise=alls=40:allf=t", frames=60)
        server.objects["a.mp4"] = noisy.read_bytes()
        source = f"{server.url}/a.mp4"
    frame = {"decode": -1, "network": 36}.get(injected, 0)
    query = fl.scan([source] * 5).sample(indices=[frame])
    if injected == "kernel":
        query = query.transform([fl.Resize((1500, 1500)), fl.Affine(20)], interpolation="bicubic")
    loader = query.to_numpy()
    if injected == "network":
        list(loader)  # Opens the source.
        server.delay = 0.1
    pause = 0.2 if injected == "consumer" else 0
    summary = traced(loader, lambda batch: time.sleep(pause))
    assert summary.bottleneck == injected.replace("network", "read"), summary


def test_a_trace_holds_no_credentials(encode, server, tmp_path):
    server.objects["a.mp4"] = encode(x264()).read_bytes()
    with fl.trace(tmp_path / "trace.json") as trace:
        list(fl.scan(f"{server.url}/a.mp4?signature=hush").to_numpy(25))
        fl.Video(f"{server.url}/a.mp4?signature=hush").read([3])
    text = (tmp_path / "trace.json").read_text()
    assert ("a.mp4" in text, "hush" in text, trace.summary.frames) == (True, False, 51)


def test_one_records_at_a_time_and_only_within_its_block(encode):
    with fl.trace() as empty, pytest.raises(ValueError, match="another trace"):
        fl.trace()
    fl.Video(encode()).read([0])
    assert (empty.summary.frames, empty.summary.bottleneck) == (0, "none")
    assert "frames      0" in str(empty)
