"""Live channels of 1080p60 H.264 to 720p tensors, beside a TorchCodec and torch pipeline.

Both resize, apply a colour matrix and levels, blur and sharpen, and return bytes. A run is steady
if no channel drops a frame or falls below 59.9 a second.
"""

import argparse
import itertools
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

import frameloom as fl
from contenders import time_limit
from workloads import Request

FPS, FRAMES, SIZE, MAX_DELAY = 60, 600, (720, 1280), 0.1
MATRIX = [[1.1, -0.05, -0.05], [-0.05, 1.1, -0.05], [-0.05, -0.05, 1.1]]
BLACK, WHITE, SIGMA, AMOUNT = 8, 245, 1, 0.8
EFFECTS = [fl.ColorMatrix(MATRIX), fl.Levels(BLACK, WHITE), fl.Blur(SIGMA), fl.Sharpen(AMOUNT)]


def encode(footage: Path, folder: Path, b_frames: int) -> Path:
    """As a camera would send it: a keyframe every two seconds, at 8 Mbit/s."""
    path = folder / f"{footage.stem}-live-b{b_frames}.mp4"
    if not path.exists():
        command = ["ffmpeg", "-v", "error", "-y", "-stream_loop", "-1", "-i", str(footage), "-an"]
        command += ["-vf", f"setpts=N/{FPS}/TB,scale=1920:1080", "-r", str(FPS)]
        command += ["-frames:v", str(FRAMES), "-c:v", "libx264", "-preset", "veryfast"]
        command += ["-b:v", "8M", "-g", "120", "-sc_threshold", "0", "-bf", str(b_frames)]
        subprocess.run([*command, "-f", "mp4", f"{path}.part"], check=True)
        os.replace(f"{path}.part", path)
    return path


class TorchStages:
    def __init__(self, device: str) -> None:
        self.dtype = torch.float32 if device == "cpu" else torch.float16
        weights = torch.exp(-(torch.arange(-3.0 * SIGMA, 3 * SIGMA + 1) ** 2) / (2 * SIGMA**2))
        self.weights = (weights / weights.sum()).repeat(3, 1, 1, 1).to(device, self.dtype)
        self.matrix = torch.tensor(MATRIX).to(device, self.dtype)[..., None, None]

    def blur(self, x: torch.Tensor) -> torch.Tensor:
        x = functional.conv2d(
            functional.pad(x, [3 * SIGMA] * 4, "replicate"), self.weights, groups=3
        )
        return functional.conv2d(x, self.weights.transpose(2, 3), groups=3)

    def __call__(self, frame: torch.Tensor) -> torch.Tensor:
        # On the CPU, torch resizes bytes fastest.
        x = frame[None].to(self.dtype) if frame.is_cuda else frame[None]
        x = functional.interpolate(x, SIZE, mode="bilinear", antialias=True).to(self.dtype)
        x = functional.conv2d(x, self.matrix).clamp_(0, 255)
        x = self.blur(x.sub_(BLACK).mul_(255 / (WHITE - BLACK)).clamp_(0, 255))
        return torch.lerp(x, self.blur(x), -AMOUNT).clamp_(0, 255).round_().byte()


