"""The served figures, read back and compared with a plain SVD and with SciPy."""

import re

import numpy as np
import pytest
from figure_tables import MARKUP, TALL_ROWS, add_figure_tables, make_factor_matrix, make_tall_table
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial import KDTree
from support import Site, add_table, fetch_rows, run_sql
from svg_reading import ParsedSvg, parse_numbers

from datasette_acp.figures import FIGURES
from datasette_acp.figures.text import shorten_text

# Those that any numeric table can draw.
CONDITIONAL_FIGURES = ("cloud", "timeline", "loadings", "levels", "associations")
GENERAL_FIGURES = [name for name in FIGURES if name not in CONDITIONAL_FIGURES]

EVENTS = "_exclude=Rank&_exclude=Points"
MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return add_figure_tables(tmp_path_factory.mktemp("figures") / "data.db")


@pytest.fixture
def site(path):
    return Site(path)


async def fetch_figure(site, table, name, options=""):
    return ParsedSvg(await site.get(f"/data/{table}/-/pca/{name}.svg?{options}"))


def compute_svd(values):
    """Scores, eigenvectors and eigenvalues of the standardised values."""
    standardised = (values - values.mean(axis=0)) / values.std(axis=0)
    _left, singular, rows = np.linalg.svd(standardised, full_matrices=False)
    vectors = rows.T * np.sign(rows.sum(axis=1))
    return standardised @ vectors, vectors, singular**2 / len(values)


@pytest.fixture
def decathlon(path):
    rows = fetch_rows(path, "select * from decathlon")
    names, *events = list(rows[0])[:11]
    values = np.array([[row[event] for event in events] for row in rows])
    return [row[names] for row in rows], events, values


async def test_the_map_positions_fades_and_labels_its_rows(site, decathlon):
    names, _events, values = decathlon
    scores = compute_svd(values)[0]
    figure = await fetch_figure(site, "decathlon", "rows", f"{EVENTS}&_x=3&_y=1")
    marks, plane = figure.get_marks(), scores[:, [2, 0]]
    assert [marks[key][1] for key in range(1, 42)] == pytest.approx(plane, abs=0.01)
    assert figure.fit_scales()[0, 0] == pytest.approx(-figure.fit_scales()[1, 0], rel=1e-3)
    assert {"Axis 3 (14.0%)", "Axis 1 (32.7%)", "Poorly represented (cos² < 0.23)"} <= {
        *figure.texts
    }
    cos2 = (plane**2).sum(axis=1) / (scores**2).sum(axis=1)
    faded = {key for key, (link, _position) in marks.items() if link[1].get("class") == "poor"}
    assert faded == set(np.flatnonzero(cos2 < 0.23) + 1)
    assert {names[index] for index in np.argsort(-(plane**2).sum(axis=1))[:10]} <= {
        *figure.get_labels()
    }


async def test_the_circle_draws_correlations_and_dashes_supplementary_ones(site, path, decathlon):
    _names, events, values = decathlon
    points = [row["Points"] for row in fetch_rows(path, "select Points from decathlon")]
    expected = np.corrcoef(np.column_stack([values, points, compute_svd(values)[0][:, :2]]).T)[
        :11, 11:
    ]
    figure = await fetch_figure(site, "decathlon", "circle", "_exclude=Rank&_sup_column=Points")
    arrows = figure.get_lines("arrow")
    assert [arrows[name][1] for name in [*events, "Points"]] == pytest.approx(expected, abs=0.003)
    assert list(figure.get_lines("arrow extra")) == ["Points"]
    assert sorted(figure.get_labels()) == sorted([*events, "Points"])


async def test_the_biplot_draws_the_variables_own_axes_at_the_stated_stretch(site, decathlon):
    _names, events, values = decathlon
    figure = await fetch_figure(site, "decathlon", "biplot", EVENTS)
    (stretch,) = parse_numbers(next(text for text in figure.texts if "×" in text))
    endpoints = [figure.get_lines("arrow")[event][1] for event in events]
    assert endpoints == pytest.approx(stretch * compute_svd(values)[1][:, :2], abs=0.01)


