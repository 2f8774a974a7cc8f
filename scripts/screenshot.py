"""Take the README's screenshot: the penguins' report, served from demo.db."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support import run_server  # noqa: E402

WIDTH = 1200


def main():
    with (
        TemporaryDirectory() as directory,
        run_server(directory, "--immutable", ROOT / "demo.db") as server,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 1200}, device_scale_factor=1.5)
        page.goto(f"{server.url}/demo/penguins/-/pca")
        figures = page.locator(".acp-pair").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": figures["y"] + figures["height"] + 10}
        page.screenshot(path=ROOT / "docs" / "screenshot.png", clip=clip)


if __name__ == "__main__":
    main()
