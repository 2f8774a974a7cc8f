"""Long tables at the first click, in the layouts that publishers use. All numbers are invented."""

import csv
from itertools import product
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from reading_support import (
    Table,
    assert_analyses,
    get_variable_names,
    get_warnings,
    make_matrix,
)
from reshaping_support import LONG_COLUMNS, MATRIX, PIVOT, get_adjustment_ids, melt_matrix

from datasette_acp.profiling.reshaping import long_format

COUNTRIES = {"KE": "Kenya", "GH": "Ghana", "PE": "Peru", "NO": "Norway", "NP": "Nepal"}
COUNTRIES |= {"JP": "Japan", "PL": "Poland", "CL": "Chile"}
INDICATORS = {"LE": "Life expectancy", "LIT": "Literacy rate", "URB": "Urban share"}
UNITS = {"LE": "years", "LIT": "percent", "URB": "percent"}
YEARS = [2019, 2020, 2021]
PANEL = make_matrix(len(COUNTRIES) * len(YEARS))


def build_panel_rows(build_row):
    observations = product(COUNTRIES, YEARS, INDICATORS)
    return [
        build_row(country, year, indicator, value)
        for (country, year, indicator), value in zip(
            observations, PANEL.ravel().tolist(), strict=True
        )
    ]


def get_flag(value):
    return "p" if value > 55 else ""


LAYOUTS = {
    "Eurostat": (
        ["DATAFLOW", "freq", "unit", "indic_de", "geo", "TIME_PERIOD", "OBS_VALUE", "OBS_FLAG"],
        lambda c, y, i, v: ["ESTAT:X(1.0)", "A", UNITS[i], i, c, y, v, get_flag(v)],
        ["geo", "TIME_PERIOD"],
        list(INDICATORS),
    ),
    "OECD": (
        [
            *("REF_AREA", "Reference area", "MEASURE", "Measure label", "Unit of measure"),
            *("TIME_PERIOD", "OBS_VALUE", "UNIT_MULT", "DECIMALS"),
        ],
        lambda c, y, i, v: [c, COUNTRIES[c], i, INDICATORS[i], UNITS[i], y, v, len(i), 2],
        ["Reference area", "TIME_PERIOD"],
        list(INDICATORS.values()),
    ),
    "FAO": (
        ["Area Code", "Area", "Item Code", "Item", "Year Code", "Year", "Unit", "Value", "Flag"],
        lambda c, y, i, v: [
            *(int(c, 36), COUNTRIES[c], int(i, 36), INDICATORS[i]),
            *(y, y, UNITS[i], v, get_flag(v)),
        ],
        ["Area", "Year"],
        list(INDICATORS.values()),
    ),
    "French": (
        ["pays", "année", "indicateur", "valeur"],
        lambda c, y, i, v: [COUNTRIES[c], str(y), INDICATORS[i], str(v).replace(".", ",")],
        ["pays", "année"],
        list(INDICATORS.values()),
    ),
    "sensor log": (
        ["recorded", "device_id", "metric", "reading"],
        lambda c, y, i, v: [f"{y}-01-01T10:00:00", int(c, 36), i, v],
        ["recorded", "device_id"],
        list(INDICATORS),
    ),
    "one device": (
        ["ts", "sensor", "value"],
        lambda c, y, i, v: [1_600_000_000 + int(c, 36) * 10_000 + y, i, v],
        ["ts"],
        list(INDICATORS),
    ),
    "no telling names": (
        ["who", "what", "amount"],
        lambda c, y, i, v: [f"{COUNTRIES[c]} {y}", INDICATORS[i], v],
        ["who"],
        list(INDICATORS.values()),
    ),
}


def load_csv(directory, name):
    with (Path(__file__).parent / name).open(newline="") as file:
        columns, *rows = csv.reader(file)
    return Table(directory, columns, rows)


async def get_key_columns(table, query=""):
    names = list((await table.site.get_json(f"/data/t/-/pca/scores.json?{query}"))["rows"][0])
    return names[: names.index("pc1")]


