"""LeRobot v3 datasets. Each frame's brightness says which step and camera it shows."""

import json
import pickle
import random
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from torch.utils.data import DataLoader

import frameloom as fl
from footage import ffmpeg, host
from recordings import TASKS, write_recording
from servers import torchrun

TOP, WRIST = "observation.images.top", "observation.images.wrist"
LENGTHS = [13, 20, 1, 16, 11]
STEPS = sum(LENGTHS)
SIZES = {TOP: (64, 96), WRIST: (48, 64)}


def brightness(camera, indices):
    return 4 * np.asarray(indices) + 6 if camera == TOP else 250 - 4 * np.asarray(indices)


def film(path, camera, indices, rate=30):
    """The wrist camera runs at twice the steps' rate, and every second frame is black."""
    levels = brightness(camera, indices)
    if camera == WRIST:
        levels, rate = np.stack([levels, 0 * levels], 1).ravel(), 2 * rate
    height, width = SIZES[camera]
    raw = path.with_suffix(".raw")
    np.repeat(levels.astype(np.uint8), height * width).tofile(raw)
    source = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", f"{width}x{height}", "-r", rate]
    ffmpeg(*source, "-i", raw, "-pix_fmt", "yuv420p", "-c:v", "libx264", "-qp", 1, "-g", 5, path)
    raw.unlink()


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    root = tmp_path_factory.mktemp("recording")
    return root, write_recording(root, LENGTHS, {TOP: 2, WRIST: 3}, film)


@pytest.fixture
def root(written, tmp_path):
    return shutil.copytree(written[0], tmp_path / "robot [1]")


@pytest.fixture
def robot(root, empty):
    empty.add_lerobot("arm", root)
    return empty


def window(steps, index, around):
    """The indices at these offsets from a step, and which of them lie outside its episode."""
    episode = np.flatnonzero(steps["episode_index"] == steps["episode_index"][index])
    wanted = [index + offset for offset in around]
    return np.clip(wanted, episode[0], episode[-1]), [one not in episode for one in wanted]


def assert_right(batch, steps, offsets, cameras=(TOP, WRIST)):
    padding = {f"{name}_is_pad" for name in offsets}
    assert batch.keys() == {*cameras, *steps, "task", *padding}
    for row, index in enumerate(host(batch["index"])):
        assert batch["task"][row] == TASKS[steps["task_index"][index]]
        for name in [*cameras, *steps]:
            reached, found = index, host(batch[name][row, ...])
            if name in offsets:
                reached, padded = window(steps, index, offsets[name])
                assert host(batch[f"{name}_is_pad"][row]).tolist() == padded
            if name in cameras:
                assert found.shape == (*np.shape(reached), 3, *SIZES[name])
                assert found.mean((-3, -2, -1)) == pytest.approx(brightness(name, reached), abs=1.6)
            else:
                assert found.dtype == steps[name].dtype
                assert np.array_equal(found, steps[name][reached])


def in_seconds(offsets):
    return {name: [step / 30 for step in around] for name, around in offsets.items()}


@pytest.mark.parametrize("seed", range(4))
def test_every_step_comes_once_with_its_frames_columns_and_padding(seed, robot, written, device):
    draw = random.Random(seed)
    names = draw.sample([TOP, WRIST, "action", "observation.state", "next.done"], seed + 1)
    offsets = {name: draw.choices(range(-15, 16), k=draw.randint(1, 5)) for name in names}
    steps = robot.timesteps("arm", in_seconds(offsets))
    loader = steps.to_tensor(draw.randint(5, 20), shuffle=True, seed=seed, device=device)
    orders = []
    for _ in range(2):
        batches = list(loader)
        for batch in batches:
            assert_right(batch, written[1], offsets)
            assert batch["action"].device.type == batch[TOP].device.type == device
        orders.append([int(index) for batch in batches for index in batch["index"]])
        assert (len(batches), sorted(orders[-1])) == (len(loader), list(range(len(steps))))
    assert len(steps) == STEPS
    assert orders[0] != orders[1] != sorted(orders[1])


