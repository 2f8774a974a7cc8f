"""A multiple correspondence analysis against prince, and its memory as rows grow."""

import json
import sqlite3
from contextlib import closing
from functools import partial
from typing import Any

import adbc_driver_sqlite.dbapi as adbc
import numpy as np
import pandas
import prince

from .data import Shape, prepare_shape
from .measure import (
    RunOptions,
    format_duration,
    format_lower_target,
    print_table,
    time_median,
    time_once,
)
from .peer_steps import COMPONENTS, build_select, time_fit
from .peers import time_connectorx
from .server import Usage, start_server, track_peak_usage

TARGET_RATIO = 2
READERS = ("pandas", "ADBC", "connectorx ×2")


def _read_with_pandas(shape: Shape) -> Any:
    with closing(sqlite3.connect(shape.path)) as connection:
        return pandas.read_sql(build_select(shape), connection)


def _read_with_adbc(shape: Shape) -> Any:
    with adbc.connect(str(shape.path)) as connection, connection.cursor() as cursor:
        cursor.execute(build_select(shape))
        return cursor.fetch_arrow_table().to_pandas(strings_to_categorical=True)


def run_section(options: RunOptions) -> None:
    print_table(
        "MCA",
        "The summary JSON over HTTP with `cache_mb: 0`, against `prince.MCA` after each reader. "
        "connectorx runs in its own environment, so its time is its read plus prince's fit alone. "
        "Memory is the peak of the server and its workers above idle, over a first report page.",
        ["Table", "Ours", *READERS, "Against the fastest", "Memory", "With 4× the rows"],
        [_measure_row(options)],
    )


def _fit_prince(frame: Any) -> Any:
    return prince.MCA(n_components=COMPONENTS, random_state=0).fit(frame).eigenvalues_


def _measure_row(options: RunOptions) -> list[str]:
    shape = prepare_shape("categories", options.scale)
    with start_server(shape.path, cache_mb=0) as client:
        components = json.loads(client.get(shape.build_url(".json")))["components"]
        our_seconds = time_median(lambda: client.get(shape.build_url(".json")))
    eigenvalues = [axis["eigenvalue"] for axis in components[:COMPONENTS]]
    times = []
    for read in (_read_with_pandas, _read_with_adbc):
        seconds, peer_eigenvalues = time_fit(lambda read=read: _fit_prince(read(shape)))
        # prince's solver is randomised.
        np.testing.assert_allclose(eigenvalues, peer_eigenvalues, rtol=1e-3)
        times.append(seconds)
    fit_seconds = time_once(partial(_fit_prince, _read_with_adbc(shape)))
    times.append(time_connectorx("arrow", shape)[0] + fit_seconds)
    return [
        shape.title,
        *map(format_duration, [our_seconds, *times]),
        format_lower_target(min(times) / our_seconds, TARGET_RATIO),
        _measure_memory(shape),
        _measure_memory(prepare_shape("categories", 4 * options.scale)),
    ]


def _measure_memory(shape: Shape) -> str:
    with start_server(shape.path) as client:
        client.get("/-/versions.json")
        idle = Usage.measure(client).private_mb
        with track_peak_usage(client, interval=0.05) as peak:
            client.get(shape.build_url())
    return f"{peak.private_mb - idle:.0f} MB"
