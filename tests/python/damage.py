"""Seeded ways to damage a file, and the child process that tries them under caps."""

import json
import os
import random
import re
import resource
import signal
import subprocess
import sys
import traceback

ADDRESS_SPACE, CPU_SECONDS, WAITING_SECONDS = 4 << 30, 5, 120
EXTREMES = [
    0,
    1,
    -1,
    7,
    0.5,
    65536,
    10**6,
    2**31 - 1,
    2**31,
    2**32,
    2**63 - 1,
    2**64,
    1e308,
    1e-320,
]
OTHER_VALUES = [None, True, "", "x", "1", "é\0", [], [0], [[]], {}, {"": 0}, float("nan")]


def cut(data, draw):
    return data[: draw.randrange(len(data))]


def overwritten(data, draw, start=0, end=None):
    """Of the same length, and changed only from `start` to `end`."""
    end = len(data) if end is None else end
    at = draw.randrange(start, end)
    new = draw.choice(
        [
            bytes([data[at] ^ 1 << draw.randrange(8)]),
            bytes([data[at] ^ 1 << draw.randrange(8)]),
            draw.randbytes(draw.choice([1, 4, 32])),
            draw.choice([b"\0", b"\xff"]) * draw.choice([1, 4, 8, 512]),
            b"\x7f\xff\xff\xff",
        ]
    )[: end - at]
    return data[:at] + new + data[at + len(new) :]


def in_a_header(data, draw):
    """Headers are at the ends of a file, and a small part of it."""
    return overwritten(
        data, draw, *draw.choice([(0, min(len(data), 600)), (max(0, len(data) - 900),)])
    )


def shifted(data, draw):
    """With a stretch left out or repeated."""
    at, size = draw.randrange(len(data)), draw.choice([1, 3, 16, 188])
    return data[:at] + data[at : at + size] * draw.choice([0, 2]) + data[at + size :]


def with_another_number(data, draw):
    number = draw.choice(list(re.finditer(rb"[\d.]+|$", data)))
    new = str(draw.choice([*EXTREMES, "nan", "inf", "", "-"])).encode()
    return data[: number.start()] + new + data[number.end() :]


def with_another_value(data, draw):
    """Still JSON, with one value changed, left out or nested deeply."""

    def places(value):
        keys = (
            value
            if isinstance(value, dict)
            else range(len(value))
            if isinstance(value, list)
            else ()
        )
        for key in keys:
            yield value, key
            yield from places(value[key])

    root = [json.loads(data)]
    owner, key = draw.choice(list(places(root)))
    owner[key] = draw.choice([*EXTREMES, *OTHER_VALUES, "deep"])
    if owner is not root and draw.random() < 0.15:
        del owner[key]
    return json.dumps(root[0]).replace('"deep"', "[" * 50_000 + "]" * 50_000).encode()


OF_BYTES = [cut, overwritten, overwritten, in_a_header, in_a_header, shifted]
OF_TEXT = [cut, overwritten, shifted, with_another_number, with_another_number]
OF_JSON = [*OF_TEXT, *[with_another_value] * 6]


def outcomes(kind, folder, seed, count):
    """(case, outcome) for each case. The outcome of a fault begins with "FAULT"."""
    found = []
    while len(found) < count:
        command = [sys.executable, __file__, kind, *map(str, (folder, seed, len(found), count))]
        child = subprocess.run(command, capture_output=True, text=True, errors="replace")
        lines = [json.loads(line) for line in child.stdout.splitlines()]
        assert lines, child.stderr
        ending = f"FAULT: the process ended with {child.returncode}: {child.stderr[-500:]}"
        found += zip(lines[::2], [*lines[1::2], ending], strict=False)
    return found


def _try_cases(kind, folder, seed, first, end):
    import damage_cases

    if "ASAN_OPTIONS" not in os.environ:  # A sanitizer maps terabytes.
        resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    cases = damage_cases.KINDS[kind](folder)
    for number in range(int(first), int(end)):
        name, attempt = cases.draw(random.Random(f"{seed} {number}"))
        print(json.dumps(f"{number} {name}"), flush=True)
        # Both signals end the process.
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        signal.alarm(WAITING_SECONDS)
        try:
            outcome = attempt()
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            outcome = f"FAULT: {error!r:.300} in {place.name}, line {place.lineno}"
        print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    _try_cases(*sys.argv[1:])
