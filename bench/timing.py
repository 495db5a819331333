"""Comparing contenders on a machine whose speed wanders."""

import statistics
import time
from collections.abc import Callable


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def rates(timers: dict[str, Callable[[], float]], count: int, rounds: int) -> dict[str, float]:
    """The median of `count` per second. Contenders take turns, so a slow spell falls on all."""
    results = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: count / statistics.median(one[name] for one in results) for name in timers}
