"""Queries and edits on a cluster of two nodes, with the media and the project in MinIO."""

import contextlib
import importlib.util
import io
import os
import signal
import tarfile
import threading
import time
import uuid

import numpy as np
import pytest
from pyarrow import fs

if importlib.util.find_spec("ray") is None:
    pytest.skip("Ray is not installed", allow_module_level=True)
if "TSAN_OPTIONS" in os.environ:
    pytest.skip("ThreadSanitizer reports races inside Ray's gRPC", allow_module_level=True)

import frameloom as fl
from cluster import ray, ray_cluster
from footage import x264
from labelled import FRAMES, Street, box, rows
from pictures import photo, saved
from servers import MINIO, S3_SECRET, minio, s3_environment

SOURCES = 9
AUGMENT = {"flip_x": 0.5, "color_jitter": {"brightness": 0.4, "contrast": 0.4}}


class Cloud:
    def __init__(self, files, logs):
        self.files, self.logs = files, logs
        files.create_dir("bucket")

    def put(self, key, content):
        with self.files.open_output_stream(f"bucket/{key}") as stream:
            stream.write(content)
        return f"s3://bucket/{key}"

    def project(self, media=None):
        made = fl.Project.create(f"s3://bucket/{uuid.uuid4().hex}")
        if media:
            made.add_media("d", media)
        return made


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    if not MINIO.exists():
        pytest.skip("MinIO is not installed; see tools/conda-install")
    with (
        minio(tmp_path_factory.mktemp("minio")) as (endpoint, files),
        pytest.MonkeyPatch.context() as patch,
    ):
        cache = {"FRAMELOOM_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}
        for name, value in (s3_environment(endpoint) | cache).items():
            patch.setenv(name, value)
        with ray_cluster(nodes=2) as logs:
            yield Cloud(files, logs)


@pytest.fixture(scope="module")
def videos(cloud, encode):
    return [
        cloud.put(f"clips/{i}.mp4", encode(x264(gop=25), frames=50 + 5 * i).read_bytes())
        for i in range(SOURCES)
    ]


def from_loader(query, **options):
    loader = query.to_numpy(**options)
    return sorted((b.media[0], b.indices[0].tolist(), b.data.tobytes()) for b in loader)


def from_ray(dataset):
    return sorted(
        (row["media"], np.asarray(row["indices"]).tolist(), row["data"].tobytes())
        for row in dataset.iter_rows()
    )


@contextlib.contextmanager
def killing_the_worker_that_reads(server, key):
    """`server` holds back the first request for `key` until the worker that made it is dead."""
    import psutil  # Ray brings it.

    killed = []

    def kill(port):
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if any(own.laddr.port == port for own in process.net_connections("tcp4")):
                    process.kill()
                    killed.append(process.pid)

    once = threading.Lock()
    server.on_request = lambda path, port: key in path and once.acquire(False) and kill(port)
    yield
    assert len(killed) == 1


@pytest.fixture
def trap(server, encode):
    """A source over HTTP, and a context in which the first worker to read it is killed."""
    url = server.add("trap.mp4", encode(x264(gop=25), frames=45))
    return url, killing_the_worker_that_reads(server, "trap")


def test_rows_are_the_loaders_samples_from_both_nodes(cloud, videos):
    query = fl.scan("s3://bucket/clips/").sample(clip=0.4, fps=10)
    query = query.transform(resize=(12, 16), normalize="imagenet", augment=AUGMENT)
    options = {"seed": 3, "dtype": "float16"}

    def with_node(batch):
        time.sleep(0.2)
        return batch | {"node": [ray.get_runtime_context().get_node_id()] * len(batch["item"])}

    dataset = query.to_ray(**options).map_batches(with_node).materialize()
    assert from_ray(dataset) == from_loader(query, **options)
    assert all(videos[row["item"]] == row["media"] for row in dataset.iter_rows())
    assert len({row["node"] for row in dataset.iter_rows()}) == 2
    assert from_ray(query.to_ray(epoch=1, **options)) != from_ray(dataset)
    assert fl.scan([]).to_ray().count() == 0


@pytest.mark.parametrize(
    "sampling", [{}, {"every": 0.1}, {"clip": 0.4, "every": 0.2}, {"clip": 0.4}]
)
def test_a_task_decodes_no_picture_twice(encode, tmp_path, sampling):
    """Its tracks overlap, come in no order of source or time, and fill several batches."""
    project = Street(tmp_path, encode(x264(gop=25)), seed=3).project
    query = project.visual.each("tracks").where("tracks.duration > 0.5").order_by("label")
    query = query.sample(**sampling).transform(resize=(640, 640))
    loader, once = query.to_numpy(), query.transform(resize=(4, 4)).to_numpy(query.count())
    parts = [loader._part(*cut) for cut in loader._loader.cut(2)]
    sizes = [len(batch) for part in parts for batch in part]
    assert sum(sizes) == sum(map(len, once))
    assert len(sizes) > len(parts) == 2
    assert sum(part.stats.runs for part in parts) == once.stats.runs
    assert sum(part.stats.frames_decoded for part in parts) <= FRAMES * len(set(query.media))


def test_rows_carry_columns_and_annotations(cloud, encode, tmp_path):
    query = Street(tmp_path, encode(), seed=3).project.visual.each("tracks").select("label")
    query = query.sample(frames=2).transform(crop="track", resize=(8, 8))
    found = {row["item"]: row for row in query.to_ray(annotations=True).take_all()}
    assert len(found) == query.count()
    for item, batch in enumerate(query.to_numpy()):
        row = found[item]
        assert np.array_equal(row["data"], batch.data[0])
        assert (row["label"], row["track_id"]) == (batch.columns.label[0], batch.track_ids[0])
        assert row["boxes.xyxy"] == batch.boxes.xyxy.tolist()
        assert row["boxes.label"] == batch.boxes.label.tolist()


def test_samples_may_differ_in_shape_and_be_skipped(cloud, videos):
    images = [cloud.put(f"{i}.png", saved(photo(i).resize((9 + i, 8)), "PNG")) for i in range(3)]
    query = fl.scan([*images, "s3://bucket/missing.png"])
    assert from_ray(query.to_ray(tasks=1, on_error="skip")) == from_loader(fl.scan(images))
    with pytest.raises(fl.IoError, match=r"missing\.png"):
        query.to_ray().materialize()
    with pytest.raises(TypeError, match="no shuffle="):
        query.to_ray(shuffle=True)


def test_a_read_survives_a_death_after_some_of_its_rows(cloud, videos, tmp_path, monkeypatch):
    monkeypatch.setattr(ray.data.DataContext.get_current(), "target_max_block_size", 8 << 20)
    query = fl.scan(videos).sample(clip=0.4, fps=10).transform(resize=(720, 720), augment=AUGMENT)
    arrived, died = tmp_path / "arrived", tmp_path / "died"

    def dying_once(batch):
        if SOURCES - 1 in batch["item"] and not died.exists():
            died.touch()
            for _ in range(1200):
                if arrived.exists():
                    break
                time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGKILL)
        return batch | {"process": np.full(len(batch["item"]), os.getpid())}

    dataset = query.to_ray(tasks=1).map_batches(dying_once, batch_size=None)
    blocks = []
    for block in dataset.iter_batches(batch_size=None, prefetch_batches=0, batch_format="pyarrow"):
        blocks.append(block)
        arrived.touch()
    found = ray.data.from_arrow(blocks)
    assert from_ray(found) == from_loader(query)
    assert len({row["process"] for row in found.iter_rows()}) == 2


