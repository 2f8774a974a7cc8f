"""The same fit by other Python tools, already imported, and told which columns to read."""

import atexit
import json
import pickle
import sqlite3
import subprocess
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import adbc_driver_sqlite.dbapi as adbc
import pandas
import prince
import pyarrow
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from .data import Shape
from .peer_steps import (
    COMPONENTS,
    build_select,
    convert_arrow,
    convert_frame,
    fit_scikit_learn,
    join_vectors,
    time_fit,
)

ROOT = Path(__file__).parent.parent
CONNECTORX_PYTHON = ROOT / ".venv-connectorx" / "bin" / "python"
PANDAS, PRINCE = "pandas + scikit-learn", "pandas + prince"
ADBC, CONNECTORX = "ADBC + scikit-learn", "connectorx ×2 + scikit-learn"
ARROW, CURSOR = "connectorx ×2 + Arrow + scikit-learn", "sqlite3 + scikit-learn"


def _read_with_pandas(shape: Shape) -> Any:
    with closing(sqlite3.connect(shape.path)) as connection:
        return convert_frame(shape, pandas.read_sql(build_select(shape), connection))


def _read_with_adbc(shape: Shape) -> Any:
    with adbc.connect(str(shape.path)) as connection, connection.cursor() as cursor:
        cursor.execute(build_select(shape))
        return convert_arrow(shape, cursor.fetch_arrow_table())


def _read_vectors_with_cursor(shape: Shape) -> Any:
    with closing(sqlite3.connect(shape.path)) as connection:
        return join_vectors(shape, (blob for (blob,) in connection.execute(build_select(shape))))


def _fit_prince(shape: Shape) -> Any:
    component_count, scale = min(COMPONENTS, shape.width), shape.cells != "vector"
    model = prince.PCA(n_components=component_count, rescale_with_std=scale, random_state=0)
    return model.fit(pandas.DataFrame(_read_with_pandas(shape))).percentage_of_variance_


@cache
def _start_connectorx() -> subprocess.Popen[bytes]:
    command = [CONNECTORX_PYTHON, "-m", "benchmarks.connectorx_peer"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT)
    atexit.register(process.communicate)  # it exits when its standard input closes
    return process


def time_connectorx(return_type: str, shape: Shape) -> tuple[float, list[float]]:
    process = _start_connectorx()
    pickle.dump((shape, return_type), process.stdin)
    process.stdin.flush()
    return tuple(json.loads(process.stdout.readline()))


def get_connectorx_version() -> str:
    program = "from importlib.metadata import version; print(version('connectorx'))"
    return subprocess.check_output([CONNECTORX_PYTHON, "-c", program], text=True).strip()


PEERS: dict[str, Callable[[Shape], tuple[float, list[float]]]] = {
    PANDAS: lambda shape: time_fit(lambda: fit_scikit_learn(shape, _read_with_pandas(shape))),
    PRINCE: lambda shape: time_fit(lambda: _fit_prince(shape)),
    ADBC: lambda shape: time_fit(lambda: fit_scikit_learn(shape, _read_with_adbc(shape))),
    CURSOR: lambda shape: time_fit(
        lambda: fit_scikit_learn(shape, _read_vectors_with_cursor(shape))
    ),
    CONNECTORX: partial(time_connectorx, "pandas"),
    ARROW: partial(time_connectorx, "arrow"),
}


def list_peers(shape: Shape, include_slow: bool = False) -> list[str]:
    peers = [ADBC, CONNECTORX, ARROW, *([CURSOR] if shape.cells == "vector" else [])]
    return [*peers, PANDAS, PRINCE] if include_slow else peers


def save_scores(shape: Shape, name: str) -> None:
    with adbc.connect(str(shape.path)) as connection, connection.cursor() as cursor:
        cursor.execute("select * from t")
        frame = cursor.fetch_arrow_table().to_pandas()
        scaled = StandardScaler().fit_transform(frame[shape.columns].to_numpy())
        scores = PCA(COMPONENTS).fit_transform(scaled)
        columns = {f"pc{axis}": column for axis, column in enumerate(scores.T, 1)}
        cursor.adbc_ingest(name, pyarrow.table({"id": frame["id"], **columns}))
        connection.commit()
