"""Milliseconds of a first layer from NV12 on a GPU: our three plans, torch's best, and the floor.

Each figure is the median of a CUDA graph's replays. The graph takes several batches of random
planes in turn, more than L2 holds, and keeps all their results.
"""

import argparse
import functools
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

import frameloom as fl
from timing import seconds
from torch_stems import peers

PLANS = ["composed", "split", "fused"]
ROTATED_BYTES = 200 << 20
SIZE = (224, 224)

STEMS: dict[str, Callable[[], nn.Module]] = {
    "1x1 to 8": lambda: nn.Conv2d(3, 8, 1, bias=False),
    "1x1 to 64": lambda: nn.Conv2d(3, 64, 1, bias=False),
    "3x3/2 to 32": lambda: nn.Conv2d(3, 32, 3, 2, 1, bias=False),
    "4x4/4 to 96": lambda: nn.Conv2d(3, 96, 4, 4),
    "7x7/2 to 64": lambda: nn.Conv2d(3, 64, 7, 2, 3, bias=False),
    "14x14 to 768": lambda: nn.Conv2d(3, 768, 14, 14),
    "16x16 to 768": lambda: nn.Conv2d(3, 768, 16, 16),
    "2x16x16 to 768": lambda: nn.Conv3d(3, 768, (2, 16, 16), (2, 16, 16)),
}
FIRST, LAST = "channels_first", "channels_last"
# The convolution, frames, source, resize, dtype and layout.
UNTUNED: list[tuple[Any, ...]] = [
    (nn.Conv2d(3, 64, 7, 2, 3), 256, (480, 854), SIZE, torch.float16, FIRST),
    (nn.Conv2d(3, 64, 7, 2, 3), 128, (256, 340), SIZE, torch.float32, FIRST),
    (nn.Conv2d(3, 768, 16, 16), 256, (720, 1280), SIZE, torch.bfloat16, FIRST),
    (nn.Conv2d(3, 64, 3, 1, 1), 64, (360, 640), SIZE, torch.bfloat16, LAST),
    (nn.Conv2d(3, 48, 6, 2, 2), 32, (1080, 1920), (384, 640), torch.float16, LAST),
    (nn.Conv2d(3, 32, 3, 2), 128, (375, 500), (299, 299), torch.float16, FIRST),
    (nn.Conv2d(3, 64, 11, 4, 2), 256, (256, 256), None, torch.float16, LAST),
    (nn.Conv2d(3, 20, 5, 1, 4, 2), 8, (720, 1280), None, torch.float32, LAST),
    (nn.Conv2d(3, 1152, 32, 32), 64, (2160, 3840), (384, 384), torch.bfloat16, LAST),
    (nn.Conv2d(3, 16, 3, 2, 1), 1, (240, 426), SIZE, torch.float16, FIRST),
    (
        nn.Conv3d(3, 64, (3, 7, 7), (1, 2, 2), (1, 3, 3)),
        256,
        (256, 454),
        (112, 112),
        torch.float16,
        FIRST,
    ),
    (
        nn.Conv3d(3, 96, (3, 7, 7), (2, 4, 4), (1, 3, 3)),
        256,
        (360, 640),
        SIZE,
        torch.bfloat16,
        LAST,
    ),
]


def milliseconds(work: Callable[[Any], Any], inputs: Sequence[Any], replays: int = 15) -> float:
    work(inputs[0])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [work(one) for one in inputs]
    times = []
    for _ in range(replays):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        graph.replay()  # Keeps the GPU busy while the timed replay is being queued.
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / len(results))
    return statistics.median(times)


def eager_milliseconds(work: Callable[[Any], Any], inputs: Sequence[Any]) -> float:
    """Without a graph, so that Python's share shows."""

    def all_of_them() -> None:
        for one in inputs:
            work(one)
        torch.cuda.synchronize()

    return statistics.median(seconds(all_of_them) for _ in range(7)) * 1000 / len(inputs)


@functools.lru_cache(1)
def random_batches(frames: int, source: tuple[int, int]) -> list[Any]:
    """Clips of 16 frames, where there are as many."""
    height, width = source
    shape = (frames // 16, 16) if frames >= 16 else (1, frames)
    count = min(max(2, -(-ROTATED_BYTES * 2 // (3 * frames * height * width))), 32)

    def noise(*rest: int) -> torch.Tensor:
        return torch.randint(0, 256, (*shape, *rest), dtype=torch.uint8, device="cuda")

    halves = (height + 1) // 2, (width + 1) // 2
    return [fl.torch.nv12(noise(height, width), noise(*halves, 2)) for _ in range(count)]


def row(
    conv: nn.Module,
    frames: int,
    source: tuple[int, int],
    resize: tuple[int, int] | None,
    dtype: torch.dtype,
    layout: str,
    with_peers: bool,
) -> None:
    conv = conv.to("cuda", dtype)
    batches = random_batches(frames, source)
    times: dict[str, float] = {}
    for plan in [*PLANS, "auto"]:
        stem = fl.torch.fuse(conv, resize=resize, normalize="imagenet", layout=layout, plan=plan)
        prepared = [stem.prepare(batch) for batch in batches]
        try:
            times[plan] = milliseconds(stem, prepared)
        except ValueError:
            times[plan] = torch.inf
    result = stem(batches[0])
    floor = milliseconds(lambda _: torch.empty_like(result).fill_(1), batches)
    line = (
        f"{stem.extra_repr().split(',')[0]} | {frames} x {source} | {str(dtype)[6:]} {layout[9:]}"
    )
    line += "".join(f" | {plan} {times[plan]:.4f}" for plan in PLANS) + f" | write {floor:.4f}"
    line += f" | chose {stem.plan.name} {times['auto'] / min(times[plan] for plan in PLANS):.2f}"
    line += f" | eager {eager_milliseconds(stem, batches):.4f}"
    if with_peers:
        rivals = {
            name: milliseconds(run, batches, 5)
            for name, run in peers(conv, batches[0], resize, result).items()
        }
        best = min(rivals, key=rivals.__getitem__)
        line += f" | torch {rivals[best]:.4f} ({best}) {rivals[best] / times['auto']:.2f}x"
    print(line, flush=True)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tables = ["4k", "1080p", "320p", "224p", "untuned"]
    parser.add_argument("tables", nargs="*", default=tables, help=", ".join(tables))
    parser.add_argument("--no-peers", action="store_true", help="spares torch's compilations")
    arguments = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    print(torch.cuda.get_device_name(), "torch", torch.__version__)
    sources = {"1080p": (1080, 1920), "320p": (320, 568), "224p": SIZE}
    for table in arguments.tables:
        if table == "untuned":
            cases = UNTUNED
        elif table == "4k":
            cases = [
                (STEMS[name](), 1, (2160, 3840), None, torch.float16, layout)
                for name in list(STEMS)[:2]
                for layout in (LAST, FIRST)
            ]
        else:
            cases = [
                (make(), 512, sources[table], SIZE, torch.float16, LAST) for make in STEMS.values()
            ]
        for case in cases:
            row(*case, with_peers=table != "untuned" and not arguments.no_peers)


if __name__ == "__main__":
    main()
