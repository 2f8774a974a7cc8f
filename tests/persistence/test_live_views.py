"""A live view reads a later row as the analysis does, or gives it NULL scores."""

import sqlite3
from contextlib import closing, nullcontext

import numpy as np
import pytest
from saving_support import ROWS, compute_svd_scores, run_analysis, save_scores, to_score_matrix
from support import add_table, fetch_rows

from datasette_acp.api import analyse
from datasette_acp.errors import AcpError
from datasette_acp.persistence import view_check
from datasette_acp.persistence.formula import build_scores_sql
from datasette_acp.sources.source import Source

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
DEFINITION = "(id integer primary key, a text, b text, c text)"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.db"


def insert_rows(path, rows):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executemany("insert into t (a, b, c) values (?, ?, ?)", rows)


@pytest.mark.parametrize("missing", ["drop", "mean"])
def test_a_later_notation_gives_null_scores(path, missing):
    add_table(path, "t", "abc", ROWS.tolist(), DEFINITION)
    save_scores(path, "t", kind="view", missing=missing)
    cells = ["$900", "1,200.5", "−3.5", "<0.5", "12 kg", "1:02:03", "T", "1.5\0a"]
    insert_rows(path, [(cell, 10, 10) for cell in cells] + [("$1", "$2", "$3")])
    rows = fetch_rows(path, "select * from scores")
    assert to_score_matrix(rows[: len(ROWS)]) == pytest.approx(compute_svd_scores(ROWS), abs=1e-9)
    assert to_score_matrix(rows[len(ROWS) :]).tolist() == [[None] * 3] * (len(cells) + 1)


@pytest.mark.parametrize("missing", ["drop", "mean"])
def test_a_later_number_without_a_logarithm_gives_null_scores(path, missing):
    add_table(path, "t", "abc", ROWS.tolist(), DEFINITION)
    save_scores(path, "t", kind="view", missing=missing, log=["a"])
    insert_rows(path, [(0, 10, 10)])
    assert fetch_rows(path, "select pc1 from scores where id > 30") == [{"pc1": None}]


@pytest.mark.parametrize(
    "write, later_cell, missing_cell",
    [
        (lambda i, x: f"${x * 1000:,.2f}", "(7)", "NA"),
        (lambda i, x: f"{x * 1000:,.1f} €".translate(str.maketrans(",.", " ,")), "−3,5", ""),
        (lambda i, x: f"{x} kg", "1,200.5 kg", "n/a"),
        (lambda i, x: f"{x} p" if i % 3 else x, "$900", ": c"),
        (lambda i, x: x if i % 3 else "<0.5", "<2", "-"),
        (lambda i, x: f"1:{x:06.3f}", "1:02:03", "DNF"),
        (lambda i, x: x if i % 3 else f"{x}-", "7-", None),
        (lambda i, x: x if i % 5 else -999, "11", "-999.0"),
        (lambda i, x: x if i % 5 else "**", "11", "**"),
        (lambda i, x: x if i else "22-23", "$9", "22-23"),
        (lambda i, x: AGREEMENT[i % 4], "STRONGLY AGREE ", "Don't know"),
    ],
)
def test_a_view_and_a_new_row_follow_the_analysis(path, write, later_cell, missing_cell):
    rows = [[a, b, write(index, c)] for index, (a, b, c) in enumerate(ROWS.tolist())]
    add_table(path, "t", "abc", rows, DEFINITION)
    with closing(sqlite3.connect(path)) as connection:
        result = analyse(connection, "t")
    save_scores(path, "t", kind="view")
    insert_rows(path, [(9, 11, later_cell), (9, 11, missing_cell)])
    *fitted, later = to_score_matrix(fetch_rows(path, "select * from scores"))
    assert len(result.summary["variables"]) == 3
    np.testing.assert_allclose(np.array(fitted)[:, 0], result.scores["pc1"], atol=1e-9)
    (expected,) = result.pipeline.transform([{"a": 9, "b": 11, "c": later_cell}])
    np.testing.assert_allclose(later, expected, rtol=1e-9)


def test_a_view_has_its_flags_before_any_row_needs_them(path):
    add_table(path, "t", "abc", ROWS.tolist(), DEFINITION)
    source = Source(table="t", mark="id > 31")
    options = {"sup_where": "id > 31", "missing": "mean"}
    sql = run_analysis(path, source, build_scores_sql, **options)
    insert_rows(path, [(None, 10, 10), (10, 10, 10)])
    assert fetch_rows(path, f"select supplementary, imputed from ({sql}) where id > 30") == [
        {"supplementary": 0, "imputed": 1},
        {"supplementary": 1, "imputed": 0},
    ]


def test_a_lookup_by_key_does_not_scan_the_source(path):
    add_table(path, "t", "abc", ROWS.tolist(), DEFINITION)
    save_scores(path, "t", kind="view")
    plan = fetch_rows(path, "explain query plan select * from scores where id = 5")
    assert any("SEARCH t" in step["detail"] for step in plan)


@pytest.mark.parametrize(("declared", "is_sampled"), [("real", True), ("text", False)])
def test_only_stored_numbers_are_verified_on_a_sample(path, monkeypatch, declared, is_sampled):
    add_table(path, "t", "abc", ROWS.tolist(), DEFINITION.replace("text", declared))
    monkeypatch.setattr(view_check, "SAMPLE_ROWS", 10)

    def save_without_row(key):
        def build_sql(*arguments):
            return f"select * from ({build_scores_sql(*arguments)}) where id != {key}"

        monkeypatch.setattr(view_check, "build_scores_sql", build_sql)
        save_scores(path, "t", kind="view")

    expect_error = pytest.raises(AcpError, match="does not give back the computed scores")
    with expect_error:
        save_without_row(10)
    with nullcontext() if is_sampled else expect_error:
        save_without_row(11)
