"""File objects, pickles, DataLoader workers, and the index cache."""

import io
import os
import pickle
import shutil
import tarfile
import time
import zipfile

import numpy as np
import pytest
import torch
from PIL import Image

import frameloom as fl
from footage import x264, yuv_bytes
from pictures import photo


@pytest.fixture
def path(encode):
    return encode(x264())


class Dribble(io.BytesIO):
    """Gives less than was asked for, as sockets do."""

    def read(self, size=-1):
        return super().read(min(size, 1000))


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def test_file_objects(path, tmp_path):
    data, expected = path.read_bytes(), yuv_bytes(fl.Video(path))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(path, "a.mp4")
    with open(path, "rb") as plain, zipfile.ZipFile(tmp_path / "a.zip").open("a.mp4") as zipped:
        for file in (plain, zipped, io.BytesIO(data), Dribble(data), Pipe(data)):
            assert np.array_equal(yuv_bytes(fl.Video(file), threads=4), expected)
        (batch,) = fl.scan([plain, data, zipped, plain]).sample(indices=[30]).to_numpy(batch=4)
    assert batch.media == [str(path), "<bytes>", "a.mp4", str(path)]
    assert (batch.data == fl.Video(path).read([30]).data).all()


def test_file_objects_that_fail(path):
    with open(path, "rb") as file:
        video = fl.Video(file)
    with pytest.raises(fl.IoError, match=f"{path.name}: .*closed file"):
        video.read([0])
    with open(path) as text, pytest.raises(TypeError, match="binary"):
        fl.Video(text)

    class Interrupted(io.BytesIO):
        def read(self, size=-1):
            if size > 5000 and self.tell() < 10_000:
                raise KeyboardInterrupt
            return super().read(size)

    with pytest.raises(KeyboardInterrupt):
        fl.Video(Interrupted(path.read_bytes())).read([11])


def again(value):
    return pickle.loads(pickle.dumps(value))


def test_videos_pickle(path, tmp_path, server, monkeypatch):
    expected = fl.Video(path).read([30]).data
    monkeypatch.chdir(path.parent)
    with open(path, "rb") as file:
        sources = [path.name, path.read_bytes(), file, server.add("a.mp4", path)]
        pickles = [pickle.dumps(fl.Video(source)) for source in sources]
    monkeypatch.chdir(tmp_path)
    assert all(np.array_equal(pickle.loads(one).read([30]).data, expected) for one in pickles)
    for i in range(3):
        photo(i).save(tmp_path / f"{i}.png")
    kept = pickle.dumps(fl.Video(tmp_path, fps=2))
    assert pickle.loads(kept).times.tolist() == [0, 0.5, 1]
    photo().save(tmp_path / "3.png")
    with pytest.raises(fl.IoError, match="changed after it was pickled"):
        pickle.loads(kept)


def test_queries_loaders_and_results_pickle(path, tmp_path):
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(path, tmp_path / name)
    query = fl.scan([tmp_path, path.read_bytes()]).sample(clip=1, fps=3, start=iter([0, 0.5, 1]))
    query = query.transform([fl.Crop(0, 0, 150, 150)], crop="random_resized", resize=(16, 16))
    loader = query.to_numpy(batch=3, shuffle=True, seed=9)
    loader.set_epoch(4)
    shutil.copy(path, tmp_path / "later.mp4")
    assert again(query).media == query.media
    (copied,), (original,) = again(loader), loader
    assert np.array_equal(again(copied).data, original.data)
    assert again(copied).stats.keys() == original.stats.keys()
    assert again(fl.Video(path).read([3])).stats.frames_decoded == 4


class Frames(torch.utils.data.Dataset):
    def __init__(self, videos):
        self.videos = videos

    def __len__(self):
        return 50

    def __getitem__(self, index):
        return np.concatenate([video.read([index], resize=32).data for video in self.videos])


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_dataloader_workers(start, path, server):
    with open(path, "rb") as file:
        dataset = Frames([fl.Video(source) for source in (path, file, server.add("a.mp4", path))])
        expected = np.stack([dataset[i] for i in range(50)])
        workers = torch.utils.data.DataLoader(
            dataset, 5, num_workers=2, multiprocessing_context=start
        )
        assert np.array_equal(torch.cat(list(workers)), expected)


