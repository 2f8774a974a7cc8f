"""Aggregates, summaries, extra header rows and empty rows are left out; look-alikes stay."""

import numpy as np
import pytest
from file_analysis import analyse_file
from hypothesis import given, settings
from hypothesis import strategies as st
from reading_support import (
    NAMES,
    Table,
    append_columns,
    assert_analyses,
    get_dropped_counts,
    get_excluded_columns,
    get_variable_names,
    get_warnings,
    make_matrix,
)
from saving_support import run_analysis
from support import add_table, fetch_rows, run_sql

from datasette_acp.persistence.formula import build_scores_sql
from datasette_acp.sources.source import Source

COUNTRIES = [
    *["France", "South Africa", "Korea, Rep.", "Côte d’Ivoire", "Central African Republic"],
    *["Micronesia (country)", "Japan", "Peru", "India", "Pays-Bas", "Allemagne", "United States"],
]
AGGREGATES = [
    *["World", "Sub-Saharan Africa", "Euro area", "Lower middle income", "OECD members"],
    *["Europe (excl. EU-27)", "Amérique du Sud", "Union européenne", "Latin America & Caribbean"],
]
SHOPS = [f"shop {index}" for index in range(40)]


def build_formula(path, **options):
    source = Source("t", mark=options.get("sup_where"))
    return run_analysis(path, source, build_scores_sql, **options)


def list_kinds(summary):
    return [adjustment["kind"] for adjustment in summary["adjustments"]]


def make_panel(territories, years=(2019, 2020, 2021), seed=0):
    matrix = make_matrix(len(territories) * len(years), seed=seed)
    keys = [(territory, year) for territory in territories for year in years]
    return matrix, append_columns(matrix, *zip(*keys, strict=True))


@pytest.mark.parametrize(
    "territories, aggregates",
    [
        (COUNTRIES, AGGREGATES),
        (["FRA", "ZAF", "KOR", "PER", "IND", "JPN"], ["WLD", "EUU", "OWID_WRL"]),
        (["AT", "BE", "DE", "ES", "FR", "IT"], ["EU27_2020", "EA19"]),
        (["Ohio", "Georgia", "Texas", "Maine", "Utah"], ["United States", "Midwest Region"]),
        (["Bretagne", "Pays de la Loire", "Normandie", "Occitanie"], ["France métropolitaine"]),
        (["Finistère", "Morbihan", "Orne", "Eure", "Manche"], ["Bretagne", "Normandie"]),
    ],
)
async def test_aggregates_are_left_out_in_every_year(tmp_path, territories, aggregates):
    matrix, rows = make_panel([*aggregates, *territories])
    table = Table(tmp_path, [*NAMES, "territory", "year"], rows)
    summary = await table.get_summary()
    assert_analyses(summary, matrix[3 * len(aggregates) :])
    assert get_dropped_counts(summary) == {"aggregate": 3 * len(aggregates)}
    (adjustment,) = summary["adjustments"]
    assert (adjustment["columns"], adjustment["count"]) == (["territory"], 3 * len(aggregates))
    for disabled in (adjustment["id"], "aggregate", "all"):
        assert_analyses(await table.get_summary(f"_disable={disabled}"), matrix)


@pytest.mark.parametrize(
    "labels",
    [
        ["USA"] * 25 + ["Europe"] * 8 + ["Japan"] * 7,
        ["France"] * 15 + ["Italy"] * 9 + ["Spain"] * 6 + ["Chile"] * 3 + ["South America"] * 7,
        ["Africa", "Asia", "Europe", "Oceania", "World"] * 8,
        ["France", "Italy", "Spain", "Chile", "Rest of the world"] * 8,
        ["Low", "Average", "High", "Top"] * 10,
        ["Total", "Partial"] * 20,
        ["Max", "Min", "Total Wine", "All Saints", "Mean Girls", "Average", *SHOPS[6:]],
    ],
    ids=["cars", "wines", "continents", "residual", "rating", "surgery", "names"],
)
async def test_labels_that_resemble_summaries_are_kept(tmp_path, labels):
    matrix = make_matrix()
    summary = await Table(tmp_path, [*NAMES, "x"], append_columns(matrix, labels)).get_summary()
    assert_analyses(summary, matrix)
    assert summary["adjustments"] == []


