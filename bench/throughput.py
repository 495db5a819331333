"""Requests a second for Frameloom, TorchCodec at its best settings, and decoding alone."""

import argparse
import dataclasses
import importlib.metadata
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from contenders import TorchCodec, frameloom_loader, time_frameloom, time_limit
from timing import rates
from workloads import BUILD, WORKLOADS, Request, Workload

GPU_THREADS = 14


def tune(time: Callable[[TorchCodec], float], device: str, cores: int) -> TorchCodec:
    """Tries the alternatives for one setting after another, keeping each improvement."""
    choices: list[dict[str, Any]]
    if device == "cpu":
        best = TorchCodec(cores)
        choices = [{"resize": "decoder"}, {"seek_mode": "exact"}]
        if cores > 1:
            choices += [{"threads": 2 * cores}, {"threads": cores // 2, "ffmpeg_threads": 2}]
    else:
        best = TorchCodec(GPU_THREADS)
        choices = [{"resize": "float16"}, {"seek_mode": "exact"}, {"threads": 7}, {"threads": 21}]
    least = time(best)
    for choice in choices:
        candidate = dataclasses.replace(best, **choice)
        if (seconds := time(candidate)) < least:
            best, least = candidate, seconds
    return best


def check_same_pixels(peer: TorchCodec, request: Request, device: str) -> None:
    ours = next(iter(frameloom_loader([request], device))).data[0]
    # Normalized values: a level is about 0.017, and neighbouring frames differ by more than this.
    if (gap := (ours - peer.load(request, device)).float().abs().mean()) > 0.03:
        raise RuntimeError(f"the two results differ by {gap:.3f} on average")


def measure(workload: Workload, options: argparse.Namespace, links: Path) -> dict[str, Any]:
    device, cores = options.device, len(os.sched_getaffinity(0))
    on_cpu = device == "cpu"
    video = workload.encode(options.footage, options.cache)
    count = round(options.seconds * (workload.per_core * cores if on_cpu else workload.per_gpu))
    requests = workload.requests(video, count, links)
    trial = requests[: max(2 * cores if on_cpu else 3 * GPU_THREADS, count // 6)]
    threads = cores if on_cpu else GPU_THREADS
    timers = {
        "frameloom": lambda: time_frameloom(requests, device),
        "limit": lambda: time_limit(requests, device, threads),
    }
    result: dict[str, Any] = {"workload": workload.name, "requests": count}
    time_frameloom(trial, device)
    if not on_cpu:
        time_frameloom(trial, device, "hybrid")
        timers["hybrid"] = lambda: time_frameloom(requests, device, "hybrid")
    if not options.no_peer:
        streams = [] if on_cpu else [torch.cuda.Stream(device) for _ in range(21)]
        TorchCodec(max(threads, len(streams))).time(trial, device, streams)
        peer = tune(lambda setting: setting.time(trial, device, streams), device, cores)
        check_same_pixels(peer, requests[0], device)
        timers["torchcodec"] = lambda: peer.time(requests, device, streams)
        result["torchcodec_settings"] = dataclasses.asdict(peer)
    return result | rates(timers, count, options.rounds)


def print_row(result: dict[str, Any]) -> None:
    ours, limit = result["frameloom"], result["limit"]
    row = f"{result['workload']:20} frameloom {ours:7.2f}  limit {limit:7.2f} ({ours / limit:4.0%})"
    if peer := result.get("torchcodec"):
        settings = "/".join(map(str, result["torchcodec_settings"].values()))
        row += f"  torchcodec {peer:7.2f} ({ours / peer:.2f}x)  {settings}"
    if hybrid := result.get("hybrid"):
        row += f"  hybrid {hybrid:7.2f}" + (f" ({hybrid / peer:.2f}x)" if peer else "")
    print(row, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a video from which the workloads are encoded")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default="", help="run the workloads with this in their name")
    parser.add_argument("--seconds", type=float, default=6, help="rough length of one timing")
    parser.add_argument("--rounds", type=int, default=3, help="the median of these is reported")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--cache", type=Path, default=BUILD / "workloads")
    parser.add_argument("--json", type=Path, help="also write the results here")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)

    where = torch.cuda.get_device_name() if options.device != "cpu" else "CPU"
    peer = "" if options.no_peer else f", TorchCodec {importlib.metadata.version('torchcodec')}"
    print(f"Requests a second: {where}, {len(os.sched_getaffinity(0))} cores{peer}")
    results = []
    for workload in WORKLOADS:
        if options.only in workload.name:
            with tempfile.TemporaryDirectory() as links:
                results.append(measure(workload, options, Path(links)))
            print_row(results[-1])
    if options.json:
        options.json.write_text(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
