"""Scores through SQL, JSON, CSV, the command line and Python."""

import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain

import numpy as np

from datasette_acp.analysis.projection import MAX_NEW_ROWS
from datasette_acp.api import analyse
from datasette_acp.decomposition import fit

from .data import MEAN, Shape, copy_shape, prepare_shape
from .measure import RunOptions, format_duration, print_table, time_once
from .server import start_server
from .summary import time_plain_summary

Jobs = Iterator[tuple[str, Callable[[], object]]]


def run_section(options: RunOptions) -> None:
    original = prepare_shape("tall", options.scale)
    plain = time_plain_summary(original)

    def measure_row(task: str, job: Callable[[], object]) -> list[str]:
        seconds = time_once(job)
        return [task, format_duration(seconds), f"{seconds / plain:.2f}×"]

    vectors = prepare_shape("vectors", options.scale)
    with copy_shape(original) as shape, copy_shape(vectors) as vector_shape:
        print_table(
            "Interfaces",
            f"On {shape.title}, one run each. HTTP requests follow a visit to the report, and "
            f"commands include Python’s start. The plain summary takes {format_duration(plain)}.",
            ["Work", "Time", "Against the plain summary"],
            (
                measure_row(*job)
                for job in chain(
                    _iter_http_jobs(shape),
                    _iter_vector_jobs(vector_shape),
                    _iter_command_jobs(shape),
                    _iter_python_jobs(shape),
                )
            ),
        )


def _iter_http_jobs(shape: Shape) -> Jobs:
    new_rows = {"rows": [dict.fromkeys(shape.columns, MEAN + 0.5)] * MAX_NEW_ROWS}
    with start_server(shape.path) as client:
        client.get(shape.build_url())
        yield "The model as SQL", partial(client.get, shape.build_url(".sql"))
        yield "A page of `scores.json`", partial(client.get, shape.build_url("/scores.json"))
        yield "All of `scores.csv`", partial(client.get, shape.build_url("/scores.csv"))
        yield (
            "A page of `scores.json` with ranks",
            partial(client.get, shape.build_url("/scores.json", "_extra=rank")),
        )
        yield (
            "A selection as CSV",
            partial(client.get, shape.build_url("/selection.csv", "_box=0,0,3,3")),
        )
        yield (
            "A viewport of the map",
            partial(client.get, shape.build_url("/rows.svg", "_viewport=0,0,1,1")),
        )
        project = partial(client.post, shape.build_url("/project.json"), new_rows)
        yield f"`project.json`, {MAX_NEW_ROWS:,} rows", project
        formula = client.get(shape.build_url(".sql")).decode().rstrip().rstrip(";")
        yield "Running that SQL on every row", partial(_read_all_scores, shape, f"({formula}\n)")
        save = partial(client.post, shape.build_url("/save"))
        yield "Saving a view", partial(save, {"table": "live", "as": "view"})
        yield "Reading every row of the view", partial(_read_all_scores, shape, "live")
        client.get(shape.build_url())
        yield "Saving a table", partial(save, {"table": "kept"})
        refresh = f"/{shape.path.stem}/kept/-/pca/refresh"
        yield "Refreshing it, with a new scan", partial(client.post, refresh, {})


def _iter_vector_jobs(shape: Shape) -> Jobs:
    with start_server(shape.path) as client:
        client.get(shape.build_url("", "_components=32"))
        url, body = shape.build_url("/save", "_components=32"), {"table": "short", "as": "vector"}
        yield f"Saving 32 scores of {shape.title} with `as=vector`", partial(client.post, url, body)


def _read_all_scores(shape: Shape, relation: str) -> None:
    with closing(sqlite3.connect(shape.path)) as connection:
        connection.execute(f"select sum(pc1 + pc2 + pc3 + pc4 + pc5) from {relation}").fetchall()


def _iter_command_jobs(shape: Shape) -> Jobs:
    command = [sys.executable, "-m", "datasette", "acp", str(shape.path), "t"]
    report = str(shape.directory / "report.html")
    for flags in ([], ["--json"], ["--csv"], ["--html", report], ["--save", "by_command"]):
        job = partial(subprocess.run, command + flags, stdout=subprocess.DEVNULL, check=True)
        yield f"`{' '.join(['datasette acp', *flags[:1]])}`", job


def _iter_python_jobs(shape: Shape) -> Jobs:
    with closing(sqlite3.connect(shape.path)) as connection:
        yield "`api.analyse` on a connection", partial(analyse, connection, "t")
    matrix = np.random.default_rng(0).standard_normal((shape.rows, shape.width))
    yield "`decomposition.fit` on an array", partial(fit, matrix)
