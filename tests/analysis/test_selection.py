"""A box of the map, and clusters: what sets their rows apart."""

import csv
import io
import re
import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from saving_support import compute_svd_scores
from scipy import stats
from support import ROOT, Site, add_table, fetch_rows

from datasette_acp.analysis.statistics.terms import rank_terms

BOX = "_box=1,-9,9,9"
MEASURES = ["Sepal.Length", "Sepal.Width", "Petal.Length", "Petal.Width"]


def compute_v_test(values, is_inside):
    """As FactoMineR's catdes defines it."""
    count, total = is_inside.sum(), len(values)
    error = np.sqrt(values.var() / count * (total - count) / (total - 1))
    return (values[is_inside].mean() - values.mean()) / error


@pytest.fixture
def iris(data):
    rows = fetch_rows(data, "select * from iris")
    matrix = np.array([[row[name] for name in MEASURES] for row in rows], dtype=float)
    return matrix, np.array([row["Species"] for row in rows]), compute_svd_scores(matrix)[:, 0] >= 1


@pytest.mark.parametrize("base", ["/data/iris/-/pca/{}?", "/data/-/pca/{}?sql=select+*+from+iris&"])
async def test_a_selection_has_its_count_variables_categories_and_rows(site, iris, base):
    matrix, species, is_inside = iris
    document = await site.get_json(base.format("selection.json") + f"{BOX}&_size=20")
    assert document["count"] == is_inside.sum() > 40
    expected = {name: compute_v_test(matrix[:, i], is_inside) for i, name in enumerate(MEASURES)}
    assert [each["name"] for each in document["variables"]] == sorted(
        expected, key=lambda name: -abs(expected[name])
    )
    for each in document["variables"]:
        assert each["v_test"] == pytest.approx(expected[each["name"]])
        assert each["mean"] == pytest.approx(matrix[is_inside, MEASURES.index(each["name"])].mean())
    (category,) = document["categories"]
    distribution = stats.hypergeom(150, 50, is_inside.sum())
    assert (category["value"], category["n"]) == (
        "virginica",
        (is_inside & (species == "virginica")).sum(),
    )
    assert category["v_test"] == pytest.approx(
        (category["n"] - distribution.mean()) / distribution.std()
    )
    rows = document["rows"]
    while document["next_url"]:
        document = await site.get_json(document["next_url"].removeprefix("http://localhost"))
        rows += document["rows"]
    assert [row["Sepal.Length"] for row in rows] == matrix[is_inside, 0].tolist()
    downloaded = list(
        csv.DictReader(io.StringIO((await site.get(base.format("selection.csv") + BOX)).text))
    )
    assert [float(row["pc1"]) for row in downloaded] == [row["pc1"] for row in rows]


async def test_the_page_lists_every_row_once_and_keeps_its_box_in_french(site, iris):
    url, keys = f"/data/iris/-/pca/selection?{BOX}&_size=25", []
    while url:
        page = (await site.get(url)).text.replace("&amp;", "&")
        keys += re.findall(r"/-/pca/row/(\d+)", page)
        url = (link := re.search(r'href="([^"]*)#rows"', page)) and link[1]
    assert list(map(int, keys)) == (np.flatnonzero(iris[2]) + 1).tolist()
    assert "Species: virginica" in page
    french = await site.get(re.search(r'href="([^"]*)" lang="fr"', page)[1])
    assert (french.status_code, f"{iris[2].sum()} " in french.text) == (200, True)


@pytest.mark.parametrize("box", ["50,50,60,60", "-99,-99,99,99"])
async def test_an_empty_or_a_full_box_is_compared_with_nothing(site, box):
    document = await site.get_json(f"/data/iris/-/pca/selection.json?_box={box}")
    assert {each["v_test"] for each in document["variables"]} == {None}
    assert "v-test" not in (await site.get(f"/data/iris/-/pca/selection?_box={box}")).text


