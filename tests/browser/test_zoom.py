"""Zooming and panning: a map asks the server for its viewport, and other plots zoom in place."""

import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from browsing import (
    DECATHLON,
    PENGUINS,
    drag,
    find_text_faults,
    get_centre,
    locate_mark,
    open_report,
    wait_for_map,
    zoom_in,
)
from figure_tables import compute_tall_scores
from playwright.sync_api import expect

TALL = "/data/tall/-/pca"
MARK_LINKS = "#figure-rows .plot .marks a"


@pytest.fixture(scope="module")
def tall_scores():
    return compute_tall_scores()[:, :2]


def read_box(url, name="_viewport"):
    return np.array(parse_qs(urlsplit(url).query)[name][0].split(","), dtype=float)


def read_domain(page):
    return np.array(page.locator("#figure-rows svg").get_attribute("data-domain").split(), float)


def read_keys(page):
    hrefs = page.locator(MARK_LINKS).evaluate_all("(links) => links.map((a) => a.href.baseVal)")
    return sorted(int(re.search(r"/row/(\d+)", href)[1]) for href in hrefs)


def find_keys_inside(scores, box):
    return (np.flatnonzero(((scores >= box[:2]) & (scores <= box[2:])).all(axis=1)) + 1).tolist()


def test_zooming_reaches_every_row_and_back_restores_the_view(page, tall_scores):
    open_report(page, TALL)
    density = page.locator("#figure-rows .cells")
    expect(density).to_have_count(1)
    while density.count():
        zoom_in(page)
    expected = find_keys_inside(tall_scores, read_box(page.url))
    assert 100 < len(expected) <= 2000
    assert read_keys(page) == expected
    expect(page.locator("#figure-rows figcaption")).to_contain_text(f"{len(expected):,} of the")
    assert find_text_faults(page) == []

    url = page.url
    page.locator(MARK_LINKS).last.locator("use").click(force=True)
    expect(page).to_have_url(re.compile(r"/row/\d+$"))
    page.go_back()
    expect(page).to_have_url(url)
    assert read_keys(page) == expected
    page.go_back()
    expect(density).to_have_count(1)


def test_zoom_and_pan_move_the_marks_without_scaling_them(page):
    open_report(page, PENGUINS)
    marks = [locate_mark(page, key) for key in (10, 280)]
    start, size = np.array(list(map(get_centre, marks))), marks[0].bounding_box()["width"]
    zoom_in(page)
    zoomed = np.array(list(map(get_centre, marks)))
    # The frame can lose a few pixels to longer tick labels.
    assert np.diff(zoomed, axis=0) == pytest.approx(2 * np.diff(start, axis=0), rel=0.03)
    assert marks[0].bounding_box()["width"] == pytest.approx(size, abs=0.1)

    x, y = get_centre(page.locator("#figure-rows .frame"))
    before = read_box(page.url)
    drag(page, (x, y), (x + 30, y - 20))
    wait_for_map(page)
    assert get_centre(marks[0]) == pytest.approx(zoomed[0] + (30, -20), abs=5)
    assert (read_box(page.url) < before).all()

    page.locator("#figure-rows").get_by_role("button", name="Show everything").click()
    wait_for_map(page)
    expect(page).to_have_url(PENGUINS)
    assert get_centre(marks[0]) == pytest.approx(start[0], abs=0.5)


def test_the_wheel_zooms_around_the_pointer_only_with_control(page):
    open_report(page, PENGUINS)
    before = get_centre(locate_mark(page, 200))
    page.mouse.move(*before)
    page.mouse.wheel(0, -100)
    page.evaluate("new Promise(requestAnimationFrame)")
    expect(page.locator("#figure-rows svg")).not_to_have_class(re.compile("acp-zoomed"))
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    expect(page).to_have_url(re.compile("_viewport="))
    wait_for_map(page)
    assert get_centre(locate_mark(page, 200)) == pytest.approx(before, abs=8)


