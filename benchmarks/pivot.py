"""A long table pivoted and analysed, against pandas and scikit-learn."""

import json
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from .data import prepare_shape
from .measure import RunOptions, format_duration, format_lower_target, print_table, time_median
from .server import start_server

QUERIES = {
    "Requested": "_pivot_index=site&_pivot_column=indicator&_pivot_value=value",
    "Detected": "",
}


def run_section(options: RunOptions) -> None:
    shape = prepare_shape("long", options.scale)
    path = shape.path
    peer_results: list[Any] = []
    peer_seconds = time_median(lambda: peer_results.append(_fit_with_pandas(path)))
    with start_server(path, cache_mb=0) as client:

        def measure_row(name: str) -> list[str]:
            get_summary = partial(client.get, f"/{path.stem}/t/-/pca.json?{QUERIES[name]}")
            percent = [axis["percent"] for axis in json.loads(get_summary())["components"]]
            np.testing.assert_allclose(percent[:5], peer_results[0], rtol=1e-9)
            seconds = time_median(get_summary)
            ratio = format_lower_target(peer_seconds / seconds, 2)
            return [name, format_duration(seconds), format_duration(peer_seconds), ratio]

        print_table(
            "Pivot",
            f"{shape.rows * shape.width:,} rows of site, indicator and value, "
            f"pivoted to {shape.width} "
            "variables. Over HTTP with `cache_mb: 0`; the result is checked against the peer's.",
            ["Pivot", "Ours", "pandas `read_sql` + `pivot` + scikit-learn", "Ratio"],
            map(measure_row, QUERIES),
        )


def _fit_with_pandas(path: Path) -> Any:
    with closing(sqlite3.connect(path)) as connection:
        frame = pandas.read_sql("select site, indicator, value from t", connection)
    matrix = frame.pivot(index="site", columns="indicator", values="value").to_numpy()
    return 100 * PCA(5).fit(StandardScaler().fit_transform(matrix)).explained_variance_ratio_
