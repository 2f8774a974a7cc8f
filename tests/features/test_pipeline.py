"""One pipeline serves the fit, new rows and SQL, and survives pickling and JSON."""

import json
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from saving_support import run_analysis
from support import add_table

from datasette_acp import figures
from datasette_acp.api import AcpError, analyse
from datasette_acp.features.pipeline import Pipeline
from datasette_acp.features.registry import ENCODERS
from datasette_acp.messages import get_translator
from datasette_acp.report.pages import SECTIONS
from datasette_acp.sqlite.syntax import quote_identifier

RANDOM = np.random.default_rng(3)
NUMBERS = RANDOM.uniform(1000, 9000, (40, 3)).round(2)
# For each kind of column: the table's columns, its rows, and the options that select them.
CASES = {
    "numeric": (
        ["plain", "money", "logged"],
        [[a, f"${b:,.2f}", str(c)] for a, b, c in NUMBERS.tolist()],
        {"log": ["logged"]},
    ),
    "categorical": (
        ["shape", "colour", "side"],
        [[RANDOM.choice(list(labels)).item() for labels in ("abc", "def", "gh")] for _ in NUMBERS],
        {},
    ),
    "vector": (["embedding"], [[json.dumps([*row, 1])] for row in NUMBERS.tolist()], {}),
}


@pytest.fixture(params=CASES)
def case(request, tmp_path):
    columns, rows, options = CASES[request.param]
    path = add_table(tmp_path / "data.db", "t", columns, rows)
    return request.param, path, [dict(zip(columns, row, strict=True)) for row in rows], options


def test_every_encoder_has_a_case():
    assert CASES.keys() == ENCODERS.keys()


def test_a_block_a_new_row_and_sql_give_the_same_features(case):
    kind, path, rows, options = case

    def compare_features(data):
        features = data.analysis.features
        assert kind in {encoder.kind for encoder in features.encoders}
        (block,) = data.column_store.iter_blocks()
        expected = features.transform(block)
        np.testing.assert_allclose(features.transform_rows(rows), expected, rtol=1e-12)
        if kind == "vector":
            with pytest.raises(AcpError, match="cannot read a vector"):
                features.to_sql(quote_identifier)
        else:
            selected = ", ".join(sql.value for sql in features.to_sql(quote_identifier))
            actual = data.dataset.fetch_rows(f"select {selected} from t")
            np.testing.assert_allclose(np.array(actual, dtype=float), expected, rtol=1e-12)

    run_analysis(path, "t", compare_features, **options)


def test_a_pipeline_scores_alike_after_pickling_and_after_json(case):
    _kind, path, rows, options = case
    with closing(sqlite3.connect(path)) as connection:
        result = analyse(connection, "t", components=2, **options)
    expected = np.column_stack([result.scores["pc1"], result.scores["pc2"]])
    for pipeline in (
        pickle.loads(pickle.dumps(result.pipeline)),
        Pipeline.from_json(json.loads(json.dumps(result.pipeline.to_json()))),
    ):
        np.testing.assert_allclose(pipeline.transform(rows), expected, atol=1e-9)


def test_results_are_values_that_need_no_connection(data):
    def compute_every_statistic(fitted):
        statistics = [
            s for each in SECTIONS.values() for s in each.list_statistics(fitted.analysis)
        ]
        return pickle.dumps(fitted.compute_results(statistics))

    results = pickle.loads(run_analysis(data, "iris", compute_every_statistic, clusters=3))
    assert "Cluster 3" in figures.draw_figure("rows", results, get_translator("en")).svg
