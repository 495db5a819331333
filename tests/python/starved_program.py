"""Works with ever more room, and prints how often that failed and how often it succeeded."""

import contextlib
import hashlib
import resource
import sys
from pathlib import Path

import numpy as np

import frameloom as fl

path, device = sys.argv[1:]
if device != "cpu":
    import torch


@contextlib.contextmanager
def only(room):
    if device != "cpu":
        torch.cuda.empty_cache()
        ballast = torch.empty(torch.cuda.mem_get_info()[0] - room, dtype=torch.uint8, device=device)
        yield ballast
        return
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (mapped + room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def digest(results):
    arrays = (one.data if device == "cpu" else one.data.cpu().numpy() for one in results)
    return [hashlib.sha1(np.ascontiguousarray(array)).hexdigest() for array in arrays]


def load(query, **options):
    loader = (query.to_numpy if device == "cpu" else query.to_tensor)(device=device, **options)
    return digest(loader)


WORK = [
    lambda: digest([fl.Video(path).read([29, 3], resize=(64, 64), device=device)]),
    lambda: load(fl.scan([path] * 4).sample(frames=2), batch=2, on_error="skip", threads=4),
    lambda: load(fl.scan(path), batch=8),
]
ERRORS = (MemoryError,) if device == "cpu" else (fl.DeviceError, torch.OutOfMemoryError)
outcomes = []
for megabytes in (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 2048):
    for number, work in enumerate(WORK):
        try:
            with only(megabytes << 20):
                outcomes.append((number, work()))
        except ERRORS:
            outcomes.append((number, None))
expected = [work() for work in WORK]
assert all(result in (None, expected[number]) for number, result in outcomes)
failed = sum(result is None for _, result in outcomes)
print(failed, len(outcomes) - failed)
