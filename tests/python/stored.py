"""What the tests of layouts share."""

import itertools
from pathlib import Path

import numpy as np

import frameloom as fl
from footage import host, x264

LONG_GOP = x264(gop=250)

_numbers = itertools.count()


def project_with(folder, *sources, **options):
    project = fl.Project.create(folder / f"project-{next(_numbers)}")
    project.add_media("d", sources, **options)
    return project


def psnr(a, b):
    error = np.mean((host(a).astype(np.float64) - host(b)) ** 2)
    return np.inf if error == 0 else 10 * np.log10(255**2 / error)


def first(query, batch=64, **options):
    return next(iter(query.to_tensor(batch, **options)))


def served(batch):
    """The layout of each sample, or None."""
    return [sample.get("layout") for sample in batch.manifest["samples"]]


def reasons(query, batch=1, **options):
    """By layout, as one text."""
    layouts = query.explain(batch, **options).to_dict().layouts
    return {layout.id: " ".join(layout.reasons) for layout in layouts}


def files(project, layout=None):
    (made,) = (one for one in project.layouts(pieces=True) if not layout or one.id == layout.id)
    return [Path(piece.file) for piece in made.pieces]
