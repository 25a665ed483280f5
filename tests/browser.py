import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def page_at(address, width=1500, height=900, touch=False):
    """Open a page in headless Chromium, which can reach nothing but files and loopback."""
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    closed = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=closed)
        page = browser.new_page(viewport={"width": width, "height": height}, has_touch=touch)
        page.goto(address)
        yield page
        browser.close()
