"""Running out of memory is an error, after which the same work gives the right result."""

import subprocess
import sys
from pathlib import Path

import pytest

from footage import AV1, x264, x265

PROGRAM = Path(__file__).with_name("starved_program.py")


@pytest.mark.unsanitized
@pytest.mark.parametrize("options", [x264(), x265(), AV1])
def test_the_process_recovers(options, encode, device):
    path = encode(options, frames=30, size=(720, 1280))
    command = [sys.executable, PROGRAM, path, device]
    # In about one run of 100, glibc itself aborts for want of memory for a thread that is starting.
    for _ in range(3):
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        if "cannot allocate memory for thread-local data" not in done.stderr:
            break
    assert done.returncode == 0, done.stdout + done.stderr
    failed, succeeded = map(int, done.stdout.split())
    assert failed > 0
    assert succeeded > 0
