"""Saving, replacing and deleting on a plain connection."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
import sqlite_utils
from saving_support import (
    ROWS,
    build_plan,
    compute_svd_scores,
    dump_database,
    list_schema_names,
    save_scores,
    to_score_matrix,
)
from support import add_table, fetch_rows, run_sql

from datasette_acp.errors import AcpError
from datasette_acp.persistence import store
from datasette_acp.persistence.save_options import SaveOptions

EXPECTED = compute_svd_scores(ROWS)
COUNT = len(ROWS)


@pytest.fixture
def path(tmp_path):
    rows = [[index, *row] for index, row in enumerate(ROWS.tolist(), 1)]
    definition = "(id integer primary key, a, b, c)"
    return add_table(tmp_path / "data.db", "t", ["id", *"abc"], rows, definition)


def delete_scores(path, name):
    with closing(sqlite3.connect(path)) as connection:
        return store.delete_saved(connection, name)


def assert_refused(path, code, action, *arguments, **options):
    before = dump_database(path)
    with pytest.raises(AcpError) as error:
        action(path, *arguments, **options)
    assert (error.value.code, error.value.status) == (code, 409)
    assert dump_database(path) == before


@pytest.mark.parametrize(
    ("definition", "make_key"),
    [
        ("(k integer primary key, a, b, c)", lambda index: [index + 1]),
        ("(k integer primary key, a, b, c)", lambda index: [(index * 7) % 31 - 10]),
        ("(k integer primary key, a, b, c)", lambda index: [2**62 + index * 3]),
        ("(k text primary key, a, b, c)", lambda index: [f"{99 - index:03}"]),
        ("(k blob primary key, a, b, c)", lambda index: [bytes([255 - index, 0])]),
        ("(k primary key, a, b, c)", lambda index: [index // 2 if index % 2 else str(index // 2)]),
        (
            "(k text, j int, a, b, c, primary key (j, k))",
            lambda index: ["xy"[index % 2], -(index // 2)],
        ),
        ("(k integer primary key, a, b, c) without rowid", lambda index: [index or "zero"]),
    ],
)
@pytest.mark.parametrize("kind", ["table", "view"])
def test_scores_join_on_every_kind_of_key(tmp_path, definition, make_key, kind):
    keys = ["k", "j"][: len(make_key(0))]
    rows = [[*make_key(index), *row] for index, row in enumerate(ROWS.tolist())]
    rows.append([*make_key(COUNT), None, 1, 1])
    path = add_table(tmp_path / "data.db", "t", [*keys, *"abc"], rows, definition)
    assert save_scores(path, "t", kind=kind).row_count == COUNT
    joined = fetch_rows(path, f"select * from t join scores using ({', '.join(keys)}) order by a")
    assert to_score_matrix(joined) == pytest.approx(EXPECTED[ROWS[:, 0].argsort()], abs=1e-9)
    if kind == "table":
        links = fetch_rows(
            path, """select "table", "from" from pragma_foreign_key_list('scores')"""
        )
        assert {(link["table"], link["from"]) for link in links} == {("t", key) for key in keys}
        assert fetch_rows(path, "pragma foreign_key_check") == []


def test_contiguous_and_sparse_keys_are_preserved_across_blocks(tmp_path):
    rows = np.random.default_rng(1).normal(size=(150_000, 3)) @ np.triu(np.ones((3, 3)))
    keys = np.arange(1, len(rows) + 1) + 5 * (np.arange(len(rows)) > 70_000)
    cells = zip(keys.tolist(), *rows.T.tolist(), strict=True)
    path = add_table(tmp_path / "data.db", "t", "kabc", cells, "(k integer primary key, a, b, c)")
    save_scores(path, "t", components=1)
    saved = fetch_rows(path, "select * from scores")
    assert [row["k"] for row in saved] == keys.tolist()
    assert np.abs(to_score_matrix(saved, 1) - compute_svd_scores(rows)[:, :1]).max() < 1e-9


def test_a_keyless_source_gives_its_own_cells_unchanged_and_no_rowid(tmp_path):
    rows = [
        [f"{index:03}", index if index % 2 else "x", *row]
        for index, row in enumerate(ROWS.tolist())
    ]
    path = add_table(tmp_path / "data.db", "t", ["code", "PC1", *"abc"], rows)
    save_scores(path, "t")
    saved = fetch_rows(path, "select * from scores")
    assert list(saved[0]) == ["code", "source_PC1", *"abc", "pc1", "pc2", "pc3"]
    assert [list(row.values())[:5] for row in saved] == rows
    assert to_score_matrix(saved) == pytest.approx(EXPECTED, abs=1e-9)


def test_a_save_keeps_at_least_the_recommended_axes(tmp_path):
    rows = np.random.default_rng(2).normal(size=(200, 12))
    path = add_table(tmp_path / "data.db", "t", "abcdefghijkl", rows.tolist())
    save_scores(path, "t")
    shares = np.linalg.eigvalsh(np.corrcoef(rows.T))[::-1].cumsum() / 12
    assert list(fetch_rows(path, "select * from scores")[0])[-1] == f"pc{(shares < 0.8).sum() + 1}"


def test_loadings_are_saved_and_follow_the_scores(path):
    save_scores(path, "t", loadings=True)
    loadings = fetch_rows(path, "select * from scores_loadings")
    assert [row["variable"] for row in loadings] == [*"abc"]
    assert to_score_matrix(loadings) == pytest.approx(np.corrcoef(ROWS.T, EXPECTED.T)[:3, 3:])
    assert [row["mean"] for row in loadings] == pytest.approx(ROWS.mean(axis=0))
    save_scores(path, "t", replace=True, column=["a", "c"])
    assert [row["variable"] for row in fetch_rows(path, "select * from scores_loadings")] == [
        "a",
        "c",
    ]
    delete_scores(path, "scores_loadings")
    assert list_schema_names(path) == {"t", "scores", "_acp_analyses"}
    save_scores(path, "t", replace=True, loadings=True)
    delete_scores(path, "scores")
    assert list_schema_names(path) == {"t"}


@pytest.mark.parametrize(
    "script",
    [
        "create table SCORES (pc1)",
        "create view scores as select 1",
        "create index scores on t (a)",
        "create table scores_loadings (x)",
        "create table _acp_analyses (mine)",
    ],
)
def test_nothing_of_the_users_is_overwritten(path, script):
    run_sql(path, script)
    assert_refused(path, "name_taken", save_scores, "t", replace=True, loadings=True)


def test_replace_must_be_asked_for_and_is_only_for_the_same_source(path):
    run_sql(path, "create table other as select * from t")
    save_scores(path, "t")
    assert_refused(path, "name_taken", save_scores, "t")
    assert_refused(path, "name_taken", save_scores, "other", replace=True)
    assert_refused(path, "name_taken", save_scores, "t", "t", replace=True)
    save_scores(path, "t", "Scores", kind="view", replace=True, flip=[1])
    assert to_score_matrix(fetch_rows(path, "select * from scores")) == pytest.approx(
        EXPECTED * [-1, 1, 1]
    )
    assert len(fetch_rows(path, "select * from _acp_analyses")) == 1


def test_a_later_table_of_the_same_name_is_not_taken_for_ours(path):
    save_scores(path, "t")
    run_sql(path, "alter table scores rename to old; create table scores as select * from old")
    assert_refused(path, "name_taken", save_scores, "t", replace=True)
    assert_refused(path, "not_saved", delete_scores, "scores")
    save_scores(path, "t", "old", replace=True)
    delete_scores(path, "old")
    assert list_schema_names(path) == {"t", "scores"}


@pytest.mark.parametrize("change", ["add note", "add twice as (pc1 * 2)", "rename pc1 to size"])
def test_a_users_column_is_never_lost(path, change):
    save_scores(path, "t")
    run_sql(path, f"alter table scores {change}")
    assert_refused(path, "columns_changed", save_scores, "t", replace=True)
    assert_refused(path, "columns_changed", delete_scores, "scores")


def test_the_marker_survives_a_rebuild_by_sqlite_utils(path):
    run_sql(path, """alter table t rename to "it's */ t" """)
    save_scores(path, "it's */ t")
    with closing(sqlite_utils.Database(path)) as database:
        for order in (["pc2"], ["pc3"]):
            database["scores"].transform(column_order=order)
    with closing(sqlite3.connect(path)) as connection:
        marker = store.find_saved(connection, "scores").parts["scores"].marker
    assert [requirement.name for requirement in marker.requirements] == ["it's */ t"]
    assert save_scores(path, "it's */ t", replace=True).row_count == COUNT


@pytest.mark.parametrize("kind", ["table", "view"])
def test_the_source_can_be_rebuilt_by_sqlite_utils(path, kind):
    save_scores(path, "t", kind=kind)
    with closing(sqlite_utils.Database(path)) as database:
        database["t"].transform(types={"a": float})
    joined = fetch_rows(path, "select * from t join scores using (id)")
    assert to_score_matrix(joined) == pytest.approx(EXPECTED, abs=1e-9)


def test_indexes_triggers_views_and_children_survive_a_replace(path):
    save_scores(path, "t")
    run_sql(
        path,
        """
        create index by_pc1 on scores (pc1);
        create table notes (id references scores on delete cascade);
        insert into notes values (1);
        create trigger noted after insert on scores begin insert into notes values (new.id); end;
        create view best as select id from scores order by pc1 desc limit 1;
        """,
    )
    before = list_schema_names(path)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("pragma foreign_keys = on")
        store.write_plan(
            connection, build_plan(path, "t", SaveOptions("scores", replace=True), flip=[1])
        )
        assert connection.execute("pragma foreign_keys").fetchone() == (1,)
    assert list_schema_names(path) == before
    assert fetch_rows(path, "select * from notes") == [{"id": 1}]
    assert fetch_rows(path, "select * from best") == [{"id": EXPECTED[:, 0].argmin() + 1}]
    assert_refused(path, "in_use", delete_scores, "scores")


@pytest.mark.parametrize(
    "script",
    [
        'create index mine on scores ("pc3")',
        'create view mine as select "pc3" from scores',
        "create view every as select * from scores; create view mine as select pc3 from every",
    ],
)
def test_a_replace_that_would_break_something_is_assert_refused(path, script):
    save_scores(path, "t")
    run_sql(path, script)
    assert_refused(path, "in_use", save_scores, "t", replace=True, components=2)


def test_scores_that_another_tables_trigger_uses_stay_a_table(path):
    save_scores(path, "t")
    run_sql(path, "create trigger tidy after delete on t begin delete from scores; end")
    save_scores(path, "t", replace=True)
    assert_refused(path, "in_use", delete_scores, "scores")
    assert_refused(path, "in_use", save_scores, "t", kind="view", replace=True)


@pytest.mark.parametrize("version", ["FTS4", "FTS5"])
def test_a_search_index_on_the_scores_finds_the_right_rows_after_a_replace(tmp_path, version):
    rows = [[f"word{index}", *row] for index, row in enumerate(ROWS.tolist())]
    path = add_table(tmp_path / "data.db", "t", ["name", *"abc"], rows)
    save_scores(path, "t", "my scores")
    with closing(sqlite_utils.Database(path)) as database:
        database["my scores"].enable_fts(["name"], version)
    run_sql(path, "delete from t where rowid < 5")
    save_scores(path, "t", "my scores", replace=True)
    search = """select name from "my scores" where rowid in
        (select rowid from "my scores_fts" where name match 'word9')"""
    assert fetch_rows(path, search) == [{"name": "word9"}]
    assert_refused(path, "in_use", delete_scores, "my scores")


def test_a_key_that_sqlite_cannot_link_to_does_not_block_edits_of_the_source(path):
    run_sql(path, "create table u (k text, a, b, c, primary key (k collate nocase))")
    run_sql(path, "insert into u select * from t")
    save_scores(path, "u")
    run_sql(path, "pragma foreign_keys = on; delete from u where k = '1'")
    assert len(fetch_rows(path, "select * from u join scores using (k)")) == COUNT - 1


def test_the_source_can_still_be_edited_with_foreign_keys_on(path):
    save_scores(path, "t")
    edits = "delete from t where id > 2; update t set id = 9 where id = 2"
    run_sql(path, f"pragma foreign_keys = on; {edits}")
    assert fetch_rows(path, "select id from scores") == [{"id": 1}, {"id": 9}]


@pytest.mark.parametrize(
    "name", ["", " ", "a]b", "a\nb", "a\0", "\ud800", "x" * 201, "SQLite_x", "_acp_analyses"]
)
def test_bad_names_are_refused(name):
    with pytest.raises(AcpError) as error:
        SaveOptions(name)
    assert (error.value.code, error.value.status) == ("bad_name", 400)


@pytest.mark.parametrize("kind", ["table", "view"])
def test_a_name_stays_a_name(path, kind):
    name = 'x"; drop table t; /* é'
    save_scores(path, "t", name, kind, loadings=True)
    save_scores(path, "t", name, kind, replace=True)
    assert list_schema_names(path) == {"t", name, f"{name}_loadings", "_acp_analyses"}
