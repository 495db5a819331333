"""What test_torchrun.py runs on each rank: `rank_program.py FOLDER PHASE`."""

import hashlib
import itertools
import json
import os
import sys
import warnings
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler

import frameloom as fl

ORDER = {"shuffle": True, "seed": 9}


def query_in(folder):
    paths = sorted(folder.glob("*.mp4"))
    augment = {"flip_x": 0.5, "color_jitter": {"brightness": 0.4, "contrast": 0.4}}
    return fl.scan((paths * 13)[:25]).sample(clip=0.2).transform(resize=(6, 8), augment=augment)


def digests(batch):
    return [hashlib.sha1(sample.numpy().tobytes()).hexdigest() for sample in batch.data]


def train(batches):
    """Each step ends in a collective, at which a rank with more steps would hang."""
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
    steps = []
    for batch in batches:
        model(batch.data.float()).sum().backward()
        steps.append(digests(batch))
    return steps


def complaint(loader):
    os.environ["FRAMELOOM_RANK_TIMEOUT"] = "0.5"
    try:
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            list(loader)
    except fl.Error as error:
        return [len(warned), str(error)]
    finally:
        del os.environ["FRAMELOOM_RANK_TIMEOUT"]


class OwnLoaders(torch.utils.data.Dataset):
    def __init__(self, folder):
        self.path = folder / "a.mp4"

    def __len__(self):
        return 1

    def __getitem__(self, index):
        return sum(map(len, fl.scan(self.path).transform(resize=(2, 2)).to_numpy(8)))


def begin(folder, query):
    loader = query.to_tensor(2, **ORDER)
    dist.init_process_group("gloo")
    report = {"whole": train(loader), "begun": train(itertools.islice(loader, 2))}
    if dist.get_rank() == 2:
        (folder / "state.json").write_text(json.dumps(loader.state_dict()))
    report["singly"] = train(query.to_tensor(1, **ORDER))
    return report


def resume(folder, query):
    dist.init_process_group("gloo")
    # From here on only the process group knows the ranks.
    rank = int(os.environ.pop("RANK"))
    state = json.loads((folder / "state.json").read_text())
    loader = query.to_tensor(4, **ORDER)
    loader.load_state_dict(state)
    report = {"resumed": train(loader)}
    for start, workers in [("fork", 2), ("spawn", 1)]:
        dataset = fl.torch.IterableDataset(query, 3, **ORDER)
        dataset.load_state_dict(state)
        report[start] = train(
            DataLoader(dataset, None, num_workers=workers, multiprocessing_context=start)
        )
    by_number = fl.torch.Dataset(query, seed=9)
    by_number.set_epoch(0)
    sampler = DistributedSampler(by_number, drop_last=True)
    report["map"] = train(DataLoader(by_number, 4, sampler=sampler, num_workers=1))
    report["own loaders"] = list(DataLoader(OwnLoaders(folder), None, num_workers=1))

    evaluation = query.to_tensor(4)
    if rank == 0:
        next(iter(evaluation))
    report["after a look"] = sum(map(len, evaluation))
    if rank == 0:
        report["alone"] = complaint(evaluation)
        report["alone, and says so"] = sum(map(len, query.to_tensor(4, world_size=1)))
    report["own seeds"] = complaint(query.to_tensor(4, shuffle=True, seed=rank))

    next(iter(later := query.to_tensor(5)))
    dist.barrier()
    dist.destroy_process_group()
    dist.init_process_group("gloo", (folder / "store").as_uri(), rank=rank, world_size=2)
    os.environ["FRAMELOOM_RANK_TIMEOUT"] = "30"
    report["in a new group"] = sum(map(len, later))
    return report


if __name__ == "__main__":
    folder, phase = Path(sys.argv[1]), sys.argv[2]
    report = {"begin": begin, "resume": resume}[phase](folder, query_in(folder))
    (folder / f"{phase}-{dist.get_rank()}.json").write_text(json.dumps(report))
    dist.barrier()
    dist.destroy_process_group()