async def test_long_keys_never_make_a_long_url(tmp_path):
    matrix = np.random.default_rng(0).normal(size=(900, 2))
    rows = [[f"https://example.com/{'x' * 60}/{n}", *row] for n, row in enumerate(matrix.tolist())]
    definition = "(url text primary key, a, b) without rowid"
    site = Site(add_table(tmp_path / "data.db", "t", ["url", "a", "b"], rows, definition))
    location = (await site.get("/data/t/-/pca/rows?_box=-9,-9,9,9")).headers["location"]
    page = (await site.get(location)).text
    assert "900 rows are in the box" in page
    assert max(map(len, re.findall(r'href="([^"]*)"', page))) < 8000


async def test_clusters_are_described_by_every_variable_and_category(site, iris):
    _matrix, species, _is_inside = iris
    summary = await site.get_json("/data/iris/-/pca.json?_clusters=3")
    scores = (await site.get_json("/data/iris/-/pca/scores.json?_clusters=3&_size=150"))["rows"]
    clusters = np.array([row["cluster"] for row in scores])
    assert len(summary["clusters"]["items"]) == 3
    for item in summary["clusters"]["items"]:
        best = item["categories"][0]
        is_level = (species == best["value"]).astype(float)
        assert best["v_test"] == pytest.approx(compute_v_test(is_level, clusters == item["number"]))
    page = (await site.get("/data/iris/-/pca/groups?_clusters=3")).text
    assert "Mean of each variable in each cluster" in page
    assert "Share of each category in each cluster" in page


@pytest.mark.parametrize(
    ("common", "first", "second"),
    [
        ("The story of the", "harbour", "glacier"),
        ("L’histoire de la", "forêt", "rivière"),
        ("यह कहानी है", "किताब", "पानी"),
    ],
)
def test_distinctive_words_need_no_stop_list(common, first, second):
    classes = [[f"{common} «{word}», {n}." for n in range(20)] for word in (first, second)]
    assert rank_terms(classes) == [[first], [second]]


async def test_embeddings_are_described_by_words_and_never_by_dimensions(tmp_path):
    site = Site(shutil.copy(ROOT / "tests" / "embeddings" / "notes.db", tmp_path))
    base = "/notes/embeddings/-/pca"
    items = (await site.get_json(f"{base}.json?_clusters=8"))["clusters"]["items"]
    scores = (await site.get_json(f"{base}/scores.json?_clusters=8&_size=max"))["rows"]
    texts = {
        row["id"]: row["content"].lower()
        for row in fetch_rows(tmp_path / "notes.db", "select * from embeddings")
    }
    for item in items:
        term = item["terms"][0]
        clusters = [row["cluster"] for row in scores if re.search(rf"\b{term}\b", texts[row["id"]])]
        assert clusters.count(item["number"]) > len(clusters) / 2
    groups = (await site.get(f"{base}/groups?_clusters=8")).text
    assert f"1: {items[0]['terms'][0]}" in groups
    for page in (groups, (await site.get(f"{base}/axes")).text):
        assert "embedding[" not in page


async def test_large_cells_are_streamed_or_refused_before_they_are_loaded(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "data.db")) as connection, connection:
        connection.execute(
            "create table t as with recursive n(i) as (select 1 union all select i + 1 from n "
            "where i < 100) select i * i % 17 a, i * i % 23 b, zeroblob(1000000) file from n"
        )
    site = Site(path, plugin={"workers": 0})
    await site.get_json("/data/t/-/pca.json")
    tracemalloc.start()
    try:
        assert (await site.get_json("/data/t/-/pca/scores.csv", status=400))[
            "code"
        ] == "csv_too_large"
        assert (await site.get_json("/data/t/-/pca/scores.json", status=400))["code"] == "too_large"
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 60 * 2**20
    assert len((await site.get_json("/data/t/-/pca/scores.json?_size=2"))["rows"]) == 2
