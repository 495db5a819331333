"""Trains a small clip classifier on a folder with one subfolder of videos for each class.

    python examples/train_classifier.py videos/ run/
    torchrun --nproc-per-node 8 examples/train_classifier.py videos/ run/

It saves a checkpoint as it goes, and another run goes on from there with any number of ranks.
"""

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

import frameloom as fl


def network(classes: int) -> nn.Module:
    layers = []
    for before, after in [(3, 16), (16, 32), (32, 64)]:
        layers += [nn.Conv3d(before, after, 3, (1, 2, 2), 1), nn.GroupNorm(4, after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(64, classes))


def labelled_clips(videos: Path, run: Path) -> tuple[fl.Query, int]:
    """Every rank may do this at once: what one has added, the others leave as it is."""
    project = fl.Project.create(run / "project", exist_ok=True)
    folders = sorted(path for path in videos.glob("[!.]*") if path.is_dir())
    for target, folder in enumerate(folders):
        project.add_media("clips", folder, columns={"target": target})
    return project.visual.select("media.target"), len(folders)


def predict(model: nn.Module, batch: fl.Batch) -> tuple[torch.Tensor, torch.Tensor]:
    targets = torch.tensor(batch.columns["target"], device=batch.data.device)
    return model(batch.data.transpose(1, 2)), targets


@torch.no_grad()
def accuracy(model: nn.Module, loader: fl.Loader, device: str) -> tuple[float, int]:
    """Each clip counts once, whatever the number of ranks."""
    counts = torch.zeros(2, device=device)
    for batch in loader:
        logits, targets = predict(model, batch)
        counts[0] += (logits.argmax(1) == targets).sum()
        counts[1] += len(batch)
    if dist.is_initialized():
        dist.all_reduce(counts)
    return float(counts[0] / counts[1]), int(counts[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("videos", type=Path)
    parser.add_argument("run", type=Path, help="a folder for the project and the checkpoint")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch", type=int, default=16, help="for each rank")
    parser.add_argument("--size", type=int, default=112)
    parser.add_argument("--clip", default="1s")
    parser.add_argument("--save-every", type=int, default=200, help="steps")
    options = parser.parse_args()

    device = f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu"
    if device != "cpu":
        torch.cuda.set_device(device)
    if dist.is_torchelastic_launched():
        dist.init_process_group("gloo" if device == "cpu" else "nccl")
    clips, classes = labelled_clips(options.videos, options.run)
    training, held_out = clips.split(0.8, 0.2)
    sampling = {"clip": options.clip, "fps": 8, "short": "loop"}
    shape = {"resize": (options.size, options.size), "normalize": "imagenet"}
    train = (
        training.sample(**sampling)
        .transform(crop="random_resized", **shape)
        .to_tensor(options.batch, device=device, shuffle=True, drop_last=True)
    )
    test = (
        held_out.sample(**sampling, start="center")
        .transform(crop="center", **shape)
        .to_tensor(options.batch, device=device)
    )
    if not (len(train) and len(test)):
        parser.error("there are too few videos for a whole batch and a held-out clip")

    torch.manual_seed(0)
    model = network(classes).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    parts = {"model": model, "optimizer": optimizer, "loader": train}
    checkpoint = options.run / "checkpoint.pt"
    if checkpoint.exists():
        for name, state in torch.load(checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)
    shared = nn.parallel.DistributedDataParallel(model) if dist.is_initialized() else model

    def save() -> None:
        if train.rank == 0:
            draft = checkpoint.with_suffix(".part")
            torch.save({name: part.state_dict() for name, part in parts.items()}, draft)
            draft.replace(checkpoint)

    for epoch in range(train.state_dict()["epoch"], options.epochs):
        for step, batch in enumerate(train, 1):
            optimizer.zero_grad()
            nn.functional.cross_entropy(*predict(shared, batch)).backward()
            optimizer.step()
            if step % options.save_every == 0:
                save()
        save()
        share, count = accuracy(model, test, device)
        if train.rank == 0:
            print(f"epoch {epoch}: {share:.0%} of {count} held-out clips", flush=True)
    if dist.is_initialized():
        # A group that outlives this call can abort the exit, when its threads free a tensor.
        del shared
        dist.barrier()
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