def test_the_viewport_survives_a_colour_and_downloads_but_not_another_axis(page):
    open_report(page, PENGUINS)
    zoom_in(page)
    viewport, keys = read_box(page.url), read_keys(page)
    page.get_by_label("Colour by").select_option("island")
    expect(page.locator("#figure-rows")).to_contain_text("Biscoe")
    assert read_domain(page) == pytest.approx(viewport)
    assert read_keys(page) == keys

    zoom_in(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download “Map of the rows” as SVG").click()
    assert download.value.suggested_filename == "penguins_pca_rows_pc1_pc2_zoomed.svg"
    saved = re.findall(r"/row/(\d+)", download.value.path().read_text())
    assert sorted(map(int, saved)) == read_keys(page) != keys

    page.get_by_label("Vertical axis").select_option("3")
    expect(page).to_have_url(re.compile("_y=3"))
    assert "_viewport" not in page.url


def test_a_box_drawn_while_zoomed_selects_its_rows(page, tall_scores):
    open_report(page, f"{TALL}?_viewport=-1.2,-1.2,-0.6,-0.6")
    zoom_in(page)
    page.locator("#figure-rows").get_by_role("button", name="Select").click()
    frame, domain = page.locator("#figure-rows .frame").bounding_box(), read_domain(page)
    corners = [
        (frame["x"] + f * frame["width"], frame["y"] + f * frame["height"]) for f in (0.25, 0.5)
    ]
    drag(page, *corners)
    expect(page).to_have_url(re.compile("/selection"))
    x0, y1, x1, y0 = read_box(page.url, "_box")
    expected = domain[[0, 1, 0, 1]] + 0.3 * np.array([0.25, 0.5, 0.5, 0.75])
    assert [x0, y0, x1, y1] == pytest.approx(expected, abs=0.002)
    document = page.request.get(page.url.replace("/selection", "/selection.json")).json()
    assert document["count"] == len(find_keys_inside(tall_scores, (x0, y0, x1, y1))) > 0


def test_zoom_and_pan_without_scripts(new_page):
    page = new_page(java_script_enabled=False)
    open_report(page, PENGUINS)
    figure, full_domain = page.locator("#figure-rows"), read_domain(page)
    width = full_domain[2] - full_domain[0]
    figure.get_by_role("link", name="Zoom in").click()
    zoomed = read_domain(page)
    assert zoomed[2] - zoomed[0] == pytest.approx(width / 2, rel=1e-5)
    figure.get_by_role("link", name="Move right").click()
    assert read_domain(page) == pytest.approx(zoomed + np.array([1, 0, 1, 0]) * width / 4, abs=1e-4)
    figure.get_by_role("link", name="Zoom out").click()
    assert read_domain(page) == pytest.approx(full_domain)


def test_a_row_page_keeps_its_highlight_when_zoomed(page):
    open_report(page, f"{PENGUINS}/row/280?_compare=10")
    zoom_in(page)
    expect(page).to_have_url(re.compile("_viewport="))
    expect(page.locator("#figure-rows .pin .found")).to_have_count(2)


def test_the_circle_zooms_in_the_browser(page):
    open_report(page, DECATHLON)
    figure = page.locator("#figure-circle")
    figure.get_by_role("button", name="Zoom in").click()
    # The zero lines cross at the ticks for 0.
    zeros = figure.locator(".acp-overlay .tick").get_by_text("0", exact=True)
    expect(zeros).to_have_count(2)
    origin_x = get_centre(figure.locator(".zero").first)[0]
    assert get_centre(zeros.first)[0] == pytest.approx(origin_x, abs=2)
    assert find_text_faults(page) == []
    expect(page).to_have_url(DECATHLON)


@pytest.mark.parametrize("path", ["", "/variables", "/groups?_clusters=3", "/outliers"])
def test_figure_text_is_at_least_12_px_on_a_phone(new_page, path):
    page = new_page(390)
    open_report(page, DECATHLON + path)
    sizes = page.locator(".acp-svg text").evaluate_all(
        """(texts) => texts.map((text) =>
          parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a)"""
    )
    assert min(sizes) >= 11.99
