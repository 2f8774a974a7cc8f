"""`_viewport`: the served map of a region, compared with the scores of a plain SVD."""

import csv
import re

import numpy as np
import pytest
from figure_tables import TALL_ROWS, add_figure_tables, compute_tall_scores, make_tall_table
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial import KDTree
from support import Site
from svg_reading import ParsedSvg, parse_numbers

from datasette_acp.analysis.batches import BatchIterator

TALL = "/data/tall/-/pca"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return add_figure_tables(tmp_path_factory.mktemp("viewport") / "data.db")


@pytest.fixture
def site(path):
    return Site(path, plugin={"workers": 0})


@pytest.fixture(scope="module")
def scores():
    return compute_tall_scores()


async def fetch_map(site, box, options="", base=TALL, name="rows"):
    viewport = ",".join(map(str, box))
    return ParsedSvg(await site.get(f"{base}/{name}.svg?_viewport={viewport}&{options}"))


def find_inside(points, box):
    return np.flatnonzero(((points >= box[:2]) & (points <= box[2:])).all(axis=1))


@pytest.mark.parametrize(
    ("name", "options", "axes"),
    [
        ("rows", "", [0, 1]),
        ("rows", "_color=a&_x=3&_y=1", [2, 0]),
        ("biplot", "_color=cos2", [0, 1]),
    ],
)
async def test_a_small_viewport_has_every_row_as_a_link(site, scores, name, options, axes):
    box, plane = (-1.2, -1.1, -0.9, -0.7), scores[:, axes]
    expected = find_inside(plane, box)
    figure = await fetch_map(site, box, options, name=name)
    marks = figure.get_marks()
    assert 50 < len(expected) < 2000
    assert sorted(marks) == (expected + 1).tolist()
    assert [marks[index + 1][1] for index in expected] == pytest.approx(plane[expected], abs=0.001)
    cos2 = [parse_numbers(marks[index + 1][0][0].text.split("cos²")[1])[0] for index in expected]
    expected_cos2 = (plane**2).sum(axis=1) / (scores**2).sum(axis=1)
    assert cos2 == pytest.approx(expected_cos2[expected], abs=0.0051)
    assert figure.fit_scales()[0, 0] == pytest.approx(-figure.fit_scales()[1, 0], rel=2e-3)
    assert f"{len(expected):,} of the {TALL_ROWS:,} rows are in this view" in figure.caption
    assert not figure.find_by_class("cells")


async def test_points_keep_their_group(site):
    kinds = make_tall_table()[0]
    marks = (await fetch_map(site, (-1.2, -1.1, -0.9, -0.7))).get_marks()
    actual = [link[0].text.split("\n")[-1] for link, _position in marks.values()]
    assert actual == kinds[np.array(list(marks)) - 1].tolist()


@pytest.mark.parametrize("count", [2000, 2001])
async def test_the_density_starts_past_2000_rows(site, scores, count):
    radius = np.sort(np.abs(scores[:, :2]).max(axis=1))[count - 1 : count + 1].mean()
    figure = await fetch_map(site, (-radius, -radius, radius, radius))
    assert (len(figure.get_marks()) == count) == (count == 2000)
    assert bool(figure.find_by_class("cells")) == (count == 2001)


async def test_a_large_viewport_has_a_finer_density(site, scores):
    box = (-2, -1, 0, 1)
    inside = find_inside(scores[:, :2], box)
    figure = await fetch_map(site, box)
    centres, opacities, size = figure.get_density_cells()
    assert size < ParsedSvg(await site.get(f"{TALL}/rows.svg")).get_density_cells()[2] / 4
    distances, cells = KDTree(centres).query(scores[inside, :2], p=np.inf)
    assert distances.max() < 0.55 * size
    counts = np.bincount(cells, minlength=len(centres))
    assert stats.spearmanr(counts, opacities).statistic > 0.9
    assert len(figure.get_marks()) > 200
    assert {*figure.get_marks()} <= {*inside + 1}
    assert f"{len(inside):,} of the" in figure.caption