def test_add_media_is_one_commit_despite_a_death(cloud, videos, trap):
    url, killing = trap
    sources = [*videos[:4], url, *videos[4:], cloud.put("bad.mp4", b"no video")]
    project, plain = cloud.project(), cloud.project()
    with killing:
        revision = project.add_media("d", sources, camera=2, on_error="skip", ray=True)
    assert revision.left_out == plain.add_media("d", sources, camera=2, on_error="skip").left_out
    assert len(project.log()) == 2
    assert (
        project.files("d", "media")[0].split("/")[-1] == plain.files("d", "media")[0].split("/")[-1]
    )
    assert from_loader(project.visual.sample(frames=2)) == from_loader(
        plain.visual.sample(frames=2)
    )
    assert project.add_media("d", videos, ray=True) == revision
    with pytest.raises(fl.MediaError, match=r"bad\.mp4"):
        project.add_media("other", sources, ray=True)
    assert project.revision == revision


def test_workers_index_the_members_of_an_archive(cloud, encode):
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        tar.add(encode(), "a.mp4")
        tar.add(encode(frames=25), "deep/b.mp4")
    project = cloud.project()
    project.add_media("d", url := cloud.put("shard.tar", archive.getvalue()), ray=True)
    assert from_loader(project.visual.sample(frames=2)) == from_loader(
        fl.scan(url).sample(frames=2)
    )


def means():
    """A closure, which travels to the workers by value."""
    return lambda pictures: pictures.reshape(len(pictures), 6, -1).mean(2) + 1


