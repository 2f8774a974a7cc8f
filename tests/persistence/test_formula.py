"""The SQL formula, run by a plain connection, against the analysis and against FactoMineR."""

import json
import math
import random
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from saving_support import (
    ROWS,
    compute_score_rows,
    compute_svd_scores,
    run_analysis,
    save_scores,
    to_score_matrix,
)
from support import REFERENCE, add_reference, add_table, fetch_rows, run_sql

from datasette_acp.errors import AcpError
from datasette_acp.parsing.number_format import NumberFormat
from datasette_acp.parsing.number_sql import build_number_sql
from datasette_acp.parsing.numbers import parse_number
from datasette_acp.persistence.formula import build_scores_sql
from datasette_acp.sources.source import Source


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.db"


def fetch_formula_rows(path, source, **options):
    """The formula's rows, once they are known to be the analysis's."""
    sql, rows = run_analysis(
        path, source, lambda a: (build_scores_sql(a), compute_score_rows(a)), **options
    )
    actual = fetch_rows(path, sql)
    assert [list(row) for row in actual] == [list(row) for row in rows]
    assert actual == [pytest.approx(row, abs=1e-9) for row in rows]
    return actual


def read_in_sql(expression, cells):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (c)")
        connection.executemany("insert into t values (?)", [[cell] for cell in cells])
        return [value for (value,) in connection.execute(f"select {expression} from t")]


def test_plain_numbers_are_read_and_nothing_else_becomes_zero():
    numbers = {3: 3, 2.5: 2.5, " 12 ": 12, "-1e3": -1000, "0": 0, ".5": 0.5}
    others = [None, "", "NA", "1,5", "12 kg", "22-23", "1e999", math.inf, b"12", "0x10", "1_0"]
    assert read_in_sql(build_number_sql("t.c", NumberFormat()), numbers) == list(numbers.values())
    assert read_in_sql(build_number_sql("t.c", NumberFormat()), others) == [None] * len(others)


@pytest.mark.parametrize(
    ("cell", "point", "comma"),
    [
        ("1,5", None, 1.5),
        ("1.234", 1.234, 1234),
        ("1.234,5", None, 1234.5),
        ("$1,234,567.25", 1234567.25, None),
        ("1\u202f234 €", 1234, 1234),
        ("(7)", -7, -7),
        ("−12%", -12, -12),
        ("1'000", 1000, 1000),
        ("<0.5", None, None),
        ("12 34", None, None),
        ("$$5", None, None),
        ("-", None, None),
        (2.5, 2.5, 2.5),
    ],
)
def test_spelt_numbers(cell, point, comma):
    assert read_in_sql(build_number_sql("t.c", NumberFormat(decorated=True)), [cell]) == [point]
    assert read_in_sql(build_number_sql("t.c", NumberFormat(True, decorated=True)), [cell]) == [
        comma
    ]


@pytest.mark.parametrize("comma", [False, True])
def test_sql_reads_any_text_as_the_analysis_does(comma):
    generator = random.Random(1)
    pieces = [*"0159", "12", "345", "000", *".,.,  \u00a0\u202f'’\t$€%()+-−eE#x*", ",678", ".901"]
    cells = ["".join(generator.choices(pieces, k=generator.randint(1, 6))) for _ in range(20_000)]
    expected = [parse_number(cell, comma) for cell in cells]
    assert np.isfinite(expected).sum() > 1000
    actual = np.array(
        read_in_sql(build_number_sql("t.c", NumberFormat(comma, decorated=True)), cells),
        dtype=float,
    )
    mismatches = ~np.isclose(actual, expected, rtol=1e-14, atol=1e-300, equal_nan=True)
    assert [cell for cell, is_mismatch in zip(cells, mismatches, strict=True) if is_mismatch] == []


@pytest.mark.parametrize("as_text", [False, True])
def test_formula_gives_factominer_scores(path, as_text):
    add_reference(path, "iris", as_text)
    expected = json.loads((REFERENCE / "iris.json").read_text())["individuals"]
    actual = to_score_matrix(fetch_formula_rows(path, "iris"), 4)
    assert actual[[row["row"] - 1 for row in expected]] == pytest.approx(
        np.array([row["coord"] for row in expected]), abs=1e-9
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": 0, "ddof": 1, "flip": [2]},
        {"missing": "mean"},
        {"log": ["body_mass_g"], "missing": "mean"},
        {"weight": "flipper_length_mm", "sup_row": ["1", "7"]},
        {"rotate": "varimax", "components": 2},
    ],
)
@pytest.mark.parametrize("as_text", [False, True])
def test_formula_follows_the_options(path, options, as_text):
    add_reference(path, "penguins", as_text)
    assert len(fetch_formula_rows(path, "penguins", **options)) in (342, 344)


@pytest.mark.parametrize("declared", ["real", "text"])
def test_values_far_from_zero_keep_their_digits(path, declared):
    rows = np.round(ROWS * 64) / 64  # exact after the shift
    definition = f"(a {declared}, b {declared}, c {declared})"
    add_table(path, "t", "abc", (rows + 1e8).tolist(), definition)
    actual = to_score_matrix(fetch_formula_rows(path, "t"))
    assert actual == pytest.approx(compute_svd_scores(rows), abs=1e-7)


