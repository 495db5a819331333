"""Milliseconds of a whole training step on a GPU, decoding included, with and without a stem.

A batch is 16 clips of 16 frames at 224x224 with random crops. The models take each frame as an
image, under bfloat16 autocast with channels last.
"""

import argparse
import functools
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
import torchvision
from torch import nn

import frameloom as fl
from timing import rates, seconds
from workloads import SIZE, WORKLOADS

CLIPS, FRAMES = 16, 16
MODELS = {"resnet18": "conv1", "vit_b_16": "conv_proj"}


def trainer(name: str, fused: bool) -> Callable[[Iterable[Any]], None]:
    model = torchvision.models.get_model(name).to("cuda", memory_format=torch.channels_last)
    stem = fl.torch.fuse(getattr(model, MODELS[name]))
    if fused:
        setattr(model, MODELS[name], stem)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, fused=True)
    classes = torch.randint(1000, (CLIPS * FRAMES,), device="cuda")

    def train(batches: Iterable[Any]) -> None:
        for batch in batches:
            given = (
                stem.prepare(batch).each_frame()
                if fused
                else batch.data.flatten(0, 1).movedim(-1, 1)
            )
            with torch.autocast("cuda", torch.bfloat16):
                loss = nn.functional.cross_entropy(model(given), classes)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        torch.cuda.synchronize()

    return train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a video from which the workloads are encoded")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--cache", type=Path, default=Path("build/workloads"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    torch.backends.cudnn.benchmark = True
    print(torch.cuda.get_device_name(), "torch", torch.__version__)
    for workload in WORKLOADS[1:3]:
        video = workload.encode(options.footage, options.cache)
        with tempfile.TemporaryDirectory() as folder:
            requests = workload.requests(video, CLIPS * options.steps, Path(folder))
            query = fl.scan([request.path for request in requests]).sample(clip=FRAMES / 30, fps=30)
            query = query.transform(crop="random_resized", resize=SIZE, normalize="imagenet")
            loaders = {
                False: query.to_tensor(
                    CLIPS, device="cuda", dtype="bfloat16", layout="channels_last"
                ),
                True: query.to_tensor(CLIPS, device="cuda", format="yuv"),
            }
            for name in MODELS:
                timers = {}
                for fused, loader in loaders.items():
                    train, kind = trainer(name, fused), "stem" if fused else "regular"
                    ready = list(loader)
                    train(ready)
                    timers[kind] = functools.partial(seconds, functools.partial(train, loader))
                    timers[f"{kind}, decoded already"] = functools.partial(
                        seconds, functools.partial(train, ready)
                    )
                result = rates(timers, options.steps, 3)
                figures = " | ".join(f"{kind} {1000 / rate:.1f}" for kind, rate in result.items())
                print(f"{workload.name} {name} | {figures}", flush=True)


if __name__ == "__main__":
    main()