async def test_bars_of_the_scree_plot_and_of_contributions(site, decathlon):
    _names, events, values = decathlon
    _scores, vectors, eigenvalues = compute_svd(values)
    scree = await fetch_figure(site, "decathlon", "scree", EVENTS)
    tops = [parse_numbers(bar.get("d"))[:2] for bar in scree.find_by_class("area") if len(bar)]
    assert scree.to_data(tops)[:, 1] == pytest.approx(10 * eigenvalues, abs=0.1)
    cumulative = scree.to_data(parse_numbers(scree.find_by_class("line")[0].get("d")))
    assert cumulative[:, 1] == pytest.approx(10 * eigenvalues.cumsum(), abs=0.1)

    figure = await fetch_figure(site, "decathlon", "contributions", EVENTS)
    negative_x, *_heights, positive_x, _top, _bottom = parse_numbers(
        figure.find_by_class("limit")[0].get("d")
    )
    tenth = (positive_x - negative_x) / 2  # the 1/p line, in pixels
    for axis in (0, 1):
        bars = figure.find_by_class("area")[10 * axis : 10 * axis + 10]
        lengths = {
            bar[0].text.split("\n")[0]: parse_numbers(bar.get("d"))[2] / tenth for bar in bars
        }
        signed = 10 * vectors[:, axis] * np.abs(vectors[:, axis])
        assert [lengths[event] for event in events] == pytest.approx(signed, abs=0.01)


async def test_the_heatmap_groups_related_variables(site, path):
    figure = await fetch_figure(site, "wide30", "correlations")
    order = [int(name.removeprefix("measure_")) for name in figure.texts[:60:2]]
    assert np.count_nonzero(np.diff(np.array(order) % 4)) == 3  # four factors, four blocks
    values = np.array([list(row.values()) for row in fetch_rows(path, "select * from wide30")])
    endpoints = [cell[0].text for cell in figure.find_by_class("area") if len(cell)]
    actual = [float(tip.partition("r = ")[2].replace("−", "-")) for tip in endpoints]
    assert actual == pytest.approx(np.corrcoef(values[:, order].T).ravel(), abs=0.0051)


@pytest.mark.parametrize("kind", ["concentration", "confidence"])
async def test_ellipses_are_of_the_kind_that_the_legend_names(site, path, kind):
    rows = fetch_rows(path, "select * from penguins where body_mass_g is not null")
    scores = compute_svd(np.array([[row[name] for name in MEASURES] for row in rows]))[0][:, :2]
    figure = await fetch_figure(site, "penguins", "rows", f"_ellipse={kind}")
    assert any(text.startswith(f"{kind.capitalize()} ellipse") for text in figure.texts)
    for species, ellipse in zip(
        ("Adelie", "Chinstrap", "Gentoo"), figure.find_by_class("ellipse"), strict=True
    ):
        group_scores = scores[[row["species"] == species for row in rows]]
        covariance = np.cov(group_scores.T) / (len(group_scores) if kind == "confidence" else 1)
        offsets = figure.to_data(parse_numbers(ellipse.get("d"))) - group_scores.mean(axis=0)
        distances = (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1)
        assert distances == pytest.approx(stats.chi2.ppf(0.95, 2), rel=0.05)


async def test_imputed_and_supplementary_rows_are_marked(site):
    figure = await fetch_figure(
        site, "penguins", "rows", "_missing=mean&_disable=no_values&_sup_row=9"
    )
    classes = {
        key: [use.get("class") for use in link[1:]]
        for key, (link, _position) in figure.get_marks().items()
    }
    assert [key for key in sorted(classes) if "imputed" in classes[key]] == [4, 272]
    assert [key for key in classes if "hollow" in classes[key]] == [9]
    assert {"Supplementary row", "Row with imputed values"} <= {*figure.texts}


async def test_the_dendrogram_cuts_where_scipy_does(site, decathlon):
    names, _events, values = decathlon
    tree = hierarchy.linkage(compute_svd(values)[0][:, :5], "ward")
    cluster = dict(zip(names, hierarchy.fcluster(tree, 4, "maxclust"), strict=True))
    figure = await fetch_figure(site, "decathlon", "dendrogram", f"{EVENTS}&_clusters=4")
    assert sorted(figure.texts[:41]) == sorted(names)
    assert np.count_nonzero(np.diff([cluster[name] for name in figure.texts[:41]])) == 3
    cut = parse_numbers(figure.find_by_class("limit")[0].get("d"))[0]
    branches = [
        parse_numbers(line.get("d"))
        for line in figure.find_by_class("line")
        if "H" in line.get("d")
    ]
    assert sum(start < cut < end for start, _y, end in branches) == 4
    gains = [parse_numbers(bar[0].text)[1] for bar in figure.find_by_class("area")]
    assert gains == pytest.approx(tree[::-1, 2][:12] ** 2 / 2 / 41, rel=1e-4)


