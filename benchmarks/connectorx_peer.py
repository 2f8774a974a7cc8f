"""Times connectorx, in the Python 3.14 environment that `make benchmark` creates for it.

For each pickled (shape, return_type) on standard input, it prints one run's result as JSON.
"""

import json
import pickle
import sys
from contextlib import suppress
from functools import partial
from typing import Any

import connectorx
import pandas  # noqa: F401  (connectorx would import these two while it is timed)
import pyarrow  # noqa: F401

from .data import Shape
from .peer_steps import build_select, convert_arrow, convert_frame, fit_scikit_learn, time_fit


def run_peer(shape: Shape, return_type: str) -> Any:
    halves = [build_select(shape, f"id {side} {shape.rows // 2}") for side in ("<=", ">")]
    table = connectorx.read_sql(
        f"sqlite://{shape.path.absolute()}", halves, return_type=return_type
    )
    if shape.cells == "category":  # prince, which fits them, is timed in the main environment
        table.to_pandas(strings_to_categorical=True)
        return []
    convert = convert_arrow if return_type == "arrow" else convert_frame
    return fit_scikit_learn(shape, convert(shape, table))


if __name__ == "__main__":
    with suppress(EOFError):
        while True:
            request = pickle.load(sys.stdin.buffer)
            print(json.dumps(time_fit(partial(run_peer, *request))), flush=True)
