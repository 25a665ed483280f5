import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    """Start headless Chromium, which can reach nothing but files and loopback.

    Yield a function that opens a page, with storage of its own, for the length of a block.
    """
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    options = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
    options += ["--disable-gpu"]  # emulating one is slow

    @contextmanager
    def page_at(address, width=1500, height=900, touch=False):
        viewport = {"width": width, "height": height}
        with browser.new_context(viewport=viewport, has_touch=touch) as context:
            page = context.new_page()
            page.goto(address)
            yield page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=options)
        yield page_at
        browser.close()