def test_a_supplementary_aggregate_is_projected(tmp_path):
    matrix, rows = make_panel(["World", *COUNTRIES])
    table = Table(tmp_path, [*NAMES, "territory", "year"], rows)
    for options in ({"sup_row": 2}, {"sup_where": "territory = 'World' and year = 2020"}):
        result = analyse_file(table.path, **options)
        summary = result.summary
        assert_analyses(summary, matrix[3:])
        assert (summary["rows"]["supplementary"], summary["adjustments"][0]["count"]) == (1, 2)
        assert len(fetch_rows(table.path, build_formula(table.path, **options))) == len(matrix) - 2


def test_the_formula_leaves_out_later_aggregates_and_empty_rows(tmp_path):
    _matrix, rows = make_panel(["World", *COUNTRIES])
    table = Table(tmp_path, [*NAMES, "territory", "year"], rows)
    sql = build_formula(table.path, missing="mean")
    assert len(fetch_rows(table.path, sql)) == 36
    run_sql(
        table.path,
        """insert into t values (1, 2, 3, 'World', 2022), (null, 'NA', '', 'Peru', 2022),
           (1, null, 3, 'India', 2022), (1, 2, 3, null, 2022)""",
    )
    assert len(fetch_rows(table.path, sql)) == 38


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.data())
def test_aggregates_are_left_out_wherever_they_fall(tmp_path_factory, data):
    aggregates = data.draw(st.lists(st.sampled_from(AGGREGATES), min_size=1, unique=True))
    years = range(2000, 2000 + data.draw(st.integers(1, 4)))
    matrix, rows = make_panel([*COUNTRIES, *aggregates], years, data.draw(st.integers(0, 99)))
    path = tmp_path_factory.mktemp("panel") / "data.db"
    add_table(path, "t", [*NAMES, "territory", "year"], data.draw(st.permutations(rows)))
    assert_analyses(analyse_file(path).summary, matrix[: len(COUNTRIES) * len(years)])


@pytest.mark.parametrize("label", ["World", "Total"])
@pytest.mark.parametrize("position", [0, 7001, 12_000])
async def test_one_aggregate_in_a_long_table(tmp_path, label, position):
    matrix = make_matrix(12_000)
    territories = COUNTRIES * 1000 if label == "World" else [f"shop {n}" for n in range(12_000)]
    rows = append_columns(matrix, territories)
    rows.insert(position, [*matrix.sum(axis=0).tolist(), label])
    assert_analyses(await Table(tmp_path, [*NAMES, "territory"], rows).get_summary(), matrix)


STATISTICS = {
    "Mean": lambda block: block.mean(axis=0),
    "Moyenne": lambda block: block.mean(axis=0),
    "Std. Dev.": lambda block: block.std(axis=0, ddof=1),
    "Écart-type": lambda block: block.std(axis=0),
    "MIN": lambda block: block.min(axis=0),
    "Max": lambda block: block.max(axis=0),
    "Médiane": lambda block: np.median(block, axis=0),
    "Total général": lambda block: block.sum(axis=0),
    "N": lambda block: np.full(3, float(len(block))),
}


@pytest.mark.parametrize("position", [0, 17, 40])
@pytest.mark.parametrize(
    "labels", [["Mean"], ["Max"], ["Médiane"], ["Moyenne", "Écart-type"], list(STATISTICS)]
)
async def test_rows_of_statistics(tmp_path, labels, position):
    matrix = make_matrix()
    rows = append_columns(matrix, SHOPS)
    rows[position:position] = [[*STATISTICS[x](matrix).round(2).tolist(), x] for x in labels]
    summary = await Table(tmp_path, [*NAMES, "shop"], rows).get_summary()
    assert_analyses(summary, matrix)
    assert get_dropped_counts(summary) == {"summary": len(labels)}


