"""What layouts gain: scattered frames, clips from a reduced variant, shards, and advice."""

import argparse
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import frameloom as fl
from contenders import TorchCodec
from throughput import GPU_THREADS, tune
from timing import seconds
from workloads import BUILD, CLIP_FPS, CLIP_FRAMES, FPS, FRAMES, SIZE, WORKLOADS, Request

CORES = len(os.sched_getaffinity(0))
CLIP = CLIP_FRAMES / CLIP_FPS
MODEL_READY: dict[str, Any] = {"resize": SIZE, "normalize": "imagenet"}


def project_of(videos: dict[str, Path], copies: int, folder: Path) -> fl.Project:
    project = fl.Project.create(folder / "project")
    for dataset, video in videos.items():
        links = [folder / f"{dataset}-{i}.mp4" for i in range(copies)]
        for link in links:
            link.symlink_to(video.resolve())
        project.add_media(dataset, links)
    return project


def build(project: fl.Project, layout: fl.Layout) -> fl.Record:
    spent = seconds(lambda: project.materialize("d", layout))
    (made,) = (one for one in project.layouts("d", pieces=True) if one.id == layout.id)
    share = made.bytes / sum(project.table("d", "media")["bytes"].to_pylist())
    quality = f", {made.psnr:.1f} dB and at least {made.least_psnr:.1f}" if made.psnr else ""
    print(f"  {made.summary}: built in {spent:.1f} s, {share:.2f}x the bytes{quality}", flush=True)
    return made


def one_pass(loader: Iterable[fl.Batch], from_layout: bool | None = None) -> int:
    samples = 0
    for batch in loader:
        samples += len(batch.data)
        if from_layout is not None and batch.stats.layout_samples != from_layout * len(batch.data):
            raise RuntimeError(f"the samples did not come from where they should: {batch.stats}")
    return samples


def rate(work: Callable[[], float], least: float) -> float:
    """What `work` returns, for each second, over as many calls as fill the time."""
    start, total = time.perf_counter(), 0.0
    while (spent := time.perf_counter() - start) < least:
        total += work()
    return total / spent


def medians(work: dict[str, Callable[[], float]], options: argparse.Namespace) -> dict[str, float]:
    """Contenders take turns, so a slow spell falls on all."""
    rounds = [[rate(one, options.seconds) for one in work.values()] for _ in range(options.rounds)]
    return dict(zip(work, np.median(rounds, axis=0).tolist(), strict=True))


def alone(query: fl.Query, options: argparse.Namespace, **more: Any) -> fl.Loader:
    """In shuffled batches of one, no two requests share any decoding."""
    query = query.transform(**MODEL_READY)
    return query.to_tensor(1, device=options.device, dtype="float16", shuffle=True, **more)


def frames(options: argparse.Namespace, folder: Path) -> None:
    project = project_of({"d": WORKLOADS[0].encode(options.footage, options.cache)}, 1, folder)
    build(project, fl.Layout())
    count = 24 if options.device == "cpu" else 300
    chosen = (np.arange(count) + np.random.default_rng(0).random(count)) * FRAMES // count
    query = project.visual.where(fl.frames.frame.isin(chosen.astype(int).tolist()))
    work: dict[str, Callable[[], float]] = {
        "source": partial(one_pass, alone(query, options), False),
        "layout": partial(one_pass, alone(query, options, lossy=40), True),
    }
    work["layout"]()
    source, layout = medians(work, options).values()
    print(
        f"  frames a second: {layout:.1f}, and {source:.2f} from the source: {layout / source:.1f}x"
    )


def best_peer(requests: list[Request], options: argparse.Namespace) -> Callable[[], float]:
    device = options.device
    streams = [] if device == "cpu" else [torch.cuda.Stream(device) for _ in range(21)]
    trial = requests[: 2 * CORES if device == "cpu" else 3 * GPU_THREADS]
    TorchCodec(max(CORES, len(streams))).time(trial, device, streams)
    peer = tune(lambda setting: setting.time(trial, device, streams), device, CORES)
    print(f"  {peer}", flush=True)
    return lambda: len(requests) if peer.time(requests, device, streams) else 0


