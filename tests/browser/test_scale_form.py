"""Ordering a battery's answers in the options form, without scripts."""

import pytest
from browsing import open_report
from playwright.sync_api import expect
from support import add_table, run_server

ANSWERS = ["Tall", "Grande", "Venti", "No idea"]


@pytest.fixture
def survey_url(tmp_path):
    rows = [[n % 7, n % 5, ANSWERS[n % 4], ANSWERS[n // 3 % 4]] for n in range(48)]
    path = add_table(tmp_path / "data.db", "t", ["x", "y", "morning", "evening"], rows)
    with run_server(tmp_path, path) as server:
        yield server.url


def test_a_battery_is_ordered_then_reordered(new_page, survey_url):
    page = new_page(url=survey_url, java_script_enabled=False)
    open_report(page, "/data/t/-/pca")

    def submit_scores(*scores):
        page.locator(".acp-options > summary").click()
        editor = page.locator(".acp-scale")
        editor.locator("summary").click()
        for label, score in zip(ANSWERS, scores, strict=True):
            editor.get_by_role("combobox", name=label).select_option(label=score)
        editor.get_by_role("button", name="Score these columns").click()

    submit_scores("1", "2", "3", "Missing")
    expect(page.locator(".acp-scales dt")).to_have_text(["Tall < Grande < Venti"])
    expect(page.locator(".acp-scales dd")).to_contain_text("morning, evening")
    expect(page.locator(".acp-scales dd")).to_contain_text("Read as missing: “No idea”")

    page.locator(".acp-options > summary").click()
    with page.expect_navigation():  # or the next click could reach the previous page
        page.get_by_role("button", name="Analyse again").click()
    submit_scores("3", "2", "1", "4")
    expect(page.locator(".acp-scales dt")).to_have_text(["Venti < Grande < Tall < No idea"])