@pytest.mark.parametrize("layout", ["below", "above", "at the end", "means"])
@pytest.mark.parametrize("label", ["{} total", "Sous-total"])
async def test_subtotals_beside_a_shop_called_total(tmp_path, layout, label):
    matrix, rows, last_rows = make_matrix(), [], []
    shops = ["Total Wine", *SHOPS[1:]] if layout != "at the end" else SHOPS
    for region, part in {"North": slice(9), "South": slice(9, 25), "East": slice(25, 40)}.items():
        members = append_columns(matrix[part], shops[part], [region] * len(shops[part]))
        total = [*matrix[part].sum(axis=0).tolist(), label.format(region), None]
        mean = [*matrix[part].mean(axis=0).round(1).tolist(), f"{region} average", None]
        rows += {
            "below": [*members, total],
            "above": [total, *members],
            "means": [*members, mean],
        }.get(layout, members)
        last_rows += [total] * (layout == "at the end")
    rows += [*last_rows, [*matrix.sum(axis=0).tolist(), None, "Grand Total"]]
    table = Table(tmp_path, [*NAMES, "shop", "region"], rows)
    summary = await table.get_summary()
    assert_analyses(summary, matrix)
    assert (get_dropped_counts(summary), list_kinds(summary)) == ({"summary": 4}, ["summary"])
    assert (await table.get_summary("_disable=summary"))["rows"]["used"] == 44


@pytest.mark.parametrize("town_count", [20, 3000])
async def test_a_category_that_sums_the_others(tmp_path, town_count):
    matrix = make_matrix(2 * town_count)
    totals = matrix[:town_count] + matrix[town_count:]
    sexes = np.repeat(["Female", "Male", "Total"], town_count).tolist()
    table = Table(tmp_path, [*NAMES, "sex"], append_columns(np.vstack([matrix, totals]), sexes))
    assert_analyses(await table.get_summary(), matrix)
    assert_analyses(await table.get_summary("sex=Total"), totals)


@pytest.mark.parametrize("definition", [None, "(a text, b text, c text, site text)"])
async def test_extra_header_rows(tmp_path, definition):
    matrix = make_matrix(12)
    headers = [["1. How warm is it today?", "%", "m/s", ""], ["Avg", "Avg", "", "TS"]]
    rows = [*headers, *append_columns(matrix, SHOPS[:12])]
    table = Table(tmp_path, [*NAMES, "site"], rows, definition)
    summary = await table.get_summary()
    assert_analyses(summary, matrix)
    assert (get_dropped_counts(summary), summary["warnings"]) == ({"header": 2}, [])
    assert [each["description"] for each in summary["variables"]] == headers[0][:3]


async def test_a_first_row_of_missing_markers_is_no_header(tmp_path):
    matrix = make_matrix(100)
    rows = [["withheld"] * 3, *matrix[:9].tolist(), ["withheld"] * 3, *matrix[9:].tolist()]
    assert "header_rows" not in list_kinds(await Table(tmp_path, NAMES, rows).get_summary())


async def test_empty_rows_make_no_column_sparse(tmp_path):
    matrix = make_matrix(100)
    matrix[40:] = matrix[:12, 2] = np.nan
    rows = append_columns(matrix, [f"person {index}" for index in range(100)])
    table = Table(tmp_path, [*NAMES, "name"], rows)
    summary = await table.get_summary()
    assert_analyses(summary, matrix[12:40])
    imputed = await table.get_summary("_missing=iterative&_clusters=3")
    assert get_dropped_counts(imputed) == {"no_values": 60}
    assert sum(cluster["n"] for cluster in imputed["clusters"]["items"]) == 40


@pytest.mark.parametrize("factor", [["rural"] * 50 + ["urban"] * 150, [2021] * 50 + [2020] * 150])
async def test_a_column_that_removes_one_category_is_left_out(tmp_path, factor):
    matrix = make_matrix(200, 4)
    matrix[:40, 3] = matrix[[5, 60, 90], 0] = np.nan
    table = Table(tmp_path, [*NAMES, "d", "year"], append_columns(matrix, factor))
    summary = await table.get_summary()
    assert_analyses(summary, np.delete(matrix[:, :3], [5, 60, 90], axis=0))
    assert get_excluded_columns(summary)["d"] == "biased_loss"
    assert (
        f"40 of the 50 rows where “year” is “{factor[0]}”" in summary["adjustments"][0]["message"]
    )
    assert get_variable_names(await table.get_summary("_disable=biased_loss")) == [*NAMES, "d"]
    named = await table.get_summary("_column=c&_column=d&_group=year")
    assert "40 of the 50 rows" in get_warnings(named)["biased_loss"]


