"""A loader over S3 with latency added to each request, against local files and TorchCodec.

The store is MinIO behind a proxy that delays requests. The two have one core to themselves.
"""

import argparse
import asyncio
import contextlib
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

from contenders import TorchCodec, frameloom_loader, time_frameloom
from timing import rates
from workloads import BUILD, WORKLOADS, Request

sys.path.append(str(BUILD.parent / "tests" / "python"))
from servers import S3_KEY, S3_SECRET, free_address, minio, s3_environment

BUCKET = "clips"


def run_proxy(listen: str, target: str, delay: float, sent: Any) -> None:
    async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, wait: float) -> None:
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(1 << 20):
                # A request is one small write, and its response has not begun.
                await asyncio.sleep(wait)
                sent.value += 0 if wait else len(data)
                writer.write(data)
                await writer.drain()

    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        from_store, to_store = await asyncio.open_connection(*target.split(":"), limit=1 << 20)
        await asyncio.gather(pump(reader, to_store, delay), pump(from_store, writer, 0))

    async def serve() -> None:
        await (await asyncio.start_server(join, *listen.split(":"), backlog=512)).serve_forever()

    asyncio.run(serve())


def allow_anonymous_reads(endpoint: str) -> None:
    """TorchCodec cannot sign requests."""
    rule = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": "s3:GetObject",
        "Resource": f"arn:aws:s3:::{BUCKET}/*",
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
    command = ["curl", "-fsS", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", f"{S3_KEY}:{S3_SECRET}"]
    command += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-X", "PUT", "-d", policy]
    subprocess.run([*command, f"{endpoint}/{BUCKET}?policy="], check=True)


def measure(
    workload: Any, options: argparse.Namespace, files: Any, proxy: str, sent: Any, folder: Path
) -> None:
    cores = len(os.sched_getaffinity(0))
    video = workload.encode(options.footage, BUILD / "workloads")
    local = workload.requests(video, round(options.seconds * workload.per_core * cores), folder)
    keys = [f"{BUCKET}/{Path(request.path).name}" for request in local]
    for key in keys:
        with files.open_output_stream(key) as stream:
            stream.write(video.read_bytes())
    s3, http = (
        [Request(root + key, r.frames) for key, r in zip(keys, local, strict=True)]
        for root in ("s3://", f"{proxy}/")
    )

    os.sync()
    before = sent.value
    time_frameloom(s3, "cpu")
    fetched = sent.value - before
    closures = frameloom_loader(local, "cpu").explain().to_dict().bytes
    timers = {
        "local": lambda: time_frameloom(local, "cpu", batch_size=options.batch),
        "s3": lambda: time_frameloom(s3, "cpu", batch_size=options.batch),
    }
    if not options.no_peer:
        trial = http[: 16 * cores]
        times = {
            peer: peer.time(trial, "cpu", [])
            for peer in (TorchCodec(n * cores) for n in (1, 4, 16))
        }
        best = min(times, key=times.__getitem__)
        timers["torchcodec"] = lambda: best.time(http, "cpu", [])
        few, plain = http[: 4 * cores], TorchCodec(cores, seek_mode="exact")
        timers["plain"] = lambda: plain.time(few, "cpu", []) * len(http) / len(few)
    rate = rates(timers, len(local), options.rounds)
    row = f"{workload.name:20} local {rate['local']:6.2f}  s3 {rate['s3']:6.2f}"
    row += f" ({rate['s3'] / rate['local']:.0%})"
    row += f"  fetched {fetched / closures:.2f}x the closures"
    if not options.no_peer:
        row += f"  torchcodec {rate['torchcodec']:6.2f} ({rate['s3'] / rate['torchcodec']:.1f}x,"
        row += f" {best.threads} threads)"
        row += f"  with its defaults {rate['plain']:6.2f} ({rate['s3'] / rate['plain']:.1f}x)"
    print(row, flush=True)
    files.delete_dir_contents(BUCKET)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("--latency", type=float, default=0.03)
    parser.add_argument("--only", default="", help="run the workloads with this in their name")
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(1)
    listen, sent = free_address(), multiprocessing.RawValue("q", 0)
    os.environ |= s3_environment(f"http://{listen}")
    store_core, *loader_cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [store_core])
    with tempfile.TemporaryDirectory() as folder, minio(Path(folder)) as (endpoint, files):
        arguments = (listen, endpoint.removeprefix("http://"), options.latency, sent)
        multiprocessing.Process(target=run_proxy, args=arguments, daemon=True).start()
        os.sched_setaffinity(0, loader_cores)
        files.create_dir(BUCKET)
        allow_anonymous_reads(endpoint)
        print(f"Requests a second with {1000 * options.latency:.0f} ms added to each")
        for workload in WORKLOADS:
            if options.only in workload.name:
                measure(workload, options, files, f"http://{listen}", sent, Path(folder))


if __name__ == "__main__":
    main()