def test_embed_is_one_commit_despite_a_death(cloud, videos, trap):
    url, killing = trap
    project, plain = (cloud.project([*videos[:4], url, *videos[4:]]) for _ in range(2))
    options = {"every": "200ms", "name": "means", "resize": (8, 8)}
    with killing:
        revision = project.embed("d", means(), ray=True, **options)
    assert revision.changes == plain.embed("d", means(), **options).changes
    columns = "media", "frame", "vector"
    assert rows(project, "embeddings", *columns) == rows(plain, "embeddings", *columns)
    assert len(project.log()) == 3
    assert project.embed("d", means(), ray=True, **options) == revision
    with pytest.raises(fl.DataError, match="another model"):
        project.embed("d", lambda pictures: np.eye(6)[[0] * len(pictures)], ray=True, **options)


def test_a_model_that_fails_or_always_dies_commits_nothing(cloud, videos):
    project = cloud.project(videos)
    before = project.revision

    def picky(pictures):
        return np.ones((len(pictures), 2)) * (1 // (len(pictures) != 14))

    with pytest.raises(ZeroDivisionError):
        project.embed("d", picky, every="200ms", ray=True)
    with pytest.raises(fl.Error, match="nothing was committed"):
        project.embed("d", lambda _: os._exit(1), ray={"max_retries": 0})
    assert project.revision == before


def test_materialize_is_one_commit_despite_a_death(cloud, videos, trap):
    url, killing = trap
    project, plain = (cloud.project([*videos[:4], url, *videos[4:]]) for _ in range(2))
    layout = fl.Layout(short_side=32)
    with killing:
        revision = project.materialize("d", layout, ray=True)
    plain.materialize("d", layout)
    made, expected = (
        [piece.file.split("/")[-1] for piece in one.layouts(pieces=True)[0].pieces]
        for one in (project, plain)
    )
    assert (made, len(made), len(project.log())) == (expected, SOURCES + 1, 3)
    assert project.verify().problems == []
    assert project.materialize("d", layout, ray=True) == revision
    query = project.visual.sample(indices=[24]).transform(resize=16)
    assert (
        from_ray(query.to_ray(lossy=True)) == from_loader(query, lossy=True) != from_loader(query)
    )


def test_workers_see_the_changes_of_an_open_commit(cloud, videos):
    project = cloud.project()
    for i in range(3):
        cloud.put(f"sequence/{i}.png", saved(photo(i), "PNG"))
    with project.commit("all of it"):
        project.add_media("d", videos[:2], ray=True)
        project.add_media("d", "s3://bucket/sequence/", sequence=True, fps=2, ray=True)
        project.append("d", "boxes", [box("0.mp4", frame, track_id=1) for frame in range(5)])
        project.append("d", "captions", [{"media": "1.mp4", "text": t} for t in ("a", "bcd")])
        project.materialize("d", fl.Layout.crops(), ray=True)
        project.embed("d", lambda texts: [[len(t), 1] for t in texts], of="captions", ray=True)
        assert len(cloud_log := fl.Project.open(project.location).log()) == 1
    assert len(project.log()) == len(cloud_log) + 1
    assert rows(project, "media", "duration") == [2, 2.2, 1.5]
    assert rows(project, "embeddings", "vector") == [[1, 1], [3, 1]]
    assert [layout.frames for layout in project.layouts() if layout.kind == "crops"] == [5]


def test_no_credential_reaches_an_error_a_log_or_the_project(cloud, videos, server, encode, capfd):
    signed = server.add("signed.mp4", encode()) + "?signature=hunter2"
    assert len(fl.scan(signed).sample(frames=1).to_ray().take_all()) == 1
    gone = fl.scan(signed.replace("signed", "gone")).sample(frames=1)
    assert gone.to_ray(on_error="skip").take_all() == []
    with pytest.raises(fl.IoError, match=r"gone\.mp4") as raised:
        gone.to_ray().take_all()
    cloud.project().add_media("d", videos, ray=True)
    texts = [str(raised.value).encode(), "".join(capfd.readouterr()).encode()]
    texts += [path.read_bytes() for path in cloud.logs.rglob("*") if path.is_file()]
    assert any(b"gone.mp4" in text for text in texts[2:])
    for found in cloud.files.get_file_info(fs.FileSelector("bucket", recursive=True)):
        if found.is_file:
            texts.append(cloud.files.open_input_stream(found.path).read())
    assert not any(secret.encode() in text for text in texts for secret in ("hunter2", S3_SECRET))
