"""The text of the pages, against independently computed values."""

import html
import re

import pytest
from support import Site, add_table

from datasette_acp.report.tables import make_aligned_column

DECATHLON = "/data/decathlon/-/pca{}?_sup_column=Rank&_sup_column=Points"
HEIGHTS_AND_WEIGHTS = [(160, 55), (170, 65), (172, 68), (180, 80), (175, 75), (158, 50)]


async def fetch_text(site, path):
    page = await site.get(path)
    assert page.status_code == 200, page.text
    without_figures = re.sub(r"(?s)<(svg|script|select).*?</\1>", "", page.text)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", without_figures)).split())


async def test_headline_and_account_of_rows_and_columns(site):
    text = await fetch_text(site, "/data/penguins/-/pca")
    for expected in (
        "342 rows and 4 columns",
        "88.2%",
        "2 rows were left out",
        "have a missing value",
    ):
        assert expected in text
    assert re.search("“year”.{0,5}a date or a time", text)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "Axis 1 68.8% ← Left High bill_depth_mm species: Adelie → Right High flipper"),
        ("", "↓ Bottom Low bill_depth_mm and bill_length_mm species: Gentoo ↑ Top High bill_d"),
        ("_flip=1", "→ Right High bill_depth_mm species: Adelie"),
        ("_x=3&_y=1", "↓ Bottom High bill_depth_mm species: Adelie"),
        ("_x=3&_y=1", "The map below shows 78.0% of the variance"),
        ("_x=3&_y=1", "It takes 2 axes to reach 80%"),
        ("_color=sex", "↑ Top High bill_depth_mm and bill_length_mm sex: male"),
    ],
)
async def test_the_headline_describes_each_side_of_the_map(site, query, expected):
    assert expected in await fetch_text(site, f"/data/penguins/-/pca?{query}")


async def test_the_headline_names_supplementary_columns_and_counts_what_it_omits(site, tmp_path):
    assert "supplementary: high Points" in await fetch_text(site, DECATHLON.format(""))
    rows = [[n + (n * column) % 3 for column in range(9)] for n in range(30)]
    wide = Site(add_table(tmp_path / "d.db", "t", "abcdefghi", [[v / 2 for v in r] for r in rows]))
    assert re.search(r"Right High \w, \w, \w and 6 others", await fetch_text(wide, "/d/t/-/pca"))


async def test_ellipses_are_offered_only_with_groups(site):
    for table, is_offered in (("penguins", True), ("usarrests", False)):
        page = await site.get(f"/data/{table}/-/pca")
        assert ('<select name="_ellipse"' in page.text) == is_offered


async def test_outliers_are_counted_and_flagged_on_their_pages(site):
    text = await fetch_text(site, DECATHLON.format("/outliers"))
    assert "No row is past the limit of 13.6" in text
    assert "2 rows (4.9%) are past the limit of 2.44" in text
    for key, is_outlier in ((9, True), (1, False)):
        assert (
            "It is an outlier" in await fetch_text(site, DECATHLON.format(f"/row/{key}"))
        ) == is_outlier


@pytest.mark.parametrize(
    ("query", "expected"),
    [("", "Yes:"), ("_column=bill_depth_mm&_column=body_mass_g", "With two variables")],
)
async def test_the_variables_page_describes_each_axis(site, query, expected):
    assert expected in await fetch_text(site, f"/data/penguins/-/pca/variables?{query}")


@pytest.mark.parametrize(
    ("values", "spec"),
    [([1.5, -0.25], ".2f"), ([1500, 20], ".0f"), ([0, 0], ".0f"), ([1e9, 2, 3], ".3g")],
)
def test_a_column_shares_its_decimals_unless_that_would_hide_its_numbers(values, spec):
    assert make_aligned_column("", values).spec == spec


async def test_flipping_an_axis_flips_its_words(site):
    def parse_axis_ends(text):
        actual = re.search(r"Axis 1 \(32\.7%\) rises with (.*?), and falls with (.*?”)\. ", text)
        return actual.groups()

    high, low = parse_axis_ends(await fetch_text(site, DECATHLON.format("/axes")))
    assert "Long.jump" in high
    assert "100m" in low
    assert parse_axis_ends(await fetch_text(site, DECATHLON.format("/axes") + "&_flip=1")) == (
        low,
        high,
    )


async def test_axes_page_names_categories_and_typical_rows(site):
    assert re.search(
        r"Gentoo \(high\) against Adelie", await fetch_text(site, "/data/penguins/-/pca/axes")
    )
    assert "Karpov, Sebrle, Clay" in (await fetch_text(site, DECATHLON.format("/axes"))).replace(
        " ,", ","
    )


async def test_steps_solve_two_variables_by_hand(tmp_path):
    path = add_table(tmp_path / "d.db", "people", ["height", "weight"], HEIGHTS_AND_WEIGHTS)
    text = await fetch_text(Site(path), "/d/people/-/pca/steps?_scale=0&_ddof=1")
    for number in ("169.17", "65.5", "73.7667", "97.7", "131.5", "204.5086", "0.5986", "−13.898"):
        assert number in text
    assert "6 158 50" in text  # the last row, without which no sum can be checked
    assert "λ² − 205.2667 λ" in text


async def test_row_page_gives_the_published_distance(site):
    text = await fetch_text(site, "/data/euromarket_synthetic/-/pca/row/1?_compare=2")
    assert re.search(r"d², is 7\.78[345]", text)


async def test_a_rows_sentences_do_not_run_together(site):
    text = await fetch_text(site, DECATHLON.format("/row/1") + "&_sup_row=1&_clusters=3")
    assert "(cos²). It is supplementary: it did not shape the axes. It is in cluster" in text


async def test_a_dominant_row_can_be_made_supplementary_in_one_click(tmp_path):
    rows = [(n % 7, n % 7 + n % 3, n % 5) for n in range(40)] + [(-9999, -9999, 2)]
    site = Site(add_table(tmp_path / "d.db", "t", "abc", rows))
    page = await site.get("/d/t/-/pca")
    (link,) = re.findall(r'href="([^"]*_sup_row[^"]*)"', page.text)
    text = await fetch_text(site, html.unescape(link))
    assert "40 rows and 3 columns" in text
    assert "1 row is supplementary" in text


@pytest.mark.parametrize("page", ["", "/steps", "/row/1"])
async def test_pages_are_nofollow_and_load_no_external_resource(site, page):
    text = (await site.get(f"/data/iris/-/pca{page}")).text
    assert re.search(r'<meta name="robots" content="[^"]*nofollow', text)
    assert not re.search(r'<(?:script|link|img)[^>]*(?:src|href)="(?:https?:)?//', text)