@pytest.mark.parametrize(
    "name, variables, eigenvalues",
    [
        (
            "long_format.csv",
            ["GDP per head", "Life expectancy", "Literacy", "Urban share"],
            [2.031038206, 0.935287167, 0.670106025, 0.363568602],
        ),
        (
            "indicator_by_year.csv",
            ["Population, total", "Population growth (%)", "Urban share (%)"],
            [2.142038019, 0.541329314, 0.316632666],
        ),
    ],
)
async def test_reference_tables(tmp_path, name, variables, eigenvalues):
    summary = await load_csv(tmp_path, name).get_summary()
    assert get_variable_names(summary) == variables
    assert summary["rows"]["used"] == 15
    assert [each["eigenvalue"] for each in summary["components"]] == pytest.approx(eigenvalues)


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_published_layouts(tmp_path, layout):
    columns, build_row, key, variables = LAYOUTS[layout]
    table = Table(tmp_path, columns, build_panel_rows(build_row))
    summary = await table.get_summary()
    assert_analyses(summary, PANEL)
    assert get_variable_names(summary) == variables
    assert await get_key_columns(table) == key


@pytest.mark.parametrize("order", ["by entity", "by measure", "by year", "shuffled"])
async def test_table_larger_than_the_sample(tmp_path, monkeypatch, order):
    monkeypatch.setattr(long_format, "SAMPLE_ROWS", 620)
    matrix = make_matrix(900)
    rows = [
        [f"town {n // 3}", f"T{n // 3}", YEARS[n % 3], indicator, value]
        for n, row in enumerate(matrix.tolist())
        for indicator, value in zip("abc", row, strict=True)
    ]
    position = {"by measure": 3, "by year": 2, "shuffled": 4}.get(order)
    rows.sort(key=lambda row: (position and row[position]) or 0)
    table = Table(tmp_path, ["town", "town_code", "year", "variable", "value"], rows)
    assert_analyses(await table.get_summary("_column=a&_column=b&_column=c"), matrix)


async def test_duplicate_in_the_last_row_prevents_the_pivot(tmp_path, monkeypatch):
    monkeypatch.setattr(long_format, "SAMPLE_ROWS", 310)
    table = Table(tmp_path, LONG_COLUMNS, [*melt_matrix(make_matrix(400)), ["site 05", "a", 1]])
    assert "looks like a long table" in (await table.get_error())["error"]


async def test_world_bank_layout_uses_the_latest_well_filled_year(tmp_path):
    years = {year: make_matrix(8, seed=year) for year in (2020, 2021, 2022)}
    rows = [
        [name, code, indicator, key, *(years[year][i, j] for year in years), ".."]
        for i, (code, name) in enumerate(COUNTRIES.items())
        for j, (key, indicator) in enumerate(INDICATORS.items())
    ]
    for row in rows[::2]:
        row[-2] = ".."
    columns = ["Country Name", "Country Code", "Series Name", "Series Code"]
    columns += [f"{year} [YR{year}]" for year in range(2020, 2024)]
    table = Table(tmp_path, columns, [*rows, [""] * 8, ["Data from database: WDI", *[""] * 7]])
    assert_analyses(await table.get_summary(), years[2021])
    assert await get_key_columns(table) == ["Country Name"]
    one_indicator = await table.get_summary("Series+Code=LE")
    assert get_variable_names(one_indicator)[:2] == columns[4:6]


async def apply_remedy(table, remedy):
    options = {name: value for name, value in remedy["set"].items() if value is not None}
    return await table.get_summary(urlencode(options, doseq=True))


async def test_pivot_is_an_adjustment_that_can_be_undone(tmp_path):
    table = load_csv(tmp_path, "indicator_by_year.csv")
    summary = await table.get_summary()
    assert get_adjustment_ids(summary) == ["pivot"]
    assert summary["options"]["pivot_value"] == "2021"
    other_year = await apply_remedy(table, summary["adjustments"][0]["remedies"][0])
    assert other_year["options"]["pivot_value"] == "2020"
    for disabled in ("pivot", "all"):
        as_stored = await table.get_summary(f"_disable={disabled}")
        assert get_variable_names(as_stored) == ["2019", "2020", "2021"]


