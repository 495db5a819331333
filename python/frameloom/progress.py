"""The bar that long work shows."""

import sys

import frameloom._core as _core


def _write(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


def show_progress(show: bool = True) -> None:
    """Shows or hides progress on standard error. By default terminals and notebooks show it."""
    _core.set_progress_sink(_write if show else None)


if "ipykernel" in sys.modules:
    show_progress()
