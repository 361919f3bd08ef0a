"""Chromium, for tests, benchmarks and the picture."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.programs import program


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield browser
        browser.close()
