"""Reads inputs that nothing was tuned to, through each interface and with each installed peer."""

import argparse
import gc
import json
import os
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

import frameloom as fl
import wide_features
import wide_peers
from contenders import time_limit, time_program
from timing import rates, seconds
from wide_cases import Case, cases, short_files
from wide_report import plot, row, table_head
from workloads import BUILD, PROGRAMS

GPU_THREADS = 14
# A peer that is further behind the best is timed once.
CLOSE = 1.5
# After a pass of so many seconds none is needed for warming, and after twice that no other setting.
LONG = 4
# Short reads create their NVDEC sessions a few at a time.
GPU_WARMING_SECONDS = 0.5


def loader(case: Case, device: str) -> fl.Loader:
    query = fl.scan([request.path for request in case.requests]).transform(resize=case.size)
    if case.way != "stream":
        query = query.sample(indices=[request.frames for request in case.requests])
    return query.to_tensor(batch=case.batch, device=device, layout="channels_last")


def read(case: Case, device: str) -> Any:
    """Returns the last frame."""
    if case.way == "read":
        [request] = case.requests
        options = {"resize": case.size, "device": device, "layout": "channels_last"}
        return torch.as_tensor(fl.Video(request.path).read(request.frames, **options).data[-1])
    batches = iter(loader(case, device))
    last = next(batches) if case.way == "first" else deque(batches, 1)[0]
    return last.data.flatten(0, -4)[-1]


def checker(case: Case, device: str) -> Callable[[Any], None]:
    """It raises unless a picture is the case's last frame, as far as other filters let it tell."""
    request = case.served[-1]
    video, last = fl.Video(request.path), request.frames[-1]
    around = [last, last - 1, *range(last + 1, len(video))[:1]]
    frames = video.read(around, resize=case.size, device=device, layout="channels_last").data

    def check(picture: Any) -> None:
        own, *others = (torch.as_tensor(frames).float() - picture.float()).abs().mean((1, 2, 3))
        if own > 6 or min(others) < 0.8 * own:
            raise RuntimeError(f"its last frame is another, and differs by {own:.1f} levels")

    return check


def command_for(case: Case, device: str, scratch: Path) -> Callable[[], object]:
    """The command gives pixels by replaying one batch. Its time includes starting the process."""
    manifest = scratch / "manifest.json"
    manifest.write_text(json.dumps(next(iter(loader(case, device))).manifest))
    words = [PROGRAMS / "frameloom", "replay", manifest]
    return partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL)


def measure(case: Case, peers: list[str], options: argparse.Namespace, scratch: Path) -> Any:
    device, cores = options.device, len(os.sched_getaffinity(0))
    if device != "cpu":
        # Small batches serve a CPU's caches. PyNvVideoCodec is asked for this many too.
        case = replace(case, batch=wide_peers.CHUNK)
    os.environ["FRAMELOOM_CACHE_BYTES"] = str(1 << 30 if case.cached else 0)

    def timed(work: Callable[[], object]) -> float:
        return seconds(lambda: (work(), device == "cpu" or torch.cuda.synchronize()))

    check = checker(case, device)
    warm = time.monotonic() + (device != "cpu") * GPU_WARMING_SECONDS
    check(read(case, device))
    while time.monotonic() < warm:
        read(case, device)
    trials, failures = {}, {}
    for peer in peers:
        for setting in wide_peers.settings(peer, case, device, cores):
            try:
                first = timed(lambda setting=setting: check(setting.read(case)))
                trial = (first if first > LONG else timed(partial(setting.read, case)), setting)
            except Exception as error:
                failures[peer] = repr(error)[:200]
                setting.close()
                continue
            if peer in trials:
                trial, (_, slower) = sorted([trials[peer], trial], key=lambda one: one[0])
                slower.close()
            trials[peer] = trial
            if first > 2 * LONG:
                break
    gc.collect()

    native = ["read_case", device, case.way, case.batch, *(case.size or ())]
    timers = {
        "Python": partial(timed, partial(read, case, device)),
        "C++": partial(time_program, native, case.requests),
    }
    if case.way in ("read", "first"):
        timers["Command"] = partial(timed, command_for(case, device, scratch))
    stats = fl.Video(case.requests[0].path).read([0], device=device).stats
    on_gpu = stats.decoder == "nvdec"
    limit = (device, GPU_THREADS) if on_gpu else ("cpu", cores)
    timers["Limit"] = partial(time_limit, case.served, *limit)
    times = {peer: trial for peer, (trial, _) in trials.items()}
    for peer, (trial, setting) in trials.items():
        if trial < CLOSE * min(times.values()):
            timers[peer] = partial(timed, partial(setting.read, case))
    times |= {name: 1 / rate for name, rate in rates(timers, 1, options.rounds).items()}
    for _, setting in trials.values():
        setting.close()
    failed = {peer: why for peer, why in failures.items() if peer not in trials}
    return {"case": case.name, "seconds": times, "failed": failed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a video from which the inputs are encoded")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", nargs="*", default=[""], help="cases with this in their name")
    parser.add_argument("--rounds", type=int, default=3, help="the median of these is reported")
    parser.add_argument("--cache", type=Path, default=BUILD / "workloads")
    parser.add_argument("--json", type=Path, help="also write the results here")
    parser.add_argument("--plot", type=Path, help="draw the ratios into this picture")
    options = parser.parse_args()
    torch.set_num_threads(1)

    versions = wide_peers.installed(options.device)
    peers = list(versions)
    where = torch.cuda.get_device_name() if options.device != "cpu" else "CPU"
    print(f"{where}, {len(os.sched_getaffinity(0))} cores: {versions}\n\n{table_head(peers)}")
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FRAMELOOM_CACHE_DIR"] = f"{scratch}/cache"
        folder = options.cache / f"wide-{options.footage.stem}"
        for case in cases(options.footage, folder):
            if any(part in case.name for part in options.only):
                results.append(measure(case, peers, options, Path(scratch)))
                print(row(results[-1], peers), flush=True)
                if options.json:
                    options.json.write_text(json.dumps(results, indent=2))
        if options.device == "cpu" and any(part in "features" for part in options.only):
            videos = short_files(options.footage, folder)
            print("", *wide_features.table(videos, Path(scratch)), sep="\n")
    for result in results:
        for peer, why in result["failed"].items():
            print(f"{peer} failed on {result['case']}: {why}")
    if options.plot:
        plot({where: results}, options.plot)


if __name__ == "__main__":
    main()