async def test_a_later_step_reads_no_variable(site, monkeypatch):
    await fetch_map(site, (-2, -1, 0, 1))
    monkeypatch.delattr(BatchIterator, "iter_batches")
    assert (await fetch_map(site, (-1.2, -1.1, -0.9, -0.7))).get_marks()


async def test_a_rotated_plane_has_its_own_points(site):
    options, box = "_rotate=varimax&_components=3", (-0.2, -0.2, 0.1, 0.1)
    rows = list(csv.DictReader((await site.get(f"{TALL}/scores.csv?{options}")).text.splitlines()))
    for prefix, axes in (("pc", ""), ("rc", "&_x=rc1&_y=rc2")):
        plane = np.array([[row[f"{prefix}1"], row[f"{prefix}2"]] for row in rows], dtype=float)
        marks = (await fetch_map(site, box, options + axes)).get_marks()
        assert sorted(marks) == (find_inside(plane, box) + 1).tolist()


@pytest.mark.parametrize("table", ["tall", "decathlon"])
async def test_an_empty_viewport_has_a_message(site, table):
    figure = await fetch_map(site, (50, 50, 60, 60), base=f"/data/{table}/-/pca")
    assert "None of the" in figure.caption
    assert not figure.find_by_class("marks")


@pytest.mark.parametrize(
    "viewport", ["1,2,3", "0,0,0,1", "a,b,c,d", "0,0,inf,1", "nan,0,1,1", "0,0,1e-320,1"]
)
async def test_a_bad_viewport_is_refused(site, viewport):
    response = await site.get(f"/data/six/-/pca/rows.svg?_viewport={viewport}")
    assert response.status_code == 400
    assert "_viewport must be" in response.json()["error"]


@given(
    corner=st.tuples(*[st.sampled_from([0, -0.37, 1, 1e9])] * 2),
    size=st.tuples(*[st.sampled_from([1e-130, 1e-11, 1e-3, 2, 1e130])] * 2),
    name=st.sampled_from(["rows", "biplot"]),
)
async def test_any_viewport_is_drawn_or_refused(path, corner, size, name):
    viewport = ",".join(map(str, [*corner, *np.add(corner, size).tolist()])).replace("+", "")
    response = await Site(path).get(f"/data/penguins/-/pca/{name}.svg?_viewport={viewport}")
    if response.status_code != 400:
        elements = ParsedSvg(response).root.iter()
        assert not re.search(
            r"(nan|inf)\b", " ".join(v for e in elements for v in e.attrib.values())
        )


@pytest.mark.parametrize(
    ("figure", "expected"),
    [
        ("rows.svg?_y=3&_viewport=0,0,1,1", "decathlon_pca_rows_pc1_pc3_zoomed.svg"),
        ("circle.svg?_viewport=0,0,1,1", "decathlon_pca_circle_pc1_pc2.svg"),
        ("rows.svg?_rotate=varimax&_x=rc2&_y=rc1", "decathlon_pca_rows_rc2_rc1.svg"),
        ("scree.svg", "decathlon_pca_scree.svg"),
    ],
)
async def test_a_file_name_identifies_the_figure(site, figure, expected):
    response = await site.get(f"/data/decathlon/-/pca/{figure}")
    assert response.headers["content-disposition"] == f'inline; filename="{expected}"'


async def test_the_csv_link_includes_the_axes_of_the_map(site, scores):
    page = (await site.get(f"{TALL}?_components=2&_y=6")).text
    url = re.search(r'href="([^"]*scores\.csv[^"]*)"', page)[1].replace("&amp;", "&")
    rows = list(csv.DictReader((await site.get(url)).text.splitlines()))
    assert [name for name in rows[0] if name.startswith("pc")] == ["pc1", "pc2", "pc6"]
    assert np.array([row["pc6"] for row in rows], dtype=float) == pytest.approx(scores[:, 5])