async def test_the_outlier_plot(site, decathlon):
    scores, _vectors, eigenvalues = compute_svd(decathlon[2])
    t2 = (scores[:, :5] ** 2 / eigenvalues[:5]).sum(axis=1)
    expected = np.column_stack([t2, np.linalg.norm(scores[:, 5:], axis=1)])
    figure = await fetch_figure(site, "decathlon", "outliers", EVENTS)
    marks = figure.get_marks()
    assert [marks[key][1] for key in range(1, 42)] == pytest.approx(expected, abs=0.02)
    vertical_line = figure.to_data(parse_numbers(figure.find_by_class("limit")[0].get("d")))
    assert vertical_line[:, 0] == pytest.approx(40 * stats.beta.ppf(0.99, 2.5, 17.5), abs=0.02)


async def test_the_principal_axis_beside_the_regression_line(site, path):
    values = np.array(
        [list(r.values()) for r in fetch_rows(path, "select height, weight from six")]
    )
    figure = await fetch_figure(site, "six", "cloud", "_scale=0")
    (axis,), (regression,) = figure.get_lines("line").values(), figure.get_lines("limit").values()
    direction = np.linalg.eigh(np.cov(values.T))[1][:, -1]
    assert np.polyfit(*axis.T, 1)[0] == pytest.approx(direction[1] / direction[0], abs=0.005)
    assert np.polyfit(*regression.T, 1)[0] == pytest.approx(np.polyfit(*values.T, 1)[0], abs=0.005)
    assert (await site.get("/data/penguins/-/pca/cloud.svg")).status_code == 400


async def test_a_tall_map_shows_every_row_and_every_group(site):
    kinds, values = make_tall_table()
    scores = compute_svd(values)[0][:, :2]
    figure = await fetch_figure(site, "tall", "rows")
    centres, opacities, cell_size = figure.get_density_cells()
    distances, cell_indices = KDTree(centres).query(scores, p=np.inf)
    assert distances.max() < 0.55 * cell_size
    counts = np.bincount(cell_indices, minlength=len(centres))
    assert (counts == 0).mean() < 0.01  # but for rows on a border, no cell is shaded for nothing
    assert stats.spearmanr(counts, opacities).statistic > 0.95
    keys = np.array(list(figure.get_marks())) - 1
    assert set(np.argsort(-(scores**2).sum(axis=1))[:100]) <= set(keys)
    assert (kinds[keys] == "rare").sum() == (kinds == "rare").sum() == 10
    assert (kinds[keys] == "inside").sum() >= 50
    assert f"all {TALL_ROWS:,} rows" in figure.caption
    assert figure.size < 150_000


async def test_wide_tables_and_vectors_get_few_arrows(site):
    for table in ("wide300", "vectors"):
        for name in ("circle", "biplot"):
            figure = await fetch_figure(site, table, name)
            assert len(figure.find_by_class("arrow")) == 12
            assert "Only the 12 variables" in figure.caption


async def test_the_variables_at_each_end_of_an_axis_get_an_arrow(site):
    _scores, vectors, _values = compute_svd(make_factor_matrix(120, 300))
    ends = {
        f"measure_{index}" for axis in vectors.T[:2] for index in (axis.argmin(), axis.argmax())
    }
    assert ends <= {*(await fetch_figure(site, "wide300", "circle")).get_lines("arrow")}


async def test_a_single_row_in_the_tree_is_not_read_as_a_size(site):
    assert "Row “294”" in (await fetch_figure(site, "penguins", "dendrogram", "_clusters=3")).texts


async def test_many_marks_are_translucent_under_the_biplots_arrows(site, tmp_path):
    large_site = Site(
        add_table(tmp_path / "data.db", "t", "abcd", make_factor_matrix(900, 4).tolist())
    )
    biplot = await fetch_figure(large_site, "t", "biplot")
    assert biplot.find_by_class("translucent")
    assert not biplot.find_by_class("poor")  # its key would seem to mean every point
    assert not (await fetch_figure(large_site, "t", "rows")).find_by_class("translucent")
    assert not (await fetch_figure(site, "decathlon", "biplot")).find_by_class("translucent")


