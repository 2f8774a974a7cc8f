"""Each feature from a cold cache, through each interface, against the plain summary."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qs, parse_qsl, urlencode

from datasette_acp.api import analyse

from .data import LEVELS, MEAN, Shape, prepare_shape
from .measure import RunOptions, format_duration, format_upper_target, print_table, time_once
from .server import Client, start_server
from .summary import time_plain_summary

MAX_RATIO = 5
SMALL_SCALE = 0.01
ORDINAL_QUERY = urlencode(
    [("_ordinal", json.dumps([f"x{number}", *LEVELS.tolist()])) for number in range(1, 21)]
)


class Feature(NamedTuple):
    shape: str
    query: str
    suffix: str = ".json"  # only the summary is also timed as a command and in Python


FEATURES = {
    "Supplementary columns": Feature("tall", "_sup_column=x19&_sup_column=x20"),
    "Supplementary rows, by key": Feature("tall", "_sup_row=1&_sup_row=2"),
    "Supplementary rows, by condition": Feature("tall", f"_sup_where=x1>{MEAN + 5}"),
    "Categories and their ellipses": Feature("missing", "_group=kind&_extra=ellipses"),
    "Row weights": Feature("tall", "_weight=x20"),
    "Axes described": Feature("tall", "_extra=description"),
    "One row, its neighbours and a comparison": Feature("tall", "_compare=2", "/row/1.json"),
    "Outliers": Feature("tall", "_extra=outliers"),
    "Clusters": Feature("tall", "_clusters=auto"),
    "Mean imputation": Feature("missing", "_missing=mean"),
    "Iterative imputation": Feature("missing", "_missing=iterative"),
    "Varimax": Feature("tall", "_rotate=varimax"),
    "Matrices, KMO and Bartlett": Feature("tall", "_extra=matrices&_extra=adequacy"),
    "The steps page": Feature("tall", "", "/steps"),
    "Adjustments: -999 read as missing": Feature("sentinels", ""),
    "FAMD": Feature("missing", "_categorical=kind"),
    "MCA": Feature("categories", ""),
    "Ordinal answers": Feature("categories", ORDINAL_QUERY),
    "Pivot": Feature("long", "_pivot_index=site&_pivot_column=indicator&_pivot_value=value"),
    "Ranks on a page of scores": Feature("tall", "_extra=rank", "/scores.json"),
    "The ranking page": Feature("tall", "", "/ranking"),
    "Bootstrap intervals": Feature("tall", "_extra=bootstrap"),
    "A selection": Feature("missing", "_box=0,0,3,3", "/selection.json"),
    "A viewport of the map": Feature("tall", "_viewport=0,0,1,1", "/rows.svg"),
    "Neighbours’ recall": Feature("vectors", "_extra=recall"),
}


def run_section(options: RunOptions) -> None:
    names = dict.fromkeys(feature.shape for feature in FEATURES.values())
    large = {name: prepare_shape(name, options.scale) for name in names}
    small = {name: prepare_shape(name, options.scale * SMALL_SCALE) for name in names}
    plain = time_plain_summary(large["tall"])
    paths = {shape.path for shape in [*large.values(), *small.values()]}
    with start_server(*paths, cache_mb=0) as client:
        for shape in (large["tall"], small["tall"]):  # imports, and the workers
            client.get(shape.build_url("", "_extra=adequacy"))

        def measure_row(title: str, feature: Feature) -> list[str]:
            seconds = _time_request(client, large[feature.shape], feature)
            small_times = [_time_request(client, small[feature.shape], feature)]
            if feature.suffix == ".json":
                small_times += _time_local_interfaces(small[feature.shape], feature.query)
            return [
                title,
                format_duration(seconds),
                format_upper_target(seconds / plain, MAX_RATIO),
                *[*map(format_duration, small_times), "–", "–"][:3],
            ]

        print_table(
            "Features",
            "With `cache_mb: 0`, so each time includes the scan. The plain summary of "
            f"{large['tall'].title} takes {format_duration(plain)}. Features that need them use "
            + "; ".join(shape.title for name, shape in large.items() if name != "tall")
            + ". A small table has a hundredth of the rows, and commands include Python’s start.",
            ["Feature", "HTTP", "Against the plain summary", "Small: HTTP", "Command", "Python"],
            (measure_row(*item) for item in FEATURES.items()),
        )


def _time_request(client: Client, shape: Shape, feature: Feature) -> float:
    """The better of two runs, unless the first takes over 2 seconds."""
    request = partial(client.get, shape.build_url(feature.suffix, feature.query))
    seconds = time_once(request)
    return seconds if seconds > 2 else min(seconds, time_once(request))


def _time_local_interfaces(shape: Shape, query: str) -> list[float]:
    """The seconds of the command, then of `api.analyse`."""
    command = [sys.executable, "-m", "datasette", "acp", str(shape.path), "t", "--json"]
    command += [f"-{key.replace('_', '-')}={value}" for key, value in parse_qsl(query)]
    options = {key.removeprefix("_"): values for key, values in parse_qs(query).items()}
    with closing(sqlite3.connect(shape.path)) as connection:
        return [
            time_once(partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)),
            time_once(partial(analyse, connection, "t", **options)),
        ]
