"""The saving library on plain connections, and scores computed without it."""

import sqlite3
from contextlib import closing

import numpy as np
from support import fetch_rows

from datasette_acp.analysis.scores import ScoreTable
from datasette_acp.analysis.session import AnalysisSession
from datasette_acp.options.arguments import parse_options
from datasette_acp.persistence import store
from datasette_acp.persistence.plan import prepare_save
from datasette_acp.persistence.record import Origin
from datasette_acp.persistence.save_options import SaveOptions
from datasette_acp.settings import Settings
from datasette_acp.sources.source import Database, Source

ROWS = np.round(np.random.default_rng(7).normal(size=(30, 3)) @ np.triu(np.ones((3, 3))) + 10, 3)


def run_analysis(path, source, view, **options):
    uri = f"file:{path}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        source = Source(table=source) if isinstance(source, str) else source
        session = AnalysisSession(
            Database(lambda: connection, str(path), uri), source, Settings(workers=0)
        )
        return session.run(parse_options(options), view, to_save=True)


def compute_score_rows(analysis):
    table = ScoreTable(analysis, saved=True)
    rows = (row for _rowids, columns in table.iter_slices() for row in zip(*columns, strict=True))
    return [dict(zip(table.names, row, strict=True)) for row in rows]


def build_plan(path, table, target, **options):
    return run_analysis(
        path, table, lambda a: prepare_save(a, Origin("table", table), target), **options
    )


def save_scores(path, table, name="scores", kind="table", replace=False, loadings=False, **options):
    plan = build_plan(path, table, SaveOptions(name, kind, replace, loadings), **options)
    with closing(sqlite3.connect(path)) as connection:
        return store.write_plan(connection, plan)


def compute_svd_scores(rows):
    """Standardised PCA by the textbook route, with the sign rule."""
    z = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    axes = np.linalg.svd(z, full_matrices=False)[2].T
    return z @ (axes * np.sign(axes.sum(axis=0)))


def to_score_matrix(rows, axes=3):
    return np.array([[row[f"pc{axis + 1}"] for axis in range(axes)] for row in rows])


def dump_database(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def list_schema_names(path):
    return {
        row["name"] for row in fetch_rows(path, "select name from sqlite_master where sql not null")
    }