async def test_group_labels_replace_row_numbers(site):
    grouped = await fetch_figure(site, "penguins", "rows")
    assert sorted(grouped.get_labels()) == ["Adelie", "Chinstrap", "Gentoo"]
    plain = await fetch_figure(site, "penguins", "rows", "_color=none")
    assert "186" in plain.get_labels()
    assert "A number is a row's key" in plain.caption


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("PETROLEUM ENGINEERING", r"PETROLEUM ENG\w*…"),
        ("Temperature at the station 12", r"Temp.*….* 12"),
        ("temperature_at_the_station_north", r"temp.*….*north"),
    ],
)
def test_a_long_name_keeps_its_distinguishing_part(name, pattern):
    assert re.fullmatch(pattern, shorten_text(name, 130))


async def test_a_long_url_leaves_the_figure_small(site):
    figure = await fetch_figure(
        site, "wide300", "rows", "&".join(f"_column=measure_{n}" for n in range(300))
    )
    assert figure.size < 200_000
    assert "Without JavaScript" in figure.caption


@pytest.mark.parametrize("name", GENERAL_FIGURES)
async def test_names_stay_text(site, name):
    figure = await fetch_figure(site, "odd_names", name, "_find=</text>")
    assert figure.root.findtext("{*}title")
    assert figure.root.find(".//{*}script") is None
    assert name == "scree" or MARKUP in "".join(figure.root.itertext())


@pytest.mark.parametrize(
    ("table", "text", "count"),
    [
        ("six", "éMI", 1),
        ("six", "*", 0),
        ("six", "[A-Z]", 0),
        ("line", "R", 9),
        ("penguins", "12", 1),
    ],
)
async def test_finding_ignores_case_and_has_no_wildcards(site, table, text, count):
    assert (
        len((await fetch_figure(site, table, "rows", f"_find={text}")).find_by_class("found"))
        == count
    )


async def test_a_foreign_keys_labels_name_the_legend(tmp_path):
    run_sql(
        tmp_path / "data.db",
        """create table teams (id integer primary key, name text);
        insert into teams values (1, 'Reds'), (2, 'Blues');
        create table t (team integer references teams(id), a real, b real);
        insert into t values (1, 1.5, 2), (1, 2, 7), (2, 4, 3), (2, 9, 8.5), (2, 5, 1)""",
    )
    figure = await fetch_figure(Site(tmp_path / "data.db"), "t", "rows")
    keys = {key.findtext("{*}text"): key.get("href") for key in figure.find_by_class("key")}
    assert {"Reds", "Blues"} <= keys.keys()
    assert "team" in keys["Reds"]


@given(
    seed=st.integers(0, 2**32),
    rows=st.sampled_from([3, 4, 5, 60, 2100]),
    columns=st.integers(2, 5),
    unit=st.sampled_from([1e-120, 1e-7, 1, 1e9, 1e120]),
    offset=st.sampled_from([0, 1e12]),
    collinear=st.booleans(),
    options=st.sampled_from(
        ["", "_scale=0", "_scale=0&_x=2&_y=1", "_color=cos2", "_color=c0", "_weight=w&_clusters=2"]
    ),
)
async def test_any_table_gives_figures_that_hold_their_points(
    tmp_path_factory, seed, rows, columns, unit, offset, collinear, options
):
    random = np.random.default_rng(seed)
    values = random.standard_t(2, size=(rows, 1 if collinear else columns)) * np.ones(columns)
    values = (values + offset) * unit
    names = [f"c{index}" for index in range(columns)]
    cells = [(*row, 1 + index % 3, "xyz"[index % 3]) for index, row in enumerate(values.tolist())]
    site = Site(
        add_table(tmp_path_factory.mktemp("any") / "data.db", "t", [*names, "w", "g"], cells)
    )
    options = "&".join([options, *(f"_column={name}" for name in names)])
    for name in [*GENERAL_FIGURES, *(["cloud"] if columns == 2 else [])]:
        figure = await fetch_figure(site, "t", name, options)
        attributes = " ".join(v for e in figure.root.iter() for v in e.attrib.values())
        assert not re.search(r"\b(nan|inf)\b|[a-zA-Z](nan|inf)\b", attributes)
        if frame := figure.root.get("data-frame"):
            left, top, right, bottom = parse_numbers(frame)
            for use in figure.root.findall(".//{*}use"):
                assert left < float(use.get("x")) < right
                assert top < float(use.get("y")) < bottom
    site.close()
