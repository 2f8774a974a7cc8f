"""Every option in combination, on every kind of table: each route answers, and all scores agree."""

import csv
import re
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pytest
from combination_tables import TABLES, add_combination_table, draw_options
from support import ROOT_ACTOR, Site, fetch_rows, parse_strict_json, run_sql

from datasette_acp.figures import FIGURES
from datasette_acp.options import SPECS
from datasette_acp.report.pages import SECTIONS

SEEDS = range(3)
BOX = "&_box=-1.5,-1.5,1.5,1.5"
SCORE_NAME = re.compile(r"[pr]c[0-9]+(_cos2)?|cluster|t2|residual|dist|supplementary|imputed")
TABLE_ONLY_EXTRAS = {"quality", "outliers", "bootstrap"}
# The errors of options that are each valid, but contradict one another or the table.
EXPECTED_CODES = {"bad_option", "bad_log", "not_numeric", "too_few_columns"}


class Example:
    """One table and one combination of options."""

    def __init__(self, directory, kind, options):
        self.path = add_combination_table(directory / "data.db", kind)
        self.site, self.options = Site(self.path), options

    @property
    def query(self):
        return urlencode({f"_{name}": value for name, value in self.options.items()}, doseq=True)

    def build_url(self, route, suffix=""):
        return f"/data/t/-/pca{route}?{self.query}{suffix}"

    async def get(self, route, suffix=""):
        return await self.site.get(self.build_url(route, suffix))

    async def get_json(self, route, suffix=""):
        return await self.site.get_json(self.build_url(route, suffix))

    async def save(self, kind):
        body = {"table": f"saved_{kind}", "as": kind, "loadings": True}
        return await self.site.post(self.build_url("/save"), ROOT_ACTOR, json=body)

    def read_saved_rows(self, kind):
        return fetch_rows(self.path, f"select * from saved_{kind}")


def get_error_code(response):
    assert response.status_code == 400, (response.url, response.text)
    return parse_strict_json(response.text)["code"]


def assert_scores_agree(actual, expected, key_names, tolerance=1e-8):
    """On the score columns that both have. A save may keep more axes, and no extras."""
    assert len(actual) == len(expected)
    if key_names:
        actual, expected = (
            sorted(rows, key=lambda row: [str(row[name]) for name in key_names])
            for rows in (actual, expected)
        )
    names = [name for name in expected[0] if SCORE_NAME.fullmatch(name) and name in actual[0]]
    assert "pc1" in names
    for name in key_names:
        assert [str(row[name]) for row in actual] == [str(row[name]) for row in expected]
    for name in names:
        columns = (
            np.array([None if row[name] == "" else row[name] for row in rows], dtype=float)
            for rows in (actual, expected)
        )
        np.testing.assert_allclose(*columns, rtol=tolerance, atol=tolerance, err_msg=name)


async def check_pages(example, row_key):
    for route in [*(name and f"/{name}" for name in SECTIONS), f"/row/{row_key}"]:
        assert (await example.get(route)).status_code == 200, route
    assert (await example.get("/selection", BOX)).status_code == 200
    assert (await example.get("/rows", BOX)).status_code == 302
    selection = await example.get_json("/selection.json", BOX)
    lines = (await example.get("/selection.csv", BOX)).text.splitlines()
    assert len(lines) - 1 == selection["count"] == len(selection["rows"])
    for name in FIGURES:
        response = await example.get(f"/{name}.svg")
        if response.status_code == 200 or name in ("scree", "rows"):
            assert ElementTree.fromstring(response.text).tag.endswith("svg"), name
            assert not re.search(r"\b(nan|inf)\b", response.text), name
        else:
            assert get_error_code(response) == "bad_option", name


async def check_saved_forms(example, summary, scores, key_names):
    response = await example.save("table")
    assert response.status_code == 201, response.text
    assert_scores_agree(example.read_saved_rows("table"), scores, key_names)
    assert (await example.site.get("/data/saved_table")).status_code == 200
    response = await example.site.post("/data/saved_table/-/pca/refresh", ROOT_ACTOR, json={})
    assert response.status_code == 200, response.text
    assert_scores_agree(example.read_saved_rows("table"), scores, key_names)

    response = await example.save("vector")
    assert response.status_code == 201, response.text
    vectors = [
        row | {f"pc{axis}": x for axis, x in enumerate(np.frombuffer(row["embedding"], "<f4"), 1)}
        for row in example.read_saved_rows("vector")
    ]
    assert_scores_agree(vectors, scores, key_names, tolerance=1e-5)

    formula, view = await example.get(".sql"), await example.save("view")
    if view.status_code != 201 and set(example.options.get("extra", ())) & TABLE_ONLY_EXTRAS:
        assert get_error_code(view) == "not_expressible"
        del example.options["extra"]
        view = await example.save("view")
    options = summary["options"]
    is_iterative = options["missing"] == "iterative" and summary["rows"]["imputed"]
    if options["vector"] or options["clusters"] or is_iterative:
        assert get_error_code(formula) == get_error_code(view) == "not_expressible"
        return
    assert (formula.status_code, view.status_code) == (200, 201), view.text
    assert_scores_agree(fetch_rows(example.path, formula.text), scores, key_names)
    assert_scores_agree(example.read_saved_rows("view"), scores, key_names)
    assert (await example.site.get("/data/saved_view")).status_code == 200


