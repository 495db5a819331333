"""Folders of numbered images, and tar files."""

import io
import tarfile

import numpy as np
import pytest

import frameloom as fl
from footage import largest_gap, x264
from pictures import photo, pillow_rgb, saved


def write_frames(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for seed, name in enumerate(names):
        photo(seed, (40, 56)).save(folder / name)
    return np.concatenate([pillow_rgb((folder / name).read_bytes()) for name in names])


def test_numbered_images_are_a_video(tmp_path, device):
    expected = write_frames(tmp_path, ["cam2_8.png", "cam2_9.JPG", "cam2_10.png", "cam2_0100.png"])
    (tmp_path / "seqinfo.ini").write_text("frameRate=5")
    video = fl.Video(tmp_path, fps=5)
    assert (len(video), video.height, video.info.duration) == (4, 40, 0.8)
    assert largest_gap(video.read(device=device).data, expected) <= (device == "cuda") * 4
    assert video.read(times=[0.65, 0.2]).indices.tolist() == [3, 1]
    assert np.array_equal(fl.Video(f"{tmp_path}/*.png").read().data, expected[[0, 2, 3]])


def test_scan_takes_each_folder_as_one_video(tmp_path):
    expected = [
        write_frames(tmp_path / name / "img1", [f"{i}.png" for i in range(n)])
        for name, n in [("a", 12), ("b", 6)]
    ]
    for entry in (tmp_path, f"{tmp_path}/*/img1", f"{tmp_path}/**/*.png"):
        query = fl.scan(entry, sequence=True, fps=10).sample(clip=0.4, fps=5, start=0.1)
        (batch,) = query.to_numpy(batch=2)
        assert batch.media == [f"{tmp_path}/a/img1", f"{tmp_path}/b/img1"]
        assert np.array_equal(batch.data, [frames[[1, 3]] for frames in expected])
    assert fl.scan(tmp_path).count() == 18


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["1.png", "2.png", "cover.png"], "cover.png has no frame number"),
        (["1.png", "01.jpg"], "01.jpg and 1.png are not two frames"),
        (["left_1.png", "right_2.png"], "left_1.png and right_2.png are not two frames"),
    ],
)
def test_an_unclear_order_is_refused(names, cause, tmp_path):
    write_frames(tmp_path, names)
    with pytest.raises(fl.Error, match=cause):
        fl.Video(tmp_path)


def test_a_bad_frame_is_named(tmp_path):
    write_frames(tmp_path, ["0.png", "1.png"])
    (tmp_path / "2.png").write_bytes(b"not a picture")
    photo(size=(80, 80)).save(tmp_path / "3.png")
    video = fl.Video(tmp_path)
    with pytest.raises(fl.Error, match=r"2\.png: not a still"):
        video.read([2])
    with pytest.raises(fl.ShapeError, match="size changes"):
        video.read([0, 3])
    assert video.read([3]).data.shape == (1, 3, 80, 80)


def write_tar(path, members, **options):
    with tarfile.open(path, **{"mode": "w", **options}) as tar:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("style", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_tar_members_are_read_in_place(style, encode, tmp_path):
    clip, picture = encode(x264()).read_bytes(), saved(photo(), "JPEG")
    long_name = "é" * 40 + "/" + "x" * 90 + ".jpg"
    members = {
        "./z.jpg": picture,
        "z.cls": b"3",
        "._z.jpg": b"?",
        long_name: picture,
        "a.mp4": clip,
    }
    shard = write_tar(tmp_path / "shard.tar", members, format=style)
    names = [f"{shard}/{name}" for name in ("z.jpg", long_name, "a.mp4")]
    assert fl.scan(shard).media == fl.scan(tmp_path).media == fl.scan(names).media == names
    (batch,) = fl.scan(names[:2]).to_numpy(batch=2)
    assert np.array_equal(batch.data[1:], pillow_rgb(picture))
    assert batch.stats.bytes_read == 2 * len(picture)
    assert np.array_equal(fl.Video(names[2]).read([30]).data, fl.Video(clip).read([30]).data)
    with pytest.raises(fl.Error, match=r"b\.mp4: the archive has no such member"):
        fl.Video(f"{shard}/b.mp4")


def test_a_remote_archive_is_listed_once_and_read_by_range(tmp_path, server):
    pictures = {f"{i}.png": saved(photo(i), "PNG") for i in range(20)}
    url = server.add("shard.tar", write_tar(tmp_path / "shard.tar", pictures)) + "?token=1"
    assert fl.scan(url).count() == 20
    server.sent.clear()
    frames = fl.Video(url.replace("?", "/7.png?")).read().data
    assert np.array_equal(frames, pillow_rgb(pictures["7.png"]))
    assert sum(server.sent) < len(pictures["7.png"]) + 25_000


def test_archives_that_cannot_be_read_in_place(tmp_path):
    members = {"a.png": saved(photo(), "PNG"), "b.png": saved(photo(), "PNG")}
    whole = write_tar(tmp_path / "whole.tar", members).read_bytes()
    (tmp_path / "cut.tar").write_bytes(whole[: len(whole) * 2 // 3])
    write_tar(tmp_path / "zipped.tar", members, mode="w:gz")
    for name, cause in [("cut.tar", "cut off"), ("zipped.tar", "not an uncompressed tar")]:
        with pytest.raises(fl.Error, match=f"{name}: .*{cause}"):
            fl.scan(tmp_path / name)


def test_links_count_as_what_they_point_at(tmp_path):
    frames = tmp_path / "set" / "frames"
    first, last = write_frames(frames, ["0.png", "3.png"])
    (frames / "1.png").hardlink_to(frames / "0.png")
    (frames / "2.png").symlink_to("3.png")
    with tarfile.open(tmp_path / "frames.tar", "w") as tar:
        tar.add(frames, "frames")
    assert np.array_equal(fl.Video(tmp_path / "frames.tar").read().data, [first, first, last, last])
    (tmp_path / "subset").mkdir()
    (tmp_path / "subset" / "linked").symlink_to(frames)
    (frames / "loop").symlink_to(tmp_path / "subset")
    assert fl.scan(tmp_path / "subset").count() == 4