def test_french_and_decorated_text_gives_the_clean_scores(path):
    def format_as_text(a, b, c):
        thousands = f"{b * 1000:,.1f} €".replace(",", "\u202f").replace(".", ",")
        return [str(a).replace(".", ","), thousands, f"({c})".replace(".", ",")]

    add_table(path, "t", "abc", [*(format_as_text(*row) for row in ROWS), ["n.d.", "1,5", "2,5"]])
    expected = compute_svd_scores(ROWS * [1, 1000, -1])
    assert to_score_matrix(fetch_formula_rows(path, "t")) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("missing", ["drop", "mean"])
def test_total_blank_and_header_rows_have_no_score(path, missing):
    columns = ["name", "2019", "2020", "2021"]
    rows = [[f"n{index}", *row] for index, row in enumerate(ROWS.tolist())]
    add_table(path, "t", columns, [*rows, [""] * 4, columns, ["Total", *ROWS.sum(axis=0)]])
    actual = fetch_formula_rows(path, "t", missing=missing)
    assert to_score_matrix(actual) == pytest.approx(compute_svd_scores(ROWS), abs=1e-9)


def test_a_row_that_is_merely_called_total_keeps_its_score(path):
    rows = [
        ["Total" if index == 3 else f"n{index}", *row] for index, row in enumerate(ROWS.tolist())
    ]
    add_table(path, "t", ["name", *"abc"], [*rows, ["Total", *ROWS.sum(axis=0)]])
    assert len(fetch_formula_rows(path, "t")) == len(ROWS)


def test_filters_parameters_and_special_characters_are_inlined(path):
    columns = ['a"', "centred_b", "b", "pc1", "it's :kind"]
    rows = [[*row, index, "x'y" if index % 3 else "z"] for index, row in enumerate(ROWS.tolist())]
    add_table(path, "t", columns, rows)
    source = Source(
        table="t",
        where='"it\'s :kind" = :kind and t.pc1 -:low > 2 -- comment',
        params={"kind": "x'y", "low": -1},
        plain_where=False,
        mark="rowid > 27",
    )
    actual = fetch_formula_rows(path, source, column=columns[:3])
    assert [row["source_pc1"] for row in actual if row["supplementary"]] == [28, 29]
    assert len(actual) == 19


def test_a_query_is_a_source(path):
    add_table(path, "t", "abc", ROWS.tolist())
    source = Source(sql="select * from t limit :n;", params={"n": "20"})
    assert to_score_matrix(fetch_formula_rows(path, source)) == pytest.approx(
        compute_svd_scores(ROWS[:20])
    )


def test_a_wide_table_stays_under_the_expression_depth(path):
    rows = np.random.default_rng(0).normal(size=(4, 1100))
    add_table(
        path,
        "t",
        ["id", *(f"v{index}" for index in range(1100))],
        [[index, *row] for index, row in enumerate(rows.tolist())],
        f"(id integer primary key, {', '.join(f'v{index}' for index in range(1100))})",
    )
    assert len(fetch_formula_rows(path, "t", components=1)) == 4


@pytest.mark.parametrize(
    "options", [{"vector": "v"}, {"missing": "iterative"}, {"clusters": 2}], ids=str
)
def test_what_sql_cannot_express_offers_the_table(path, options):
    rows = [[*row, json.dumps(row)] for row in ROWS.tolist()]
    add_table(path, "t", "abcv", [*rows, [None, 9, 9, "[1, 2, 3]"]])
    with pytest.raises(AcpError, match="Save them as a table") as raised:
        run_analysis(path, "t", build_scores_sql, **options)
    assert (raised.value.code, raised.value.status) == ("not_expressible", 400)


@pytest.mark.parametrize("declared", ["", "text", "real", "integer", "decimal(5, 2)", "blob"])
def test_a_view_scores_later_rows_against_the_frozen_model(path, declared):
    add_table(path, "t", "abc", ROWS.tolist(), f"(a {declared}, b {declared}, c {declared})")
    save_scores(path, "t", kind="view")
    a, b, c = ROWS[4]
    run_sql(path, f"insert into t values ('{a}', {b}, {c}), (1e6, 1e6, 1e6)")
    run_sql(path, "insert into t values ('NA', 1, 1), (1, 9e999, 1), (1, 1, x'31'), (1, '', 1)")
    actual = to_score_matrix(fetch_rows(path, "select * from scores"))
    assert len(actual) == len(ROWS) + 2
    assert actual[:-1] == pytest.approx(compute_svd_scores(ROWS)[[*range(len(ROWS)), 4]], abs=1e-9)


def test_a_view_that_would_not_give_the_computed_scores_is_refused(path):
    add_table(path, "t", "abc", ROWS.tolist())
    run_sql(path, "create view noisy as select a + random() / 1e19 as a, b, c from t")
    with pytest.raises(AcpError, match="does not give back the computed scores"):
        save_scores(path, "noisy", kind="view")
