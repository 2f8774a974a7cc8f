"""Score rows as pages of JSON and as CSV."""

import csv
import io

import numpy as np
import pytest
from method_support import Report, make_correlated_matrix
from support import Site, add_table

# A cell, and how the CSV formats it.
CELLS = [
    ("=1+1", "'=1+1"),
    ("+cmd", "'+cmd"),
    ("-2+3", "'-2+3"),
    ("@SUM(A1)", "'@SUM(A1)"),
    ("  =1", "'  =1"),
    ("\tx", "'\tx"),
    ("-1.5", "-1.5"),
    ("-1,5", "-1,5"),
    ("+12%", "+12%"),
    ("-", "-"),
    ('say "a",\r\nb', 'say "a",\r\nb'),
    (b"\x00\x01\x02", "AAEC"),
    (b"\xf8\x00\x00", "'+AAA"),
    (-7, "-7"),
    (float("inf"), "inf"),
    (None, ""),
]


@pytest.fixture
def special_cell_report(tmp_path):
    numbers = make_correlated_matrix(len(CELLS), 2).tolist()
    rows = [(cell, *row) for (cell, _expected), row in zip(CELLS, numbers, strict=True)]
    path = add_table(tmp_path / "data.db", "t", ["=note", "a", "b"], rows)
    return Report(Site(path), "t", column=["a", "b"], group="")


async def test_csv_keeps_text_as_text(special_cell_report):
    text = (await special_cell_report.site.get(special_cell_report.build_url("/scores.csv"))).text
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == ["rowid", "'=note", "a", "b", "pc1", "pc2"]
    assert [row[1] for row in rows] == [expected for _cell, expected in CELLS]
    assert [float(row[4]) for row in rows] == [
        row["pc1"] for row in await special_cell_report.get_scores()
    ]


async def test_json_encodes_blobs_and_infinities(special_cell_report):
    notes = [row["=note"] for row in await special_cell_report.get_scores()]
    assert (notes[0], notes[11], notes[14]) == ("=1+1", {"$base64": True, "encoded": "AAEC"}, None)
    levels = (await special_cell_report.get_summary(group="=note"))["groups"][0]["levels"]
    assert notes[11] in [level["value"] for level in levels]


@pytest.mark.parametrize("size", [1, 5, 16, 17])
async def test_pages_hold_each_row_once(special_cell_report, size):
    assert [row["rowid"] for row in await special_cell_report.get_scores(size=size)] == list(
        range(1, 17)
    )
    assert (
        await special_cell_report.site.get_json(
            special_cell_report.build_url("/scores.json", size=16)
        )
    )["next"] is None


async def test_csv_past_the_limit_is_refused_whole(tmp_path):
    rows = np.random.default_rng(0).random((20_000, 2)).tolist()
    site = Site(add_table(tmp_path / "data.db", "t", ["a", "b"], rows), settings={"max_csv_mb": 1})
    assert "max_csv_mb" in (await site.get_json("/data/t/-/pca/scores.csv", status=400))["error"]
