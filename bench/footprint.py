"""The time to index a one-hour MP4 file, and the loader's memory beyond its batches at 1080p."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import torch

import frameloom as fl
from contenders import frameloom_loader
from workloads import BUILD, FPS, FRAMES, WORKLOADS

MB = 1e6


def milliseconds_to_open(video: Path, folder: Path) -> float:
    hour = folder / "hour.mp4"
    loops = ["-stream_loop", str(3600 * FPS // FRAMES - 1), "-i", str(video)]
    subprocess.run(["ffmpeg", "-v", "error", *loops, "-c", "copy", str(hour)], check=True)
    times = []
    for _ in range(21):
        start = time.perf_counter()
        frames = len(fl.Video(hour))
        times.append(time.perf_counter() - start)
        if frames != 3600 * FPS:
            raise RuntimeError(f"the file has {frames} frames")
    return 1000 * statistics.median(times)


def host_bytes(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def gpu_bytes_outside_torch(device: str) -> int:
    free, total = torch.cuda.mem_get_info(device)
    return total - free - torch.cuda.memory_reserved(device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a video from which the workloads are encoded")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--decoder", default="auto")
    parser.add_argument("--cache", type=Path, default=BUILD / "workloads")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    device, on_gpu = options.device, options.device != "cpu"

    with tempfile.TemporaryDirectory() as name:
        clips, folder = WORKLOADS[0], Path(name)
        requests = clips.requests(clips.encode(options.footage, options.cache), 64, folder)
        gpu_before = gpu_bytes_outside_torch(device) if on_gpu else 0
        host_before = host_bytes("VmRSS")
        (batch,) = frameloom_loader(requests, device, options.decoder)
        host = host_bytes("VmHWM") - host_before - (0 if on_gpu else batch.data.nbytes)
        print(f"host memory at its peak, beyond the batch: {host / MB:.0f} MB")
        if on_gpu:
            gpu = gpu_bytes_outside_torch(device) - gpu_before
            print(f"GPU memory beyond the batch and the CUDA context: {gpu / MB:.0f} MB")
        small = WORKLOADS[2].encode(options.footage, options.cache)
        print(f"opening one hour: {milliseconds_to_open(small, folder):.1f} ms")


if __name__ == "__main__":
    main()
