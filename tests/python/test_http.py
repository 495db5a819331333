"""Reading over HTTP: what it costs, and what servers do wrong."""

import ssl
import subprocess

import numpy as np
import pytest

import frameloom as fl
from footage import AV1, VP9, ffmpeg, largest_gap, packets, x264, x265, yuv_bytes
from servers import ObjectServer, free_address


@pytest.fixture
def big(encode):
    """About 1.5 MB in ten GOPs."""
    return encode(x264(gop=30) + " -crf 10", frames=300, size=(240, 320))


@pytest.mark.parametrize(
    ("options", "suffix"), [(x264(), "mp4"), (x265(), "mkv"), (x264(), "ts"), (VP9, "webm")]
)
@pytest.mark.parametrize("ignores_ranges", [False, True])
def test_frames_are_those_of_the_file(options, suffix, ignores_ranges, encode, server, device):
    path = encode(options, suffix)
    server.ignores_ranges = ignores_ranges
    video = fl.Video(server.add(f"a b.{suffix}", path))
    expected = yuv_bytes(fl.Video(path))
    for indices in ([44, 3], [10], [11], [12, 13], range(50)):
        assert np.array_equal(yuv_bytes(video, indices, device=device), expected[list(indices)])
    assert len(server.requests) == 1 or not ignores_ranges


@pytest.mark.parametrize("options", [x264(), x264() + " -movflags faststart", VP9, AV1])
def test_an_index_costs_the_header(options, encode, server):
    path = encode(options + " -crf 2", frames=48, size=(240, 320))
    header = path.stat().st_size - sum(size for _, size in packets(path))
    assert len(fl.Video(server.add("a.mp4", path))) == 48
    assert sum(server.sent) <= header + 17_000 < path.stat().st_size / 5
    assert len(server.requests) <= 3


@pytest.mark.parametrize("with_sound", [False, True])
def test_scattered_frames_fetch_little_more_than_their_closures(with_sound, big, server, tmp_path):
    if with_sound:
        sound = ["-f", "lavfi", "-i", "sine=duration=12:sample_rate=96000", "-c:a", "pcm_s16le"]
        ffmpeg("-i", big, *sound, "-c:v", "copy", big := tmp_path / "sound.mov")
    video = fl.Video(server.add("a.mp4", big))
    sizes = [size for _, size in packets(big)]
    # Each of these is the P-frame at this place of its GOP's decode order.
    places = {
        first + 4 * k: slice(first, first + 4 * k - 2) for first, k in [(30, 7), (150, 2), (240, 5)]
    }
    server.sent.clear()
    stats = video.read(list(places), resize=(8, 8)).stats
    assert sum(server.sent) == stats.bytes_read <= 1.3 * sum(sum(sizes[s]) for s in places.values())
    assert with_sound or stats.requests == 3


def test_ranges_are_fetched_side_by_side_on_kept_connections(big, server):
    urls = [server.add(f"{i}.mp4", big) for i in range(12)]
    loader = fl.scan(urls).sample(frames=3).transform(resize=(8, 8)).to_numpy(batch=2, threads=1)
    list(loader)
    server.delay, server.most_busy = 0.05, 0
    for _ in range(4):
        list(loader)
    assert server.most_busy >= 8
    assert server.connections < len(server.requests) / 3


@pytest.mark.parametrize("fault", [429, 500, 503, "reset", "short body", "half the range"])
def test_passing_faults_are_retried(fault, big, server):
    url = server.add("a.mp4", big)
    server.faults.extend([fault, fault, None, fault])
    video = fl.Video(url)
    server.faults.extend([fault] * 3)
    assert np.array_equal(video.read([100]).data, fl.Video(big).read([100]).data)
    assert not server.faults


@pytest.mark.parametrize(
    ("faults", "cause", "requests"),
    [
        ([404], "not found", 1),
        ([403], "access denied", 1),
        (["another range"], "another range", 1),
        ([503] * 9, "HTTP 503, after 8 attempts", 8),
    ],
)
def test_lasting_faults_are_named_without_credentials(faults, cause, requests, big, server):
    url = server.add("a.mp4", big).replace("//", "//user:hunter2@") + "?signature=hunter3"
    video = fl.Video(url)
    assert server.requests[0][0].endswith("?signature=hunter3")
    assert server.requests[0][1]["Authorization"].startswith("Basic ")
    server.requests.clear()
    server.faults.extend(faults)
    with pytest.raises(fl.IoError, match=f"{server.url}/a.mp4: .*{cause}") as raised:
        video.read([100])
    assert len(server.requests) == requests
    server.faults.clear()
    query = fl.scan([url, url.replace("a.mp4", "b.mp4")]).sample(frames=1)
    (batch,) = query.to_numpy(2, on_error="skip")
    shown = [raised.value, video, video.info, query.media, batch.media, batch.skipped]
    assert "hunter" not in str([*shown, query.explain(on_error="skip")])


def test_other_things_at_a_url(server):
    for url, cause in [
        (server.add("empty.mp4", b""), "empty"),
        (server.add("login.mp4", b"<html>Please sign in</html>"), "not a video"),
        (f"http://{free_address()}/a.mp4", "connect"),
        ("file:///a.mp4", "by its path"),
        ("ftp://user:hunter2@127.0.0.1/a.mp4", r"^ftp://127.0.0.1/a.mp4: "),
    ]:
        with pytest.raises(fl.Error, match=cause):
            fl.Video(url)


def test_a_playlist_fetches_nothing(encode, server):
    inner = server.add("inner.ts", encode(x264(), "ts"))
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{inner}\n#EXT-X-ENDLIST\n"
    with pytest.raises(fl.Error, match="not a video"):
        fl.Video(server.add("a.m3u8", playlist.encode()))
    assert {path for path, _ in server.requests} == {"/a.m3u8"}


def test_a_source_that_changes_is_an_error(big, server):
    video = fl.Video(server.add("a.mp4", big))
    server.add("a.mp4", big.read_bytes()[:-1] + b"!")
    with pytest.raises(fl.IoError, match=r"a\.mp4: the source changed"):
        video.read([100])


def test_redirects_and_a_server_that_stops_taking_ranges(big, server):
    server.add("a.mp4", big)
    video = fl.Video(f"{server.url}/moved/a.mp4")
    server.ignores_ranges = True
    assert largest_gap(video.read([100]).data, fl.Video(big).read([100]).data) == 0


def test_https_checks_the_certificate(big, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=tests"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ObjectServer(tls) as server:
        url = server.add("a.mp4", big)
        with pytest.raises(fl.IoError, match="certificate"):
            fl.Video(url)
        monkeypatch.setenv("CURL_CA_BUNDLE", str(certificate))
        assert largest_gap(fl.Video(url).read([100]).data, fl.Video(big).read([100]).data) == 0
