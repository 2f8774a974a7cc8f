"""The summary JSON against the fastest peer, in alternating runs."""

import json
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from .data import MEAN, Shape, prepare_shape
from .measure import RunOptions, format_duration, format_lower_target, print_table, time_median
from .peer_steps import time_fit
from .peers import PEERS, PRINCE, list_peers
from .server import Client, start_server

# The least ratio of the fastest peer's time to ours. These are the default shapes.
TARGETS = {
    "long_vectors": 1,
    "where": 1.5,
    "vectors": 2,
    "wide": 2,
    "missing": 2,
    "tall": 2,
    "text": 2,
}
NEW_FILTER_TARGET = 6
ROUND_COUNT = 5
# After one trial each, only peers within this factor of the fastest are run again.
CONTENDER_FACTOR = 1.15
# BLAS threads spin for a while after their work, and would slow the next run down.
PAUSE_SECONDS = 0.15


@cache
def time_plain_summary(shape: Shape) -> float:
    """Our median seconds without a cache."""
    with start_server(shape.path, cache_mb=0) as client:
        client.get(shape.build_url(".json"))
        return time_median(partial(client.get, shape.build_url(".json")), max_repeats=5)


def run_section(options: RunOptions) -> None:
    print_table(
        "Summary JSON",
        "Over HTTP, after one request that starts the workers, and with `cache_mb: 0` except for "
        f"new filters. Each peer has a trial, then the fastest alternate with us for {ROUND_COUNT} "
        "rounds. Peers are timed in process, use scikit-learn's default solver, only cast text, "
        "and do not read the category. Every answer is checked against ours.",
        ["Table", "Ours", "Fastest peer", "Its time", "Ratio", "Range of the rounds"],
        _iter_rows(options),
    )


def _iter_rows(options: RunOptions) -> Iterator[list[str]]:
    for name in options.shapes:
        shape = prepare_shape(name, options.scale)
        with start_server(shape.path, cache_mb=0) as client:
            yield _compare_rounds(client, [shape] * (ROUND_COUNT + 1), TARGETS.get(name), options)
        if name in NEW_FILTERS:
            with start_server(shape.path) as client:
                client.get(shape.build_url(".json"))
                shapes = [NEW_FILTERS[name](shape, index) for index in range(ROUND_COUNT + 1)]
                yield _compare_rounds(client, shapes, NEW_FILTER_TARGET, options)


def _add_threshold_filter(shape: Shape, index: int) -> Shape:
    threshold, note = MEAN + index / 1000, " already read: a new filter keeping half"
    return replace(shape, where=f"x1 > {threshold}", filters=f"x1__gt={threshold}", note=note)


def _add_facet_filter(shape: Shape, index: int) -> Shape:
    """No row has the second level, which only makes the filter new to the cache."""
    note = " already read: a new facet keeping a third"
    return replace(shape, where="kind = 'c'", filters=f"kind__in=c,absent{index}", note=note)


NEW_FILTERS = {"tall": _add_threshold_filter, "missing": _add_facet_filter}


def _compare_rounds(
    client: Client, shapes: Sequence[Shape], target: float | None, options: RunOptions
) -> list[str]:
    """The first of `shapes` is the trial, and each of the others is a round."""
    _seconds, trial = _run_round(client, shapes[0], list_peers(shapes[0], options.all_peers))
    contenders = [peer for peer in trial if trial[peer] <= CONTENDER_FACTOR * min(trial.values())]
    rounds = [_run_round(client, shape, contenders) for shape in shapes[1:]]
    our_seconds = statistics.median(seconds for seconds, _peers in rounds)
    medians = {peer: statistics.median(times[peer] for _, times in rounds) for peer in contenders}
    fastest = min(medians, key=medians.__getitem__)
    ratios = [times[fastest] / seconds for seconds, times in rounds]
    other_timings = [f"{peer}: {format_duration(trial[peer])}" for peer in trial if peer != fastest]
    return [
        shapes[0].title,
        format_duration(our_seconds),
        f"{fastest} ({'; '.join(other_timings)})" if options.all_peers else fastest,
        format_duration(medians[fastest]),
        format_lower_target(medians[fastest] / our_seconds, target),
        f"{min(ratios):.2f}–{max(ratios):.2f}×",
    ]


def _run_round(
    client: Client, shape: Shape, peers: Sequence[str]
) -> tuple[float, dict[str, float]]:
    """Our seconds, and each peer's."""

    def fetch_percentages() -> list[float]:
        components = json.loads(client.get(shape.build_url(".json")))["components"]
        return [axis["percent"] for axis in components]

    time.sleep(PAUSE_SECONDS)
    our_seconds, percentages = time_fit(fetch_percentages)
    peer_seconds = {}
    for peer in peers:
        time.sleep(PAUSE_SECONDS)
        peer_seconds[peer], expected = PEERS[peer](shape)
        # prince's solver is randomised, and the peers keep vectors in float32.
        tolerance = 1e-3 if peer == PRINCE or shape.cells == "vector" else 1e-9
        np.testing.assert_allclose(
            percentages[: len(expected)], expected, rtol=tolerance, err_msg=f"{peer}, {shape.title}"
        )
    return our_seconds, peer_seconds