def test_a_condition_chooses_steps_and_offsets_reach_beyond_them(robot, written):
    offsets = {WRIST: [-2, 0], "action": [0, 1, 2]}
    where = (fl.col("task") == TASKS[1]) & (fl.col("frame_index") % 5 == 0)
    for cameras in [(TOP, WRIST), (WRIST,)]:
        steps = robot.timesteps("arm", in_seconds(offsets), where=where, cameras=cameras)
        (batch,) = steps.to_numpy(100)
        assert batch["index"].tolist() == [13, 18, 23, 28, 34, 39, 44, 49]
        assert_right(batch, written[1], offsets, cameras)
    assert list(robot.timesteps("arm", where="episode_index > 9").to_numpy(4)) == []


def test_it_is_an_ordinary_project(robot, root):
    assert robot.table("arm", "media")["camera"].to_pylist() == [TOP] * 3 + [WRIST] * 2
    episodes = robot.visual.where(fl.media.camera == TOP).each("captions").select("captions.text")
    (batch,) = episodes.sample(frames=2).to_numpy(5)
    assert batch.indices.tolist() == [[0, 12], [13, 32], [0, 0], [1, 16], [0, 10]]
    assert batch.columns["text"] == [TASKS[number % 2] for number in range(5)]
    assert robot.visual.where("frames.`next.done`").count() == 10
    assert not robot.add_lerobot("arm", root).changes
    assert len(robot.log()) == 2


def test_transforms_pickles_replays_and_resuming(robot):
    steps = robot.timesteps("arm", {TOP: ["-100ms", 0]}).transform(resize=(32, 40))
    steps = steps.transform([fl.RandomCrop(16)], camera=WRIST)
    loader = pickle.loads(pickle.dumps(steps.to_numpy(8, shuffle=True, threads=2)))
    batches = iter(loader)
    first, state, second = next(batches), json.dumps(loader.state_dict()), next(batches)
    assert (first[TOP].shape, first[WRIST].shape) == ((8, 2, 3, 32, 40), (8, 3, 16, 16))
    for name, batch in pickle.loads(pickle.dumps(first)).cameras.items():
        assert np.array_equal(fl.replay(batch.manifest).data, first[name])
    resumed = steps.to_numpy(8, shuffle=True)
    resumed.load_state_dict(json.loads(state))
    np.testing.assert_equal(dict(next(iter(resumed))), dict(second))
    list(resumed)
    assert {(own["epoch"], own["position"]) for own in resumed.state_dict().values()} == {(2, 0)}
    resumed.cameras[TOP].set_epoch(7)
    with pytest.raises(ValueError, match="different steps"):
        next(iter(resumed))


@pytest.mark.parametrize("start", [None, "fork", "spawn"])
def test_a_data_loader_gives_every_step_of_the_dataset(start, robot, written):
    offsets = {TOP: [-2, 0], "action": [0, 1, 2]}
    dataset = robot.timesteps("arm", in_seconds(offsets), where="index > 9").to_dataset()
    workers = {"num_workers": 1, "multiprocessing_context": start} if start else {}
    batches = list(DataLoader(dataset, 16, shuffle=True, **workers))
    for batch in batches:
        assert_right(batch, written[1], offsets)
    assert sorted(int(i) for batch in batches for i in batch["index"]) == list(range(10, STEPS))


def test_a_dataset_is_indexed_by_position_and_has_the_loaders_draws(robot):
    steps = robot.timesteps("arm", where="index > 9").transform(
        augment={"color_jitter": {"brightness": 0.5}}
    )
    dataset, loader = steps.to_dataset(dtype="float32"), steps.to_tensor(8, dtype="float32")
    assert (len(dataset), dataset[0]["index"], dataset[-1]["task"]) == (STEPS - 10, 10, TASKS[0])
    for one in (dataset, loader):
        one.set_epoch(3)
    batch, step = next(iter(loader)), dataset[5]
    assert all(torch.equal(step[name], batch[name][5]) for name in (TOP, WRIST, "action"))
    with pytest.raises(IndexError):
        dataset[len(dataset)]
    with pytest.raises(ValueError, match="part a step's"):
        steps.to_dataset(on_error="skip")