def get_row_key(row, key_names):
    return ",".join(str(row[name]).replace(" ", "+") for name in key_names)


async def check_projection(example, scores, key_names):
    complete = [row for row in scores if not row.get("imputed")]
    if key_names == ["id"]:
        cells = {row["id"]: row for row in fetch_rows(example.path, "select * from t")}
        rows = [cells[row["id"]] for row in complete]
        for row in rows:
            if isinstance(row.get("embedding"), bytes):
                row["embedding"] = np.frombuffer(row["embedding"], "<f4").tolist()
    else:  # a reshaped row's cells are not a row of the table
        complete = complete[:2]
        documents = [
            await example.get_json(f"/row/{get_row_key(row, key_names)}.json") for row in complete
        ]
        rows = [
            row | {variable["name"]: variable["stored"] for variable in document["variables"]}
            for row, document in zip(complete, documents, strict=True)
        ]
    response = await example.site.post(example.build_url("/project.json"), json={"rows": rows})
    assert response.status_code == 200, response.text
    projected = parse_strict_json(response.text)["rows"]
    assert_scores_agree(projected, complete, [])


async def check_example(example):
    """Returns the error code if the options are refused, else None."""
    response = await example.get(".json")
    if response.status_code != 200:
        code = get_error_code(response)
        assert code in EXPECTED_CODES, response.text
        assert (await example.get("")).status_code in (200, 400)
        return code
    summary = parse_strict_json(response.text)
    scores = (await example.get_json("/scores.json"))["rows"]
    assert len(scores) == summary["rows"]["used"] + summary["rows"]["supplementary"]
    key_names = list(scores[0])[: list(scores[0]).index("pc1")]
    lines = (await example.get("/scores.csv")).text.splitlines()
    assert_scores_agree(list(csv.DictReader(lines)), scores, key_names)
    row_key = get_row_key(scores[-1], key_names)
    row = await example.get_json(f"/row/{row_key}.json")
    assert row["coord"][0] == pytest.approx(scores[-1]["pc1"])
    await check_pages(example, row_key)
    await check_projection(example, scores, key_names)
    await check_saved_forms(example, summary, scores, key_names)
    return None


def test_every_option_is_drawn():
    drawn = {name for kind in TABLES for seed in SEEDS for name in draw_options(kind, seed)}
    assert drawn >= set(SPECS)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", TABLES)
async def test_drawn_options(tmp_path_factory, subtests, kind):
    analysed_count = 0
    for seed in SEEDS:
        example = Example(tmp_path_factory.mktemp(kind), kind, draw_options(kind, seed))
        with subtests.test(example.query):
            analysed_count += await check_example(example) is None
    assert analysed_count > len(SEEDS) / 2


REGRESSIONS = {
    "a refresh keeps a flip after _orient": ("clean", {"orient": "width", "flip": 1}),
    "a save keeps the clusters of the report": ("categorical", {"clusters": 3, "disable": "all"}),
    "a save keeps the t2 of the report": ("mixed", {"extra": ["outliers"]}),
    "an MCA has a formula with _missing=mean": ("categorical", {"missing": "mean"}),
    "a refresh keeps a pivoted _sup_row": ("long", {"sup_row": "Site 3"}),
    "a refresh keeps a transposed _sup_row": ("transposed", {"sup_row": "Site 3"}),
}


@pytest.mark.parametrize("kind, options", REGRESSIONS.values(), ids=REGRESSIONS)
async def test_regressions(tmp_path, kind, options):
    assert await check_example(Example(tmp_path, kind, options | TABLES[kind].required)) is None


async def test_a_refresh_omits_a_deleted_pivoted_supplementary_row(tmp_path):
    example = Example(tmp_path, "long", {"sup_row": ["Site 3", "Site 10"]})
    await example.save("table")
    run_sql(example.path, "delete from t where name = 'Site 3'")
    response = await example.site.post("/data/saved_table/-/pca/refresh", ROOT_ACTOR, json={})
    assert response.status_code == 200, response.text
    rows = example.read_saved_rows("table")
    assert [row["name"] for row in rows if row["supplementary"]] == ["Site 10"] * 4


async def test_scores_saved_with_transpose_0_are_denied_once_a_copied_row_is_deleted(tmp_path):
    example = Example(tmp_path, "pivoted", TABLES["pivoted"].required | {"transpose": 0})
    await example.save("table")
    assert (await example.site.get("/data/saved_table")).status_code == 200
    run_sql(example.path, "delete from t where name = 'Site 3'")
    assert (await example.site.get("/data/saved_table")).status_code == 403
