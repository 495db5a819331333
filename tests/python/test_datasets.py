"""The torch datasets, against the plain loader."""

import copy
import itertools
import multiprocessing
import os
import pickle
import random

import pytest
import torch
from torch.utils.data import ChainDataset, ConcatDataset, DataLoader

import frameloom as fl
from footage import x264
from frameloom.torch import Dataset, IterableDataset
from labelled import Street

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")

WORKERS = {
    "none": {},
    "fork": {"num_workers": 3, "multiprocessing_context": "fork"},
    "kept": {"num_workers": 2, "multiprocessing_context": "fork", "persistent_workers": True},
    "spawn": {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True},
}


@pytest.fixture(scope="module")
def tracks(encode, tmp_path_factory):
    street = Street(tmp_path_factory.mktemp("street"), encode(x264()), seed=3)
    query = street.project.visual.each("tracks").select("label", "media.camera")
    query = query.sample(clip=0.2, fps=10, short="pad")
    return query.transform(
        resize=(12, 16),
        augment={"flip_x": 0.5, "color_jitter": {"brightness": 0.4, "contrast": 0.4}},
    )


def content(batch):
    boxes = batch.boxes
    arrays = [batch.data, batch.indices, batch.times, batch.track_ids, batch.columns["camera"]]
    arrays += [boxes.sample, boxes.frame, boxes.xyxy]
    return [*(array.tolist() for array in arrays), batch.media, batch.columns.label, [*boxes.label]]


def contents(batches):
    return [content(batch) for batch in batches]


@pytest.mark.parametrize("workers", WORKERS)
def test_an_iterable_dataset_gives_the_loaders_epochs_and_resumes(tracks, workers):
    options = {"shuffle": True, "seed": 4, "annotations": "boxes"}
    loader = tracks.to_tensor(2, **options)
    expected = [contents(loader) for _ in range(4)]
    assert len(expected[0]) > 3
    assert expected[0] != expected[1]
    dataset = IterableDataset(tracks, 2, **options)
    batches = DataLoader(dataset, batch_size=None, **WORKERS[workers])
    assert len(batches) == len(expected[0])
    assert contents(batches) == expected[0]
    _, last = itertools.islice(batches, 2)
    assert content(last) == content(fl.replay(last.manifest)) == expected[1][1]
    assert contents(batches) == expected[2]
    dataset.load_state_dict(last.state)
    assert [contents(batches), contents(batches)] == [expected[1][2:], expected[2]]
    dataset.set_epoch(3)
    assert contents(batches) == contents(batches) == expected[3]
    dataset.load_state_dict(last.state)
    dataset.set_epoch(1)
    assert [contents(batches), contents(batches)] == [expected[1][2:], expected[1]]


@pytest.mark.parametrize("workers", ["fork", "kept"])
def test_workers_agree_on_the_epoch_when_torch_is_seeded_alike_for_each_pass(tracks, workers):
    loader = tracks.to_tensor(shuffle=True)
    dataset = IterableDataset(tracks, shuffle=True, annotations=True)
    batches = DataLoader(dataset, **WORKERS[workers])
    for _ in range(3):
        torch.manual_seed(0)
        assert contents(batches) == contents(loader)


def test_workers_agree_on_the_epoch_when_two_passes_start_together(tracks):
    loader = tracks.to_tensor(shuffle=True)
    dataset = IterableDataset(tracks, shuffle=True, annotations=True)
    others_may_start = multiprocessing.Event()
    options = WORKERS["fork"] | {"worker_init_fn": lambda i: i and others_may_start.wait(60)}
    batches = DataLoader(dataset, **options)
    passes = [itertools.chain([next(one)], one) for one in (iter(batches) for _ in range(2))]
    others_may_start.set()
    assert [contents(one) for one in passes] == [contents(loader), contents(loader)]


def test_set_epoch_reaches_a_worker_that_missed_a_pass(tracks):
    first, second = (
        IterableDataset(query, shuffle=True, annotations=True)
        for query in (tracks.limit(1), tracks)
    )
    batches = DataLoader(ChainDataset([first, second]), prefetch_factor=1, **WORKERS["kept"])
    iter(batches)  # Only the second worker gets as far as the second dataset.
    for epoch in (3, 4):
        second.set_epoch(epoch)
        loader = tracks.to_tensor(shuffle=True)
        loader.set_epoch(epoch)
        states = [batch.state for batch in batches]
        assert sum(state["epoch"] == epoch for state in states) == len(loader)


def load_as_rank(rank, dataset, folder):
    os.environ |= {"RANK": str(rank), "WORLD_SIZE": "2"}
    batches = DataLoader(dataset, **WORKERS["fork"])
    (folder / str(rank)).write_bytes(pickle.dumps([contents(batches), contents(batches)]))


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_ranks_that_fork_workers_share_a_dataset_that_their_launcher_made(tracks, tmp_path, start):
    dataset = copy.deepcopy(IterableDataset(tracks, shuffle=True, annotations=True))
    torch.multiprocessing.start_processes(load_as_rank, (dataset, tmp_path), 2, start_method=start)
    for rank in range(2):
        loader = tracks.to_tensor(shuffle=True, rank=rank, world_size=2)
        found = pickle.loads((tmp_path / str(rank)).read_bytes())
        assert found == [contents(loader), contents(loader)]


