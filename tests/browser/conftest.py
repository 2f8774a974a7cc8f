import shutil

import pytest
from figure_tables import add_figure_tables
from playwright.sync_api import expect, sync_playwright
from support import ROOT, run_server

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Serves /demo, a copy of demo.db, and /data, the tables that stress the figures."""
    directory = tmp_path_factory.mktemp("browser")
    demo = shutil.copy(ROOT / "demo.db", directory)
    with run_server(
        directory, demo, add_figure_tables(directory / "data.db"), "--secret", "test", "--root"
    ) as live:
        yield live


# Playwright keeps an event loop running, which must be gone before any async test starts.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--host-resolver-rules=MAP datasette.test 127.0.0.1", "--no-proxy-server"],
        )


@pytest.fixture
def new_page(browser, server):
    """Pages that fail their test on a console error, a dialog, or a request to another host."""
    contexts, errors = [], []

    def record_console_error(message):
        # The browser logs an error response's own status, which the tests check by other means.
        if message.type == "error" and "status of 400" not in message.text:
            errors.append(message.text)

    def open_page(width=1280, url=server.url, **options):
        size = {"width": width, "height": 900}
        contexts.append(browser.new_context(base_url=url, viewport=size, **options))
        page = contexts[-1].new_page()
        page.on("console", record_console_error)
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(url) or errors.append(sent.url))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(new_page):
    return new_page()
