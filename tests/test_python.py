"""datasette_acp.api, on a connection that the caller owns."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from method_support import Report, assert_close, read_examples
from support import ROOT, add_table, fetch_rows

from datasette_acp.api import AcpError, analyse


@pytest.fixture
def connection(data):
    with closing(sqlite3.connect(data)) as opened:
        yield opened


def get_connection_state(connection):
    statements = [
        "pragma temp.max_page_count",
        "pragma query_only",
        "select name from sqlite_temp_master",
    ]
    values = [connection.execute(sql).fetchall() for sql in statements]
    return values, connection.in_transaction, connection.text_factory, connection.row_factory


async def test_results_match_the_http_api(connection, site):
    options = {"missing": "iterative", "clusters": 3, "sup_row": [1, 2], "extra": "quality"}
    result, report = analyse(connection, "penguins", **options), Report(site, "penguins", **options)
    heading = {"ok": True, "database": "data", "table": "penguins"}
    assert heading | result.summary == await report.get_summary()
    rows = await report.get_scores()
    assert list(result.scores) == list(rows[0])
    assert result.scores["species"] == [row["species"] for row in rows]
    for name in ("rowid", "pc1", "cluster", "pc2_contrib"):
        assert_close(result.scores[name], [row[name] for row in rows])


def test_a_query_and_a_condition(connection):
    params = {"kind": "setosa"}
    by_sql = analyse(connection, sql="select * from iris where Species = :kind", params=params)
    by_where = analyse(connection, "iris", where="Species = :kind", params=params)
    assert by_sql.summary["rows"]["used"] == 50
    assert_close(by_sql.scores["pc1"], by_where.scores["pc1"])


@pytest.mark.parametrize("where", ["1", "0", "no such syntax"])
@pytest.mark.parametrize("setup", ["none", "factories", "read only", "autocommit", "transaction"])
def test_connection_state_is_restored(connection, data, setup, where):
    connection.execute("create temp table mine (x)")
    if setup == "factories":
        connection.text_factory, connection.row_factory = bytes, lambda _cursor, row: {"row": row}
    elif setup == "read only":
        connection.execute("pragma query_only = 1")
    elif setup == "autocommit":
        connection.isolation_level = None
    elif setup == "transaction":
        connection.execute("delete from iris where rowid > 100")
    before = get_connection_state(connection)
    if where == "1":
        used = analyse(connection, "iris", where=where).summary["rows"]["used"]
        assert used == (100 if setup == "transaction" else 150)
    else:
        with pytest.raises(AcpError):
            analyse(connection, "iris", where=where)
    assert get_connection_state(connection) == before
    connection.rollback()
    assert len(fetch_rows(data, "select * from iris")) == 150


@pytest.mark.parametrize(
    "change, rows",
    [
        ("select 1", 120_000),
        ("delete from t where rowid > 110000", 110_000),
        ("create temp table t as select * from t limit 105000", 105_000),
        ("pragma locking_mode = exclusive", 120_000),
    ],
)
def test_a_large_table_is_read_as_the_connection_sees_it(tmp_path, change, rows):
    matrix = np.random.default_rng(0).normal(size=(120_000, 2)) @ [[1, 2], [0, 1]]
    path = add_table(tmp_path / "large.db", "t", ["a", "b"], matrix.tolist())
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(change).fetchall()
        if "exclusive" in change:
            connection.executescript("create table other (x)")  # takes the lock, and keeps it
        result = analyse(connection, "t")
    assert len(result.scores["pc1"]) == rows
    assert_close(result.model.eigenvalues, np.linalg.eigvalsh(np.corrcoef(matrix[:rows].T))[::-1])


def test_a_running_query_is_not_interrupted(connection):
    cursor = connection.execute("select * from iris")
    with pytest.raises(AcpError, match="still running"):
        analyse(connection, "iris")
    assert len(cursor.fetchall()) == analyse(connection, "iris").summary["rows"]["used"] == 150


def test_a_view_in_memory_that_calls_its_owners_function():
    with closing(sqlite3.connect(":memory:")) as memory:
        memory.create_function("twice", 1, lambda x: 2 * x)
        memory.execute(
            "create view v as select column1 a, twice(column1) b from (values (.5), (2), (1))"
        )
        assert_close(analyse(memory, "v").model.eigenvalues, [2])


def test_an_unknown_option(connection):
    with pytest.raises(AcpError, match="no option called") as raised:
        analyse(connection, "iris", colour="red")
    assert raised.value.code == "bad_option"


def test_documented_examples_run(tmp_path, monkeypatch, capsys):
    shutil.copy(ROOT / "demo.db", tmp_path)
    monkeypatch.chdir(tmp_path)
    code = "".join(read_examples("python.md", "python"))
    exec(code, {})
    documented = [
        line.partition("  # ")[2] for line in code.splitlines() if line.startswith("print(")
    ]
    assert capsys.readouterr().out.splitlines() == documented != []