def baseline(path: Path, count: int, seconds: float, device: str) -> dict:
    """A thread, a decoder and a stream for each channel. One that is late skips to the present."""
    from torchcodec.decoders import VideoDecoder

    torch.set_num_threads(max(1, len(os.sched_getaffinity(0)) // count))
    stages, latencies, start = TorchStages(device), [[] for _ in range(count)], []
    ready = threading.Barrier(count, lambda: start.append(time.perf_counter()))

    def channel(mine: list[float]) -> None:
        stream = torch.cuda.Stream() if device != "cpu" else None
        decoder = VideoDecoder(path, device=device, num_ffmpeg_threads=1)
        with torch.cuda.stream(stream), torch.inference_mode():
            stages(decoder[0])
            ready.wait()
            frame = 1
            while frame <= seconds * FPS:
                due = start[0] + frame / FPS
                time.sleep(max(0, due - time.perf_counter()))
                stages(decoder[frame % FRAMES])
                if stream:
                    stream.synchronize()
                mine.append(late := time.perf_counter() - due)
                frame += int(late * FPS) if late > MAX_DELAY else 1

    threads = [threading.Thread(target=channel, args=(mine,)) for mine in latencies]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    frames = sum(map(len, latencies))
    return {
        "frames": frames,
        "least fps": min(map(len, latencies)) / seconds,
        "dropped": count * int(seconds * FPS) - frames,
        "p99 ms": 1000 * np.percentile(np.concatenate(latencies), 99),
    }


def ours(path: Path, count: int, seconds: float, device: str, **more) -> dict:
    stagger, used = more.pop("stagger", False), []
    options = {"resize": SIZE, "effects": EFFECTS, "loop": True, "array": "torch"} | more
    with fl.live(
        [path] * (1 if stagger else count), device=device, seconds=seconds, **options
    ) as live:
        next(live)
        late = [path] * (count - 1 if stagger else 0)
        (
            adder := threading.Thread(
                target=lambda: [(time.sleep(0.0731), live.add(p)) for p in late]
            )
        ).start()
        settled = next_sample = time.perf_counter() + 2 + 0.1 * len(late)
        cpu = time.process_time()
        for _ in live:
            if device != "cpu" and time.perf_counter() > next_sample:
                next_sample = settled + len(used) + 1
                free, total = torch.cuda.mem_get_info()
                used.append((total - free, torch.cuda.memory_stats()["num_device_alloc"]))
        cpu = time.process_time() - cpu
        adder.join()
    stats = live.stats
    result = {
        "frames": stats.frames,
        "least fps": min(one.fps for one in stats.channels),
        "most fps": max(one.fps for one in stats.channels),
        "dropped": stats.dropped + sum(one.dropped for one in stats.outputs),
        "p50 ms": stats.latency_ms.p50,
        "p99 ms": max(one.latency_ms.p99 for one in stats.channels),
        "max ms": stats.latency_ms.max,
        "jitter p99 ms": max(one.jitter_ms.p99 for one in stats.channels),
        "batches a second": stats.batches / stats.seconds,
        "cores": cpu / stats.seconds,
        "late allocations": stats.allocations_after_warmup,
    }
    if used:
        memory, allocations = np.array(used).T
        result["late allocations"] += int(np.ptp(allocations))
        result |= {"GPU GB": memory.max() / 1e9, "GPU swing %": 100 * np.ptp(memory) / memory.max()}
        result |= {"launches a frame": stats.launches_per_frame, "to host": stats.bytes_to_host}
    return result


def recording(*arguments) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        return ours(*arguments, output=folder)


def report(name: str, count: int, result: dict) -> bool:
    # A short run's rate is off by the latency of its last frame.
    slack = max(0.1, FPS * FPS * MAX_DELAY * count / max(result["frames"], 1))
    steady = result["dropped"] == 0 and result["least fps"] >= FPS - slack
    figures = ", ".join(f"{key} {round(value, 2)}" for key, value in result.items())
    print(f"{name} x{count}: {'steady' if steady else 'NOT steady'}; {figures}", flush=True)
    return steady


def most_steady(run, path: Path, guess: int, seconds: float, device: str) -> None:
    """Steps from a guess by a twelfth, until the verdict changes."""
    verdicts, count = {}, guess
    while count > 0 and len(set(verdicts.values())) < 2:
        verdicts[count] = report(run.__name__, count, run(path, count, seconds, device))
        count += max(1, guess // 12) * (1 if verdicts[count] else -1)
    print(f"{run.__name__}: {max([0, *(n for n in verdicts if verdicts[n])])} steady channels")


def count_gpu_work(run, path: Path, count: int) -> None:
    """By the driver's own records, so the decoders' kernels count too."""
    profile = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    with profile:
        frames = run(path, count, 2, "cuda")["frames"]
    events = [event for event in profile.events() if event.device_type.name == "CUDA"]
    counts, times = Counter(), Counter()
    for event in events:
        counts[event.name[:60]] += 1 / frames
        times[event.name[:60]] += event.device_time / frames
    kernels = sum(n for name, n in counts.items() if not name.startswith("Mem"))
    print(f"{run.__name__}: {kernels:.2f} kernels a frame")
    for name, each in counts.most_common():
        print(f"  {each:6.2f} a frame, {times[name]:7.1f} us  {name}")


def decode_limit(path: Path, device: str) -> float:
    threads = len(os.sched_getaffinity(0)) if device == "cpu" else 14
    requests = [Request(str(path), list(range(FRAMES)))] * threads
    return threads * FRAMES / time_limit(requests, device, threads) / FPS


def check_same_pixels(path: Path, device: str) -> None:
    frame = fl.Video(path).read([0], device=device, array="torch").data[0]
    with fl.live(path, device=device, resize=SIZE, effects=EFFECTS, array="torch") as live:
        gap = (next(live).data.float() - TorchStages(device)(frame)).abs()
    print(f"the two pipelines differ by {gap.mean():.2f} levels on average")
    assert gap.mean() < 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--b-frames", type=int, default=0)
    parser.add_argument("--folder", type=Path, default=Path("build/workloads"))
    parser.add_argument("--channels", type=int, nargs="*", default=[], help="run both with so many")
    parser.add_argument("--staggered", type=int, nargs="*", default=[], help="add them one by one")
    parser.add_argument("--traced", type=int, help="run so many with and without a trace")
    parser.add_argument("--launches", type=int, help="count the GPU work of so many")
    parser.add_argument("--limit", action="store_true", help="what decoding alone allows")
    for name in ("ours", "baseline", "recording"):
        parser.add_argument(f"--most-{name}", type=int, help="search from this guess")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    path, device = encode(given.footage, given.folder, given.b_frames), given.device
    print(torch.cuda.get_device_name() if device != "cpu" else f"{os.cpu_count()} cores")
    check_same_pixels(path, device)
    if given.limit:
        print(f"decoding alone allows {decode_limit(path, device):.1f} channels")
    for count, run in itertools.product(given.channels, (ours, baseline)):
        seconds = given.seconds if run is ours else min(given.seconds, 10)
        report(run.__name__, count, run(path, count, seconds, device))
    for count in given.staggered:
        report("staggered", count, ours(path, count, given.seconds, device, stagger=True))
    for run in (ours, baseline, recording):
        if guess := getattr(given, f"most_{run.__name__}"):
            most_steady(run, path, guess, min(given.seconds, 10), device)
    for run in (ours, baseline) if given.launches else ():
        count_gpu_work(run, path, given.launches)
    for _ in range(3 if given.traced else 0):
        report("untraced", given.traced, ours(path, given.traced, min(given.seconds, 10), device))
        with fl.trace():
            report("traced", given.traced, ours(path, given.traced, min(given.seconds, 10), device))


if __name__ == "__main__":
    main()
