"""A row that a rule left out can still be asked for, by its key or its name."""

import numpy as np
import pytest
from panel_support import BASE, add_panel, compute_scores, read_panel, to_matrix
from support import ROOT_ACTOR, Site, fetch_rows

COUNTRIES = read_panel()
WORLD = [
    {"country": "World", "continent": None, "year": year, "lifeExp": 60, "pop": 5e9, "gdpPercap": 7}
    for year in (2002, 2007)
]


@pytest.fixture
def site(tmp_path):
    return Site(add_panel(tmp_path / "data.db", [*COUNTRIES, *WORLD]))


async def test_an_excluded_rows_page_gives_the_reason_and_a_remedy(site):
    key = len(COUNTRIES) + 1
    error = await site.get_json(f"{BASE}/row/{key}.json", status=404)
    assert error["code"] == "dropped_row"
    assert "aggregates" in error["error"]
    assert error["remedies"][0]["add"] == {"_sup_row": [str(key)]}
    assert (await site.get_json(f"{BASE}/row/{key}.json?_sup_row={key}"))["supplementary"]
    assert (await site.get_json(f"{BASE}/row/99999.json", status=404))["code"] == "unknown_row"


@pytest.mark.parametrize(("name", "count"), [("World", 2), ("world 2007", 1)])
async def test_an_aggregate_is_made_supplementary_by_name(site, name, count):
    rows = (await site.get_json(f"{BASE}.json?_sup_row={name}"))["rows"]
    assert (rows["used"], rows["supplementary"]) == (len(COUNTRIES), count)
    row = await site.get_json(f"{BASE}/row/{len(COUNTRIES) + 2}.json?_sup_row={name}")
    expected = compute_scores(to_matrix([*COUNTRIES, *WORLD]), slice(len(COUNTRIES)))[-1]
    np.testing.assert_allclose(row["coord"], expected)


@pytest.mark.parametrize(("query", "world_count"), [("", 0), ("&_sup_row=World 2002", 1)])
async def test_a_view_of_one_fitted_period_excludes_the_aggregates_of_the_others(
    site, tmp_path, query, world_count
):
    url = f"{BASE}/save?_fit_period=2007&_extra=rank{query}"
    response = await site.post(url, ROOT_ACTOR, json={"table": "live", "as": "view"})
    assert response.status_code == 201, response.text
    countries = [row["country"] for row in fetch_rows(tmp_path / "data.db", "select * from live")]
    assert (len(countries), countries.count("World")) == (len(COUNTRIES) + world_count, world_count)
