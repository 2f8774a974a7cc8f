"""Timing, and printing tables."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

# Work is repeated until either is reached, so that slow peers run once and quick pages often.
MAX_REPEATS = 7
BUDGET_SECONDS = 3.0


@dataclass(frozen=True)
class RunOptions:
    scale: float
    shapes: tuple[str, ...]
    all_peers: bool


def time_once(task: Callable[[], object]) -> float:
    started = time.perf_counter()
    task()
    return time.perf_counter() - started


def time_median(task: Callable[[], object], max_repeats: int = MAX_REPEATS) -> float:
    times: list[float] = []
    while len(times) < max_repeats and sum(times) < BUDGET_SECONDS:
        times.append(time_once(task))
    return statistics.median(times)


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def format_lower_target(ratio: float, target: float | None = None) -> str:
    if target is None:
        return f"{ratio:.2f}×"
    return f"{ratio:.2f}× (target ≥ {target:g}×: {_format_outcome(ratio >= target)})"


def format_upper_target(value: float, target: float, unit: str = "×") -> str:
    formatted = f"{value:.2f}" if unit else f"{value:.0f}"
    return f"{formatted}{unit} (target ≤ {target:g}{unit}: {_format_outcome(value <= target)})"


def _format_outcome(met: bool) -> str:
    return "met" if met else "**missed**"


def print_table(
    title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[str]]
) -> None:
    """Each row is printed as soon as it is measured."""
    print(f"\n### {title}\n\n{note}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
