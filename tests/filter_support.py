"""A table long enough to be filtered in place, and tables that hold only some of its rows."""

import shutil

import numpy as np
import pytest
from datasette import hookimpl
from datasette.filters import FilterArguments
from reading_support import make_matrix
from support import Site, add_table, run_sql

ROW_COUNT = 70_000
COLUMNS = ["id", "a", "b", "c", "d", "kind", "owner"]
DEFINITION = "(id integer primary key, a real, b real, c real, d, kind text, owner integer)"
# Keys that describe the request, not the rows.
REQUEST_KEYS = {"source", "filters", "links", "urls", "elapsed_ms"}


class OwnRows:
    """An actor with an `owner` sees only that owner's rows."""

    __name__ = "OwnRows"

    @hookimpl
    def filters_from_request(self, request, table):
        if table == "t" and "owner" in (request.actor or {}):
            return FilterArguments(["owner = :own"], {"own": request.actor["owner"]})


def write_filter_table(directory, seed=0):
    """Table t, with missing values, gaps in its rowids and a level that only owner 2 has."""
    random = np.random.default_rng(seed)
    matrix = make_matrix(ROW_COUNT, 4, seed)
    matrix[random.random(ROW_COUNT) < 0.01, 1] = np.nan
    ids = np.cumsum(random.integers(1, 3, ROW_COUNT)) - 500
    owners = random.integers(1, 3, ROW_COUNT)
    kinds = random.choice(["red", "green", "blue"], ROW_COUNT, p=[0.6, 0.3, 0.1])
    kinds[(owners == 2) & (kinds == "blue")] = "pink"
    columns = [ids.tolist(), *matrix.T.tolist(), kinds.tolist(), owners.tolist()]
    return add_table(directory / "data.db", "t", COLUMNS, zip(*columns, strict=True), DEFINITION)


def serve_matching_rows(path, condition):
    """A site whose copy of the database has only the rows of t that match `condition`."""
    directory = path.parent / "expected"
    directory.mkdir(exist_ok=True)
    copy = directory / path.name
    shutil.copy(path, copy)
    run_sql(copy, f"delete from t where ({condition}) is not true")
    return Site(copy, plugin={"workers": 0})


def assert_same_document(actual, expected, path=""):
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), path
        for key in expected.keys() - (set() if path else REQUEST_KEYS):
            assert_same_document(actual[key], expected[key], f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, items in enumerate(zip(actual, expected, strict=True)):
            assert_same_document(*items, f"{path}/{index}")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-8, abs=1e-9), path
    else:
        assert actual == expected, path