async def test_a_loss_that_most_columns_cause_is_named(tmp_path):
    matrix = make_matrix(200)
    matrix[:40, 1:] = np.nan
    rows = append_columns(matrix, ["rural"] * 50 + ["urban"] * 150)
    summary = await Table(tmp_path, [*NAMES, "area"], rows).get_summary()
    assert_analyses(summary, matrix[40:])
    (warning,) = summary["warnings"]
    assert warning["remedies"][0]["set"] == {"_missing": "iterative"}


async def test_nested_subtotals_in_different_columns(tmp_path):
    matrix, rows = make_matrix(18), []
    for region, region_values in zip("AB", np.split(matrix, 2), strict=True):
        for branch, values in zip("xyz", np.split(region_values, [1, 5]), strict=True):
            rows += append_columns(values, [region] * len(values), [branch] * len(values))
            rows.append([*values.sum(axis=0).tolist(), region, f"Total {region}{branch}"])
        rows.append([*region_values.sum(axis=0).tolist(), f"Total {region}", None])
    rows.append([*matrix.sum(axis=0).tolist(), "Total général", None])
    assert_analyses(await Table(tmp_path, [*NAMES, "region", "branch"], rows).get_summary(), matrix)


async def test_the_total_of_rates_in_each_group(tmp_path):
    matrix, rows = make_matrix(60, 4), []
    for pair in np.split(matrix, 30):
        total = (0.45 * pair[0] + 0.55 * pair[1]).round(2)
        rows += append_columns(np.vstack([pair, total]), ["Men", "Women", "Total"])
    assert_analyses(await Table(tmp_path, [*NAMES, "d", "sex"], rows).get_summary(), matrix)


async def test_a_block_of_descriptive_statistics(tmp_path):
    matrix = make_matrix(12)
    block = [[12] * 3, matrix.mean(axis=0), matrix.std(axis=0, ddof=1)]
    block += list(np.quantile(matrix, [0, 0.25, 0.5, 0.75, 1], axis=0))
    labels = [*SHOPS[:12], "count", "mean", "std", "min", "25%", "50%", "75%", "max"]
    rows = append_columns(np.vstack([matrix, *block]), labels)
    assert_analyses(await Table(tmp_path, [*NAMES, "shop"], rows).get_summary(), matrix)


async def test_aggregates_in_an_unbalanced_panel_by_sex(tmp_path):
    territories = ["African Region", "Global", *COUNTRIES[:8]]
    keys = [
        (p, y, s) for n, p in enumerate(territories) for y in range(2010 + n, 2022) for s in "FM"
    ]
    matrix = make_matrix(len(keys))
    rows = append_columns(matrix, *zip(*keys, strict=True))
    summary = await Table(tmp_path, [*NAMES, "Location", "Period", "Sex"], rows).get_summary()
    assert_analyses(summary, matrix[2 * (12 + 11) :])


async def test_a_total_that_counts_the_subtotals_too(tmp_path):
    matrix, rows = make_matrix(), []
    for region, values in zip("ABCD", np.split(matrix, 4), strict=True):
        rows += append_columns(values, [region] * 10)
        rows.append([*values.sum(axis=0).tolist(), f"{region} total"])
    rows.append([*(2 * matrix.sum(axis=0)).tolist(), "Total"])
    assert_analyses(await Table(tmp_path, [*NAMES, "region"], rows).get_summary(), matrix)


async def test_scattered_missing_values_do_not_hide_a_biased_column(tmp_path):
    matrix = make_matrix(400, 4)
    matrix[:40, 3] = matrix[::4, 0] = np.nan
    rows = append_columns(matrix, ["rural"] * 100 + ["urban"] * 300)
    summary = await Table(tmp_path, [*NAMES, "d", "area"], rows).get_summary()
    assert get_variable_names(summary) == NAMES


async def test_a_comment_that_explains_missing_values_is_no_category(tmp_path):
    matrix = make_matrix(100, 4)
    matrix[:8, 3] = np.nan
    rows = append_columns(matrix, ["sample lost"] * 8 + ["late"] * 2 + ["NA"] * 90)
    assert_analyses(await Table(tmp_path, [*NAMES, "d", "comment"], rows).get_summary(), matrix[8:])
