"""Every label is nearest to its own marker, or joined to it by a leader."""

import shutil

import numpy as np
import pytest
from figure_tables import add_figure_tables
from hypothesis import given
from hypothesis import strategies as st
from label_geometry import find_ambiguous_labels, list_labels
from support import ROOT, Site, add_table, fetch_rows
from svg_reading import ParsedSvg

CONTINENTS = {"Africa", "Americas", "Asia", "Europe", "Oceania"}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """The demo's tables, and those that stress a figure."""
    directory = tmp_path_factory.mktemp("labels")
    shutil.copy(ROOT / "demo.db", directory)
    return add_figure_tables(directory / "data.db")


async def fetch_figure(path, database, table, figure):
    site = Site(path.with_name(f"{database}.db"))
    return ParsedSvg(await site.get(f"/{database}/{table}/-/pca/{figure}"))


@pytest.mark.parametrize(
    ("database", "table", "name"),
    [
        ("demo", "gapminder", "rows.svg?_color=continent&_x=2&_y=3"),
        ("demo", "gapminder", "rows.svg?_color=continent&year=2007"),
        ("demo", "gapminder", "rows.svg?_color=continent&_viewport=-1,-1,1,1"),
        ("demo", "gapminder", "rows.svg?_find=guinea"),
        ("demo", "gapminder", "biplot.svg?_find=China"),
        ("data", "decathlon", "rows.svg"),
        ("data", "decathlon", "biplot.svg"),
        ("data", "decathlon", "circle.svg?_sup_column=Points"),
        ("data", "decathlon", "outliers.svg"),
        ("data", "usarrests", "rows.svg?_clusters=6"),
        ("data", "penguins", "rows.svg?_color=island&_missing=mean&_find=9"),
        ("data", "penguins", "levels.svg?_categorical=species&_categorical=island"),
        ("data", "six", "cloud.svg"),
        ("data", "line", "rows.svg"),
        ("data", "wide30", "circle.svg"),
        ("data", "wide300", "circle.svg"),
        ("data", "tall", "rows.svg"),
    ],
)
async def test_no_label_is_ambiguous(path, database, table, name):
    figure = await fetch_figure(path, database, table, name)
    assert len(list_labels(figure)) >= 4
    assert find_ambiguous_labels(figure) == []


async def test_close_group_centres_are_all_labelled(path):
    figure = await fetch_figure(path, "demo", "gapminder", "rows.svg?_color=continent")
    assert {*figure.get_labels()} >= CONTINENTS
    assert find_ambiguous_labels(figure) == []


async def test_the_check_detects_swapped_labels(path):
    figure = await fetch_figure(path, "demo", "gapminder", "rows.svg?_color=continent")
    texts = {text.text: text for text in figure.find_by_class("label")}
    texts["Asia"].text, texts["Americas"].text = "Americas", "Asia"
    assert sorted(find_ambiguous_labels(figure)) == ["Americas", "Asia"]


async def test_long_names_of_adjacent_arrows_all_fit(path, tmp_path):
    """The first, third and fourth arrows point the same way, near the edge of the frame."""
    names = ["Culmen Length (mm)", "Culmen Depth (mm)", "Flipper Length (mm)", "Body Mass (g)"]
    sql = "select bill_length_mm, bill_depth_mm, flipper_length_mm, body_mass_g from penguins"
    add_table(tmp_path / "t.db", "t", names, [[*row.values()] for row in fetch_rows(path, sql)])
    figure = await fetch_figure(tmp_path / "t.db", "t", "t", "circle.svg")
    assert sorted(figure.get_labels()) == sorted(names)
    assert find_ambiguous_labels(figure) == []


@given(seed=st.integers(0, 2**32), row_count=st.sampled_from([12, 45, 300]), data=st.data())
async def test_any_table_has_unambiguous_labels(tmp_path_factory, seed, row_count, data):
    values = np.random.default_rng(seed).standard_t(3, size=(row_count, 6))
    rows = [(f"Row {n}", f"Group {n % 5}", *row) for n, row in enumerate(values.tolist())]
    path = add_table(tmp_path_factory.mktemp("any") / "t.db", "t", ["name", "g", *"abcdef"], rows)
    name = data.draw(st.sampled_from(["rows", "biplot", "circle", "outliers"]))
    figure = await fetch_figure(path, "t", "t", f"{name}.svg?_color=g")
    assert find_ambiguous_labels(figure) == []