async def test_second_measurement_is_analysed_and_the_pivot_offered(tmp_path):
    rows = [[*row, row[2] ** 2] for row in melt_matrix()]
    table = Table(tmp_path, ["country", "food", "consumption", "emissions"], rows)
    summary = await table.get_summary()
    assert get_variable_names(summary) == ["consumption", "emissions"]
    (offer,) = (warning for warning in summary["warnings"] if warning["code"] == "long_format")
    for remedy, expected in zip(offer["remedies"], [MATRIX, MATRIX**2], strict=True):
        assert_analyses(await apply_remedy(table, remedy), expected)
    page = await table.site.get("/data/t/-/pca")
    assert 'name="_pivot_index" value="country" checked' in page.text


async def test_mixed_units_are_offered_one_at_a_time(tmp_path):
    matrices = {"EUR": MATRIX, "PC_GDP": make_matrix(12, seed=1)}
    rows = [[*row, unit] for unit, matrix in matrices.items() for row in melt_matrix(matrix)]
    table = Table(tmp_path, ["geo", "na_item", "OBS_VALUE", "unit"], rows)
    remedies = (await table.get_error())["remedies"]
    for remedy, expected in zip(remedies, matrices.values(), strict=True):
        assert_analyses(await apply_remedy(table, remedy), expected)


async def test_replicates_are_offered_their_mean(tmp_path):
    table = Table(tmp_path, LONG_COLUMNS, [*melt_matrix(MATRIX - 1), *melt_matrix(MATRIX + 1)])
    for query in ("", PIVOT):
        remedy = (await table.get_error(query))["remedies"][0]
        remedy["set"] = dict(parse_qsl(query)) | remedy["set"]
        assert_analyses(await apply_remedy(table, remedy), MATRIX)


async def test_measurement_with_a_unit_is_not_taken_for_a_dimension(tmp_path):
    rows = [[*row, f"{row[2] * 2} kg"] for row in melt_matrix()]
    table = Table(tmp_path, [*LONG_COLUMNS, "mass"], rows)
    response = await table.site.get("/data/t/-/pca.json")
    assert "looks like a long table" in response.text


async def test_readings_with_their_own_timestamps_are_offered_their_mean(tmp_path):
    readings = [*melt_matrix(MATRIX - 1), *melt_matrix(MATRIX + 1)]
    rows = [[1_700_000_000 + 13 * number, *row] for number, row in enumerate(readings)]
    table = Table(tmp_path, ["timestamp", "room", "sensor", "value"], rows)
    assert_analyses(await apply_remedy(table, (await table.get_error())["remedies"][0]), MATRIX)


async def test_category_of_the_entity_colours_the_map(tmp_path):
    rows = [[*row, "north" if row[0] < "site 06" else "south"] for row in melt_matrix()]
    summary = await Table(tmp_path, [*LONG_COLUMNS, "zone"], rows).get_summary()
    assert_analyses(summary, MATRIX)
    assert [group["name"] for group in summary["groups"]] == ["zone"]


async def test_options_that_name_new_variables_keep_the_pivot(tmp_path):
    table = Table(tmp_path, LONG_COLUMNS, melt_matrix())
    assert_analyses(await table.get_summary("_exclude=a&_row_label=site"), MATRIX[:, 1:])


async def test_options_that_name_removed_columns_prevent_the_pivot(tmp_path):
    table = load_csv(tmp_path, "indicator_by_year.csv")
    for query in ("_column=2019&_column=2020", "_exclude=2021"):
        assert get_variable_names(await table.get_summary(query)) == ["2019", "2020"]


@pytest.mark.parametrize(
    "columns, build_row",
    [
        (["country", "year", "gdp", "co2"], lambda c, y, i, v: [c + i, y, v, v**2]),
        (["country", "sex", "2019", "2020"], lambda c, y, i, v: [f"{c}{y}", i, v, v**2]),
        (["species", "island", "length", "mass"], lambda c, y, i, v: [i, c, v, v**2]),
        (["name", "item", "price", "weight"], lambda c, y, i, v: [f"{c}{y}{i}", i, v, v**2]),
    ],
)
async def test_wide_tables_are_neither_pivoted_nor_offered_a_pivot(tmp_path, columns, build_row):
    summary = await Table(tmp_path, columns, build_panel_rows(build_row)).get_summary()
    assert get_variable_names(summary) == columns[2:]
    assert "long_format" not in get_warnings(summary)