@pytest.mark.parametrize("suffix", ["mkv", "ts", "avi"])
def test_a_scan_is_cached_on_disk(suffix, encode, server, cache):
    path = encode(x264() + " -crf 5", suffix)
    url = server.add("a", path) + "?token=hunter2"
    first = fl.Video(url)
    server.sent.clear()
    second = fl.Video(url)
    assert len(server.sent) == 1
    assert (second.info, second.times.tolist()) == (first.info, first.times.tolist())
    assert np.array_equal(
        yuv_bytes(second, [44, 3]), yuv_bytes(fl.Video(path.read_bytes()), [44, 3])
    )
    (entry,) = cache.iterdir()
    assert b"hunter2" not in entry.read_bytes()
    for spoilt in (b"", entry.read_bytes()[:-40], entry.read_bytes().replace(b"\x01", b"\x02")):
        entry.write_bytes(spoilt)
        assert fl.Video(url).times.tolist() == first.times.tolist()


def test_a_changed_file_is_scanned_again(encode, tmp_path):
    slow, fast = (encode(x264(), "mkv", rate=rate).read_bytes() for rate in (10, 25))
    path = tmp_path / "a.mkv"
    for content, rate in ((slow, 10), (fast, 25)):
        path.write_bytes(content.ljust(max(len(slow), len(fast)), b"\0"))
        os.utime(path, (0, 0))
        assert fl.Video(path).info.fps == pytest.approx(rate)


def test_the_cache_is_bounded_and_optional(encode, tmp_path, cache, monkeypatch):
    (cache / "notes.txt").write_text("not ours")
    monkeypatch.setenv("FRAMELOOM_CACHE_BYTES", "40000")
    for i in range(30):
        fl.Video(shutil.copy(encode(x264(), "mkv"), tmp_path / f"{i}.mkv"))
    assert 5 <= len(list(cache.glob("*.flindex"))) <= 40000 // 4096
    assert (cache / "notes.txt").exists()
    monkeypatch.setenv("FRAMELOOM_CACHE_DIR", str(cache / "notes.txt" / "impossible"))
    assert len(fl.Video(tmp_path / "0.mkv")) == 50


@pytest.mark.parametrize("bound", ["10GB", "1,000,000", "-1", "nan", "1e999"])
def test_a_cache_bound_that_is_no_number_of_bytes_is_refused(encode, monkeypatch, bound):
    monkeypatch.setenv("FRAMELOOM_CACHE_BYTES", bound)
    with pytest.raises(fl.Error, match=f"FRAMELOOM_CACHE_BYTES is '{bound}'"):
        fl.Video(encode(x264(), "mkv"))


def test_file_objects_that_share_a_position(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        for level in range(50):
            Image.new("L", (8, 8), level).save(tmp_path / "a.png")
            tar.add(tmp_path / "a.png", f"{level}.png")
    with tarfile.open(tmp_path / "a.tar") as tar:
        members = [tar.extractfile(member) for member in tar]
        for _ in range(20):
            (batch,) = fl.scan(members).to_numpy(50, threads=4)
            assert batch.data[:, 0, 0, 0].tolist() == list(range(50))
        workers = torch.utils.data.DataLoader(
            Frames([fl.Video(members[0])]), num_workers=1, multiprocessing_context="fork"
        )
        with pytest.raises(fl.IoError, match="shares its position"):
            next(iter(workers))


@pytest.mark.parametrize(
    "location",
    [
        "http://user:hunter2#x@{}/a",
        "http://user:123/hunter2@{}/a",
        "http://u:p@ss/hunter2@{}/a?b@c",
        " http://{}/a?sig=hunter2",
        "http:/{}/a?sig=hunter2",
    ],
)
def test_names_hold_no_secret_however_the_url_is_mangled(location, path):
    class Failing(io.BytesIO):
        name = location.format("127.0.0.1:9")

        def read(self, size=-1):
            raise OSError("403 for http://127.0.0.1:9/a?sig=hunter2")

    with pytest.raises(fl.IoError, match=r"127\.0\.0\.1:9/a: cannot read.*403") as raised:
        fl.Video(Failing(path.read_bytes()))
    assert "hunter2" not in str(raised.value)


def test_a_file_that_is_replaced_by_a_twin_is_an_error(path, tmp_path):
    first, second = (shutil.copy2(path, tmp_path / name) for name in "ab")
    video = fl.Video(first)
    time.sleep(0.02)  # File times move in ticks.
    os.replace(second, first)
    os.chmod(first, 0o600)
    with pytest.raises(fl.IoError, match="changed"):
        video.read([0])


def test_an_at_sign_in_a_query_hides_nothing_and_shows_nothing():
    assert fl.scan("http://store:9000/a.mp4?user=a@b&sig=hunter2").media == [
        "http://store:9000/a.mp4"
    ]