@pytest.mark.gpu
@pytest.mark.parametrize("workers", ["none", "kept"])
def test_a_data_loader_pins_a_batch_and_its_annotations(tracks, workers):
    by_number = Dataset(tracks, annotations="boxes")
    by_number.set_epoch(0)
    for dataset, size in [(IterableDataset(tracks, 3, annotations="boxes"), None), (by_number, 3)]:
        batches = list(DataLoader(dataset, size, pin_memory=True, **WORKERS[workers]))
        assert contents(batches) == contents(tracks.to_tensor(3))
        for batch in batches:
            tensors = batch.data, batch.indices, batch.columns.camera, batch.boxes.xyxy
            assert all(tensor.is_pinned() for tensor in tensors if tensor.numel())


@pytest.mark.parametrize("workers", WORKERS)
def test_a_map_style_dataset_gives_the_loaders_samples(tracks, workers):
    dataset = Dataset(tracks, seed=4, annotations="boxes")
    batches = DataLoader(dataset, batch_size=3, **WORKERS[workers])
    loader = tracks.to_tensor(3, seed=4)
    assert len(dataset) == tracks.count()
    assert contents(batches) != contents(batches)
    for epoch in range(2):
        dataset.set_epoch(epoch)
        assert contents(batches) == contents(loader)


def test_samples_by_number(tracks, device):
    dataset = Dataset(tracks, annotations="boxes", device=device)
    dataset.set_epoch(0)
    (whole,) = tracks.to_tensor(len(dataset), device=device)
    numbers = [-1, 2, 0, 2]
    for sample, number in zip(dataset.__getitems__(numbers), numbers, strict=True):
        assert torch.equal(sample["data"], whole.data[number])
        assert torch.equal(sample.data, dataset[torch.tensor(number)].data)
        assert sample.columns.label == whole.columns.label[number]
        own = whole.boxes.sample == number % len(dataset)
        assert torch.equal(sample.boxes.xyxy, whole.boxes.xyxy[own])
    joined = ConcatDataset([dataset, pickle.loads(pickle.dumps(dataset))])
    assert contents(DataLoader(joined, len(dataset))) == contents([whole, whole])
    for number in (len(dataset), -len(dataset) - 1):
        with pytest.raises(IndexError, match="no sample"):
            dataset[number]


def test_a_batch_is_fetched_as_one_plan(encode, server):
    frames = Dataset(fl.scan(server.add("a.mp4", encode(x264(gop=50), size=(320, 384)))))

    def requests(fetch):
        before = len(server.requests)
        fetch()
        return len(server.requests) - before

    assert requests(lambda: next(iter(DataLoader(frames, 50)))) == 1
    assert requests(lambda: [frames[i] for i in range(40, 50)]) >= 10


@pytest.mark.parametrize("size", [1, 7])
def test_fetches_in_order_go_on_with_one_decoder(encode, device, size):
    path = encode(x264(gop=60), frames=120)
    dataset = Dataset(fl.scan([path, path]), device=device)
    whole = fl.Video(path).read(device=device, array="torch").data.repeat(2, 1, 1, 1)
    batches = [dataset._take(part) for part in torch.arange(240).split(size)]
    assert torch.equal(torch.cat([batch.data for batch in batches]), whole)
    assert sum(batch.stats.frames_decoded for batch in batches) < 1.2 * 240
    draw = random.Random(size)
    for _ in range(40):
        numbers = sorted(draw.sample(range(240), size))
        assert torch.equal(dataset._take(numbers).data, whole[numbers])


def test_a_source_that_cannot_be_counted_is_reported(encode, tmp_path):
    with pytest.warns(RuntimeWarning, match="skipped .*missing"):
        assert len(Dataset(fl.scan([encode(), tmp_path / "missing.mp4"]), on_error="skip")) == 50


def test_samples_that_differ_in_shape_or_cannot_be_read(encode, tmp_path):
    paths = [encode(), tmp_path / "missing.mp4", encode(frames=25)]
    query = fl.scan(paths).sample(fps=2)
    with pytest.raises(fl.IoError, match="missing"):
        Dataset(query).__getitems__([0, 1])
    dataset = Dataset(query, on_error="skip")
    with pytest.warns(RuntimeWarning, match="skipped .*missing"):
        (samples,) = DataLoader(dataset, 3, collate_fn=list)
    assert [len(sample.data) for sample in samples] == [4, 2]
    with pytest.raises(fl.Error, match="missing"):
        dataset[1]


def test_choices_that_belong_elsewhere_are_refused(tracks):
    with pytest.raises(TypeError, match="sampler"):
        Dataset(tracks, shuffle=True)
    with pytest.raises(ValueError, match="batch_size=None"):
        next(iter(DataLoader(IterableDataset(tracks), batch_size=2)))
    with pytest.raises(ValueError, match="planes"):
        IterableDataset(tracks, format="yuv")
