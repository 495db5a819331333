"""The `frameloom` command, which is written in C++."""

import os
import signal
import sys

import frameloom._core as _core
from frameloom.models import recorded_model


def _embed_text(model: str, recipe: str, text: str) -> list[float]:
    return list(recorded_model("", model, recipe).embed_text(text).tolist())


def main() -> int:
    # Python's handlers would only run once the command had returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    status: int = _core.run_cli([os.fsencode(argument) for argument in sys.argv[1:]], _embed_text)
    return status


if __name__ == "__main__":
    sys.exit(main())
