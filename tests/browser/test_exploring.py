"""Each feature that the scripts add to a report."""

import re

import numpy as np
import pytest
from browsing import (
    DECATHLON,
    PENGUINS,
    drag,
    get_centre,
    locate_mark,
    open_report,
    wait_for_map,
    zoom_in,
)
from playwright.sync_api import expect


def fetch_scores(page, base):
    rows = page.request.get(f"{base}/scores.json?_size=max").json()["rows"]
    return {row["rowid"]: (row["pc1"], row["pc2"]) for row in rows}


def test_a_tooltip_names_the_row_near_the_pointer_and_a_click_opens_it(page):
    open_report(page, DECATHLON)
    x, y = get_centre(locate_mark(page, 1))
    tooltip = page.locator("#figure-rows .acp-tip")
    page.mouse.move(x, y)
    expect(tooltip).to_contain_text(f"SEBRLE\nAxis 1 = {fetch_scores(page, DECATHLON)[1][0]:.2f}")
    page.mouse.move(5, 5)
    expect(tooltip).to_be_hidden()
    x, y = get_centre(locate_mark(page, 14))  # Sebrle, far from the others
    page.mouse.click(x, y - 8)
    expect(page.get_by_role("heading", level=2)).to_have_text("Row “Sebrle”")


@pytest.mark.parametrize("zoomed", [False, True])
def test_a_box_opens_its_rows_as_a_table(page, zoomed):
    open_report(page, PENGUINS)
    if zoomed:
        zoom_in(page)
        page.locator("#figure-rows").get_by_role("button", name="Select").click()
    x, y = get_centre(page.locator("#figure-rows .frame"))
    corners = np.array([(x - 90, y - 90), (x - 10, y + 10)]).round()
    centres = page.locator("#figure-rows .plot .marks use").evaluate_all(
        """(uses) => uses.map((use) => {
          const { x, y } = new DOMPoint(use.x.baseVal.value, use.y.baseVal.value)
            .matrixTransform(use.ownerSVGElement.getScreenCTM());
          return [use.parentNode.getAttribute("href").split("/").pop(), x, y];
        })"""
    )
    inside = {key for key, *index in centres if ((corners[0] < index) & (index < corners[1])).all()}
    assert len(inside) > 3
    drag(page, *corners.tolist())
    expect(page.get_by_role("heading", name=f"{len(inside)} rows are in the box")).to_be_visible()
    page.get_by_role("link", name="Open these rows as a table").click()
    expect(page).to_have_url(re.compile(r"/data/penguins\?"))
    assert {text.strip() for text in page.locator("td.col-rowid").all_inner_texts()} == inside


def test_finding_a_row(page):
    open_report(page, DECATHLON)
    page.get_by_label("Find a row by name").fill("karp")
    names = page.locator("#figure-rows .acp-overlay .label")
    assert sorted(names.all_text_contents()) == ["KARPOV", "Karpov"]
    page.get_by_label("Find a row by name").press("Enter")
    expect(page).to_have_url(re.compile("_find=karp"))
    expect(page.locator("#figure-rows .found")).to_have_count(2)


def test_the_legend_highlights_a_category_and_opens_its_table(page):
    open_report(page, PENGUINS)
    groups = page.locator("#figure-rows .plot .marks")
    key = page.locator("#figure-rows .key", has_text="Chinstrap")
    key.hover()
    expect(groups.filter(has_text="Chinstrap")).to_have_css("opacity", "1")
    expect(groups.filter(has_text="Gentoo")).to_have_css("opacity", "0.15")
    fills = groups.locator("a:first-child use").evaluate_all(
        "(uses) => uses.map((use) => getComputedStyle(use).color)"
    )
    assert len(set(fills)) == 3  # not the page's colour for links
    key.click()
    expect(page.locator("body")).to_contain_text("68 rows")