RANK_PROGRAM = """
import itertools, pickle, sys
import torch, torch.distributed as dist
import frameloom as fl

dist.init_process_group("gloo")
folder, rank = sys.argv[1], dist.get_rank()
steps = fl.Project.open(f"{folder}/empty").timesteps("arm", {"action": [0, 0.1]})
loader = steps.to_tensor(1, shuffle=True)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
batches = []
for most in (None, 4):
    for batch in itertools.islice(loader, most):
        model(batch["action"]).sum().backward()
        batches.append(dict(batch))
with open(f"{folder}/{rank}.pickle", "wb") as file:
    pickle.dump((batches, loader.state_dict()), file)
del model
dist.barrier()
dist.destroy_process_group()
"""


def test_ranks_share_the_steps_and_one_process_resumes_their_epoch(robot, written, tmp_path):
    (tmp_path / "program.py").write_text(RANK_PROGRAM)
    torchrun(2, tmp_path / "program.py", tmp_path)
    shares, states = zip(
        *(pickle.loads((tmp_path / f"{rank}.pickle").read_bytes()) for rank in range(2)),
        strict=True,
    )
    batches = [batch for step in zip(*shares, strict=True) for batch in step]
    (unfilled,) = (batch for batch in batches if not batch["task"])
    assert (unfilled["action"].shape, unfilled[TOP].shape) == ((0, 2, 4), (0, 3, *SIZES[TOP]))
    alone = robot.timesteps("arm", {"action": [0, 0.1]}).to_tensor(7, shuffle=True)
    expected = [int(index) for _ in range(2) for batch in alone for index in batch["index"]]
    alone.load_state_dict(states[1])
    batches += alone
    for batch in batches:
        assert_right(batch, written[1], {"action": [0, 3]})
    assert [int(index) for batch in batches for index in batch["index"]] == expected


def test_features_keep_their_names_and_tensors_have_lerobots_types(root, empty):
    types = {"class": "int32", "Time": "float64", "stop": "bool", "start_time": "uint8"}
    for path in (root / "data").rglob("*.parquet"):
        table = pq.read_table(path)
        for name, kind in types.items():
            table = table.append_column(name, table["frame_index"].cast(kind))
        pq.write_table(table, path)
    empty.add_lerobot("arm", root)
    steps = empty.timesteps("arm", {"class": [0]})
    (arrays,), (tensors,) = steps.to_numpy(STEPS), steps.to_tensor(STEPS)
    assert {name: arrays[name].dtype.name for name in types} == types
    for name, kind in zip(types, ["int64", "float32", "bool", "int64"], strict=True):
        expected = tensors["frame_index"].to(getattr(torch, kind))
        torch.testing.assert_close(tensors[name].ravel(), expected)


def test_layouts_serve_the_cameras(robot, written):
    robot.materialize("arm", fl.Layout.shards())
    (batch,) = robot.timesteps("arm", in_seconds({TOP: [-1, 0]})).to_numpy(STEPS, shuffle=True)
    assert [own.stats.decoder for own in batch.cameras.values()] == ["shards"] * 2
    assert_right(batch, written[1], {TOP: [-1, 0]})


def test_some_episodes_need_only_their_own_files(root, empty, written):
    (root / "data/chunk-000/file-000.parquet").unlink()
    (root / f"videos/{TOP}/chunk-000/file-000.mp4").unlink()
    with pytest.raises(fl.DataError, match="0 of the 13 steps of episode 0"):
        empty.add_lerobot("arm", root)
    with pytest.raises(fl.DataError, match="no episode 5"):
        empty.add_lerobot("arm", root, episodes=[4, 5])
    empty.add_lerobot("arm", root, episodes=[4])
    empty.add_lerobot("arm", root, episodes=[2])
    (batch,) = empty.timesteps("arm", in_seconds({TOP: [-1, 1]})).to_numpy(100)
    assert batch["index"].tolist() == [33, *range(50, 61)]
    assert_right(batch, written[1], {TOP: [-1, 1]})


def change_column(path, name, change):
    table = pq.read_table(path)
    values = pa.array(change(table[name].to_numpy()))
    pq.write_table(table.set_column(table.column_names.index(name), name, values), path)


