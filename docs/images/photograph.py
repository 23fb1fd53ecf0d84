"""Take the manual's two pictures of the report. Run `make demo` first, which writes report.html."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

WIDTH = 1200
MARGIN = 14
# For each picture, the element at its top and the element at its bottom.
PICTURES = {
    "report.png": ("body", "#plot"),
    "answers.png": ("#collapse", "#examples details"),
}

report = Path(sys.argv[1] if len(sys.argv) > 1 else "report.html").resolve()
with sync_playwright() as playwright:
    quiet = ["--disable-background-networking", "--disable-component-update"]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
    page = browser.new_page(viewport={"width": WIDTH, "height": 900})
    page.goto(report.as_uri())
    for name, selectors in PICTURES.items():
        first, last = (page.locator(selector).first.bounding_box() for selector in selectors)
        top = max(0, first["y"] - MARGIN)
        height = last["y"] + last["height"] + MARGIN - top
        clip = {"x": 0, "y": top, "width": WIDTH, "height": height}
        page.screenshot(path=Path(__file__).with_name(name), clip=clip, full_page=True)
