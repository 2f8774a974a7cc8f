"""A column that a plugin's SQLite authorizer masks stays masked, however the rows are read."""

import sqlite3

import pytest
from datasette import hookimpl
from plugins import register_plugin
from reading_support import assert_analyses, get_variable_names, write_large_table
from support import ROOT_ACTOR, Site, run_sql


class MaskedColumn:
    __name__ = "MaskedColumn"

    @hookimpl
    def prepare_connection(self, conn):
        def authorize(action, table, column, *_names):
            is_masked = (action, table, column) == (sqlite3.SQLITE_READ, "t", "c")
            return sqlite3.SQLITE_IGNORE if is_masked else sqlite3.SQLITE_OK

        conn.set_authorizer(authorize)


@pytest.mark.parametrize("row_count", [100, 140_000])
async def test_a_masked_column_is_never_analysed(tmp_path, row_count):
    matrix = write_large_table(path := tmp_path / "data.db", row_count)
    run_sql(path, "create view v as select * from t")
    with register_plugin(MaskedColumn()):
        site = Site(path, plugin={"workers": 2})
        (row,) = await site.get_json("/data/t/1.json?_shape=array")
        assert row["c"] is None
        for url in (
            "/data/t/-/pca.json?",
            "/data/t/-/pca.json?a__gt=0",
            "/data/t/-/pca.json?_where=abs(a) > 0",
            "/data/v/-/pca.json?",
            "/data/-/pca.json?sql=select a, b, c from t",
        ):
            assert_analyses(await site.get_json(url), matrix[:, :2])
            # The second request reuses the first one's connection.
            await site.get_json(f"{url}&_column=a&_column=c", status=400)
        assert (await site.post("/data/t/-/pca/save", ROOT_ACTOR, json={})).status_code == 201
        assert get_variable_names(await site.get_json("/data/t/-/pca.json?_x=2&_y=1")) == ["a", "b"]
