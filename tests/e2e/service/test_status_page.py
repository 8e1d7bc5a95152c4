"""The status page, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.service import serving

NAME = "<img src=x onerror=alert(1)>&amp;\"'#?"


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium on PATH"
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline).new_page()


def test_shows_tables_timelines_and_errors_with_markup_as_text(lakesweep, register, page):
    register(f"`{NAME}`", properties=None)
    shutil.rmtree(register("broken") / "_delta_log")
    requests, trouble = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", trouble.append)
    page.on("console", trouble.append)

    with serving(lakesweep) as service:
        service.await_passes(3)
        page.goto(service.url)
        row = page.get_by_role("row").filter(has_text="onerror")
        expect(row.get_by_role("link")).to_have_text(f"main.default.{NAME}")
        expect(row).to_contain_text("30 days after created_at")
        expect(row.locator(".verdict")).to_have_text("overdue")

        row.get_by_role("link").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(NAME)
        bars = page.get_by_role("img", name="Where the rows stand").locator("rect title")
        assert [text.partition(", ")[2] for text in bars.all_text_contents()] == [
            "live: 1",
            "awaiting vacuum: 1",
        ]
        expect(page.get_by_role("img", name="Cost")).to_be_visible()
        expect(page.locator("#findings")).to_contain_text("removed files")
        assert page.locator("img").count() == 0

        page.get_by_role("link", name="lakesweep").click()
        page.get_by_role("link", name="broken").click()
        expect(page.locator("#steps")).to_contain_text("DELTA_MISSING_DELTA_TABLE")

    assert trouble == []
    assert all(url.startswith(service.url) for url in requests)