def clips(options: argparse.Namespace, folder: Path) -> None:
    video, on_cpu = WORKLOADS[0].encode(options.footage, options.cache), options.device == "cpu"
    project = project_of({"d": video}, 1 if on_cpu else 4, folder)
    made = build(project, fl.Layout(fps=CLIP_FPS, short_side=256, gop=8))
    height, width = made.pieces[0].strips[0].size
    copy = folder / "ordinary.mp4"
    command = ["ffmpeg", "-v", "error", "-i", str(video), "-c:v", "libx264", "-vf"]
    subprocess.run([*command, f"fps={CLIP_FPS},scale={width}:{height}", str(copy)], check=True)

    query = project.visual.sample(clip=CLIP, fps=CLIP_FPS, every=1 / CLIP_FPS)
    exact, lossy = (
        next(iter(query.transform(resize=SIZE).to_numpy(lossy=x))) for x in (False, True)
    )
    error = np.mean((exact.data.astype(float) - lossy.data) ** 2)
    print(f"  a clip's RGB is {10 * math.log10(255**2 / error):.1f} dB from the source's")

    starts = np.random.default_rng(0).permutation(int((FRAMES / FPS - CLIP) * CLIP_FPS) + 1)
    few = np.sort(starts)[8::16] if on_cpu else starts
    steps = np.arange(CLIP_FRAMES)
    on_source = [Request(str(video), ((k + steps) * FPS // CLIP_FPS).tolist()) for k in few]
    on_copy = [Request(str(copy), (k + steps).tolist()) for k in starts]
    work = {
        "the source": best_peer(on_source, options),
        "the copy": best_peer(on_copy if on_cpu else 4 * on_copy, options),
    }
    for decoder in ["auto"] if on_cpu else ["auto", "hybrid", "software"]:
        work[decoder] = partial(one_pass, alone(query, options, lossy=True, decoder=decoder), True)
        work[decoder]()
    result = medians(work, options)
    peers = {name: result.pop(name) for name in ("the source", "the copy")}
    for decoder, ours in result.items():
        ratios = (
            f"{ours / peer:.1f}x TorchCodec's {peer:.2f} on {on}" for on, peer in peers.items()
        )
        print(f"  clips a second, decoder={decoder}: {ours:.1f}, {' and '.join(ratios)}")


def reader(files: list[str], pool: ThreadPoolExecutor, buffers: int) -> Callable[[], float]:
    """Plain reads of 4 MiB on every core, into as much memory as the loader's batches take."""
    step = 4 << 20
    memory = np.ones((buffers // step + 1, step), np.uint8)
    places = [(file, at) for file in files for at in range(0, os.path.getsize(file), step)]

    def read(number: int) -> int:
        file, offset = places[number]
        with open(file, "rb", buffering=0) as opened:
            return os.preadv(opened.fileno(), [memory[number % len(memory)].data], offset)

    return lambda: sum(pool.map(read, range(len(places))))


def uncached(files: list[str], work: Callable[[], float]) -> float:
    """Bytes a second, after the files have left the page cache."""
    for file in files:
        with open(file, "rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return rate(work, 1e-3)


def shards(options: argparse.Namespace, folder: Path) -> None:
    on_cpu, batch = options.device == "cpu", 4
    video = WORKLOADS[2].encode(options.footage, options.cache)
    project = fl.Project.create(folder / "project")
    # Equal videos would share their shards, which must not fit in the processor's caches.
    for number in range(32):
        command = ["ffmpeg", "-v", "error", "-i", str(video), "-c", "copy", "-bsf:v"]
        command += [f"h264_metadata=crop_right={2 * number}", str(folder / f"{number}.mp4")]
        subprocess.run(command, check=True)
    project.add_media("d", folder / "*.mp4")
    made = build(project, fl.Layout.shards(dtype="float16", **MODEL_READY))
    files = [piece.file for piece in made.pieces]
    clip_bytes = CLIP_FRAMES * made.bytes // made.frames
    length = CLIP_FRAMES / FPS
    query = project.visual.sample(clip=length, every=length).transform(**MODEL_READY)

    def loader(query: fl.Query) -> Callable[[], float]:
        made = query.to_tensor(batch, device=options.device, dtype="float16", shuffle=True)
        return lambda: one_pass(made, True) * clip_bytes

    with ThreadPoolExecutor(CORES) as pool:
        work = {
            "reading": reader(files, pool, 3 * batch * clip_bytes if on_cpu else CORES << 22),
            "shards": loader(query),
            "shards with random flips": loader(query.transform(augment={"flip_x": 0.5})),
        }
        if not on_cpu:
            pinned = torch.ones(1 << 28, dtype=torch.uint8).pin_memory()
            work["host to device"] = lambda: pinned.to(options.device).nbytes
        for one in work.values():
            one()
        result = medians(work, options)
        rounds = options.rounds if on_cpu else 1
        cold = [[uncached(files, work[n]) for n in ("reading", "shards")] for _ in range(rounds)]
    limit = min(result["reading"], result.get("host to device", math.inf))
    for name, speed in result.items():
        print(f"  {name}: {speed / 1e9:.1f} GB/s, {speed / limit:.0%}")
    plain, ours = np.median(cold, axis=0)
    print(f"  uncached: {ours / 1e9:.2f} GB/s, {ours / plain:.0%} of reading's {plain / 1e9:.2f}")


def advice(options: argparse.Namespace, folder: Path) -> None:
    on_cpu = options.device == "cpu"
    videos = {"d": WORKLOADS[0].encode(options.footage, options.cache), "e": options.footage}
    project = project_of(videos, 2 if on_cpu else 8, folder)
    flips = {"flip_x": 0.5}

    def mix(seed: int) -> float:
        big, small = project.visual["d"], project.visual["e"]
        scattered = big.where(fl.frames.frame.isin(range(7, FRAMES, 50 if on_cpu else 13)))
        queries = [
            (big.sample(clip="2s", fps=4, every="3s").transform(resize=(160, 160)), 2),
            (big.sample(clip="1s", every="4s").transform(resize=256, augment=flips), 1),
            (scattered.transform(crop="random_resized", resize=224), 2),
            (small.sample(clip="2s", frames=8, every="0.5s").transform(resize=112), 4),
            (small.transform(crop="center", resize=(128, 128), augment=flips), 32),
        ]
        common = {"device": options.device, "shuffle": True, "seed": seed, "lossy": True}
        return sum(seconds(partial(one_pass, q.to_tensor(n, **common))) for q, n in queries)

    if not on_cpu:
        mix(0)
        project.forget_requests()
    before = mix(1)
    start = time.perf_counter()
    advised = project.advise(budget="100MB" if on_cpu else "400MB")
    print(f"  advice took {time.perf_counter() - start:.1f} s")
    for one in advised:
        spent = seconds(partial(project.materialize, one.dataset, one.layout))
        (made,) = (own for own in project.layouts(one.dataset) if own.id == one.id)
        print(
            f"  {one.dataset}: {one.summary}: {one.bytes / 1e6:.1f} MB predicted and "
            f"{made.bytes / 1e6:.1f} made, in {one.build_seconds:.1f} s and {spent:.1f}"
        )
    mix(2)
    predicted, measured = sum(one.seconds_saved for one in advised), before - mix(1)
    print(
        f"  of {before:.2f} s ({advised[0].seconds:.2f} predicted), {measured:.2f} were saved and "
        f"{predicted:.2f} predicted: {predicted / measured - 1:+.0%}"
    )


def calibrate(options: argparse.Namespace, folder: Path) -> None:
    """Fits the decoding rates of src/layout/cost.cc, as seconds of one worker."""
    workers, rows, times = (1 if options.device == "cpu" else GPU_THREADS), [], []
    for height, width in [(128, 224), (256, 456), (540, 960), (1080, 1920)]:
        for quantizer in (16, 24, 32):
            path = folder / f"{height}-{quantizer}.mp4"
            command = ["ffmpeg", "-v", "error", "-i", str(options.footage), "-frames:v", "64"]
            command += ["-s", f"{width}x{height}", "-preset", "veryfast", "-qp", str(quantizer)]
            subprocess.run([*command, "-bf", "0", str(path)], check=True)
            copies = [path.read_bytes() + bytes(8 * i) for i in range(4 * workers)]
            query = fl.scan(copies).sample(indices=[63]).transform(crop=(0, 0, 16, 16))
            loader = query.to_tensor(device=options.device, threads=workers)
            one_pass(loader)
            times.append(workers / rate(partial(one_pass, loader), 0.5) / 64)
            rows.append([1, 1.5 * height * width, path.stat().st_size / 64])
    weighted = np.array(rows) / np.array(times)[:, None]
    fit = np.linalg.lstsq(weighted, np.ones(len(rows)), rcond=None)[0]
    print("  {:.2g} s a picture, {:.2g} a byte of it, and {:.2g} a coded byte".format(*fit))
    print(f"  the fit is off by at most {np.abs(weighted @ fit - 1).max():.0%}")


def main() -> None:
    parts = {part.__name__: part for part in (frames, clips, shards, advice, calibrate)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a video from which the workloads are encoded")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts)[:-1])
    parser.add_argument("--seconds", type=float, default=1, help="the least length of one timing")
    parser.add_argument("--rounds", type=int, default=3, help="the median of these is reported")
    parser.add_argument("--cache", type=Path, default=BUILD / "workloads")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    fl.show_progress(False)
    print(torch.cuda.get_device_name() if options.device != "cpu" else "CPU", f"with {CORES} cores")
    for name in options.only:
        print(name, flush=True)
        with tempfile.TemporaryDirectory(dir=options.cache) as folder:
            os.environ["FRAMELOOM_CACHE_DIR"] = folder
            parts[name](options, Path(folder))


if __name__ == "__main__":
    main()