def test_the_nearest_frame_is_taken_within_the_tolerance(root, empty, written):
    def jitter(times):
        return times + np.random.default_rng(0).uniform(-0.008, 0.008, len(times)).astype("f")

    change_column(root / "data/chunk-000/file-001.parquet", "timestamp", jitter)
    with pytest.raises(fl.DataError, match=r"file-001\.parquet: episode 2 .* tolerance="):
        empty.add_lerobot("arm", root)
    assert empty.datasets == []
    empty.add_lerobot("arm", root, tolerance="10ms")
    (batch,) = empty.timesteps("arm").to_numpy(100)
    assert_right(batch, written[1] | {"timestamp": batch["timestamp"]}, {})


def change_info(root, change):
    info = json.loads((root / "meta/info.json").read_text())
    change(info)
    (root / "meta/info.json").write_text(json.dumps(info))


def test_depth_and_embedded_pictures_are_reported_as_left_out(root, empty):
    more = {
        "depth": {"dtype": "video", "info": {"is_depth_map": True}},
        "still": {"dtype": "image"},
    }
    change_info(root, lambda info: info["features"].update(more))
    assert [one.first for one in empty.add_lerobot("arm", root).left_out] == ["depth", "still"]
    assert list(empty.timesteps("arm").cameras) == [TOP, WRIST]


DATA = "data/chunk-000/file-000.parquet"
FAULTS = {
    "no meta/info.json": lambda root: (root / "meta/info.json").unlink(),
    "info.json: .*parse error": lambda root: (root / "meta/info.json").write_text("{"),
    "v2.1, not v3": lambda root: change_info(root, lambda i: i.update(codebase_version="v2.1")),
    "none of its features": lambda root: change_info(root, lambda i: i.update(features={})),
    "video_path is unusable": lambda root: change_info(root, lambda i: i.update(video_path="{x}")),
    "leads out": lambda root: change_info(root, lambda i: i.update(video_path="../a.mp4")),
    "episodes: it has no Parquet": lambda root: shutil.rmtree(root / "meta/episodes"),
    "tasks.parquet": lambda root: (root / "meta/tasks.parquet").unlink(),
    "000.parquet: it cannot be read": lambda root: (root / DATA).write_text("PAR1"),
    "task_index 2 is not": lambda root: change_column(root / DATA, "task_index", lambda t: t + 2),
    "nearest frame starts": lambda root: change_column(root / DATA, "timestamp", lambda t: t + 9),
    "the step before": lambda root: change_column(root / DATA, "timestamp", lambda t: t * 0),
    "file-001.mp4": lambda root: (root / f"videos/{WRIST}/chunk-000/file-001.mp4").unlink(),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_dataset_is_refused_whole(cause, root, empty):
    FAULTS[cause](root)
    with pytest.raises(fl.Error, match=cause):
        empty.add_lerobot("arm", root)
    assert empty.datasets == []


def test_bad_requests_are_refused(robot, written, clips):
    robot.add_media("plain", clips)
    for cause, call in {
        "has no steps": lambda: robot.timesteps("plain"),
        "'actoin'.*action": lambda: robot.timesteps("arm", {"actoin": [0]}),
        "no camera 'top'": lambda: robot.timesteps("arm", cameras="top"),
        "multiple of 1/30": lambda: robot.timesteps("arm", {TOP: [0.05]}),
        "between 1 and": lambda: robot.timesteps("arm", {TOP: []}),
        "same steps for every": lambda: robot.timesteps("arm", where="frames.frame < 5"),
        "part a step's": lambda: robot.timesteps("arm").to_numpy(on_error="skip"),
    }.items():
        with pytest.raises(ValueError, match=cause):
            call()
    with pytest.raises(fl.DataError, match="needs its own"):
        robot.add_lerobot("arm", written[0])
    robot.delete("arm", "frames", "index == 5")
    with pytest.raises(fl.DataError, match="missing or repeated after index 4"):
        robot.timesteps("arm")


def test_the_command_adds_one(root, empty):
    arguments = ["add", empty.location, "arm", root, "--lerobot"]
    subprocess.run([sys.executable, "-m", "frameloom", *arguments], check=True)
    assert len(empty.timesteps("arm")) == STEPS