def test_changing_plane_keeps_the_scroll_position_and_back_works(page):
    open_report(page, DECATHLON)
    page.get_by_text("Each component as a formula").click()
    page.evaluate("scrollTo(0, 120); window.sameDocument = true")
    vertical, form = page.get_by_label("Vertical axis"), page.locator("#acp-plane")
    top = form.bounding_box()["y"]
    vertical.focus()
    vertical.select_option("3")
    expect(page.locator("#figure-circle")).to_contain_text("Axis 3 (")
    expect(page).to_have_url(re.compile("_y=3"))
    expect(vertical).to_be_focused()
    expect(page.locator(".acp-formula").first).to_be_visible()
    assert form.bounding_box()["y"] == pytest.approx(top, abs=1)

    vertical.select_option("1")  # the horizontal one: they swap
    expect(page).to_have_url(re.compile("_x=3&_y=1"))
    page.go_back()
    expect(page.get_by_label("Horizontal axis")).to_have_value("1")
    page.go_back()
    expect(page.locator("#figure-circle")).to_contain_text("Axis 2 (")
    zoom_in(page)
    assert page.evaluate("window.sameDocument")


def test_sorting_a_table(page):
    open_report(page, f"{PENGUINS}?_lang=fr")
    table = page.locator("table[data-sortable]:has(.acp-bar)")
    names, header = table.locator("tbody th"), table.locator("thead th").nth(1)
    descending = ["flipper_length_mm", "body_mass_g", "bill_length_mm", "bill_depth_mm"]
    header.get_by_role("button").click()
    expect(names).to_have_text(descending)
    header.get_by_role("button").press("Enter")
    expect(names).to_have_text(descending[::-1])
    expect(header).to_have_attribute("aria-sort", "ascending")
    table.get_by_role("button").first.click()
    expect(names).to_have_text(sorted(descending))


def test_the_map_by_keyboard(page):
    svg = page.locator("#figure-rows svg")
    # Tab stops at the labelled rows, or at the legend's three species, and never at every point.
    for query, stops in (("?_color=none", 8), ("", 3)):
        open_report(page, PENGUINS + query)
        expect(svg.locator("a[href]:not([tabindex='-1'])")).to_have_count(stops)
    scores = fetch_scores(page, PENGUINS)

    def get_focused():
        return int(page.evaluate("document.activeElement.getAttribute('href')").split("/")[-1])

    svg.focus()
    page.keyboard.press("ArrowLeft")
    first = get_focused()
    page.keyboard.press("ArrowDown")
    second = get_focused()
    assert scores[second][1] < scores[first][1]
    expect(page.locator("#figure-rows .acp-tip")).to_contain_text(str(second))
    page.keyboard.press("+")
    wait_for_map(page)
    expect(svg).to_have_class(re.compile("acp-zoomed"))
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{PENGUINS}/row/{second}")


def test_choosing_among_300_columns(page):
    open_report(page, "/data/wide300/-/pca")
    page.locator(".acp-options > summary").click()
    page.get_by_role("heading", level=1).click()  # a click elsewhere leaves the options open
    page.get_by_role("button", name="Untick all shown").click()
    page.get_by_label("Show columns whose name contains").fill("_29")
    expect(page.locator(".acp-columns tbody tr:visible")).to_have_count(11)
    page.get_by_role("button", name="Analyse all shown").click()
    page.locator("[name=_sup_column][value=measure_29]").check()
    expect(page.locator("[name=_column][value=measure_29]")).not_to_be_checked()
    page.get_by_role("button", name="Analyse again").click()
    expect(page.locator(".acp-headline")).to_contain_text("120 rows and 10 columns")
    expect(page.locator("#figure-circle text.extra")).to_have_text("measure_29")


def test_every_point_is_a_link_however_long_the_url(page):
    query = "&".join(f"_column=measure_{index}" for index in range(299))
    open_report(page, f"/data/wide300/-/pca?{query}")
    assert page.locator("#figure-rows a[data-key]").count() > 50
    links = page.locator("#figure-rows .plot .marks a").evaluate_all(
        "(links) => links.map((link) => link.getAttribute('href'))"
    )
    assert set(links) == {f"/data/wide300/-/pca/row/{key}?{query}" for key in range(1, 121)}


def test_touch_selects_only_when_enabled(new_page):
    page = new_page(390, has_touch=True, is_mobile=True)
    open_report(page, PENGUINS)
    svg = page.locator("#figure-rows svg")
    expect(svg).to_have_css("touch-action", "auto")
    page.locator("#figure-rows").get_by_role("button", name="Select").tap()
    expect(svg).to_have_css("touch-action", "none")
    locate_mark(page, 186).tap()
    expect(page).to_have_url(f"{PENGUINS}/row/186")
