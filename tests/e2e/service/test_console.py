"""The console, mostly in headless Chromium."""

import json
import re
import shutil
from base64 import b64encode
from dataclasses import replace
from datetime import date, timedelta
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from bench.proxy import Proxy, Reply
from harness import delta_log, iceberg, storage, tls
from harness.runner import HANG_SECONDS, Lakesweep
from harness.service import eventually, serving
from harness.stores import on
from harness.tables import NO_RETENTION, events

NAME = "<img src=x onerror=alert(1)>&amp;\"'#?"
PAGE = "/table?name=main.default.t"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium on PATH"
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    expect.set_options(timeout=HANG_SECONDS * 1000 / 4)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def page(browser):
    with browser.new_context(ignore_https_errors=True) as context:
        yield context.new_page()


@pytest.fixture
def removed(lakesweep, register, deltalake):
    """The file that the table `t`, which has no policy, lost ten days ago."""
    table = register("t", policy="", properties=None)
    [file] = storage.data_files(table)
    deltalake.overwrite(table, events([1], first_id=2))
    storage.backdate(table, timedelta(days=10))
    return file


def press(page, button):
    page.get_by_role("button", name=button).click()


def sign_in(page, url, token):
    page.goto(url)
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")


def confirm(page):
    press(page, "Confirm and run")
    expect(page.get_by_role("status")).to_have_text("Done.")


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
        assert page.locator("img, button").count() == 0

        page.get_by_role("link", name="lakesweep", exact=True).click()
        page.get_by_role("link", name="broken").click()
        expect(page.locator("#steps")).to_contain_text("DELTA_MISSING_DELTA_TABLE")

    assert trouble == []
    assert all(url.startswith(service.url) for url in requests)


def test_signs_in_and_out(register, service, principal, lakesweep, page):
    register("t")
    token = principal("ana", "SELECT ON t")

    sign_in(page, service.url + PAGE, "wrong")
    expect(page.get_by_role("alert")).to_have_text("That is no principal's token.")
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")
    expect(page.get_by_role("heading", level=1)).to_contain_text("main.default.t")
    expect(page.get_by_role("banner")).to_contain_text("Signed in as ana")
    expect(page.get_by_text("This page is read-only")).to_be_visible()
    [cookie] = page.context.cookies()
    assert cookie["httpOnly"]
    assert token not in cookie["value"]

    for path in ("/table?name=absent", "/absent"):
        assert page.goto(service.url + path).status == 404
        expect(page.get_by_role("alert")).to_contain_text("There is no such")

    page.goto(service.url)
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert service.request("/", headers={"Cookie": f"{cookie['name']}={cookie['value']}"})[0] == 401

    sign_in(page, service.url, principal("bob"))
    expect(page.get_by_role("heading")).to_have_text("You have no grants")
    lakesweep.sql("DROP PRINCIPAL bob")
    assert page.reload().status == 401


def test_receipt_downloads_as_the_command_line_writes_it(lakesweep, register, page, tmp_path):
    register("t", "DELETE ROWS 99 DAYS AFTER created_at", properties=None)
    with serving(lakesweep) as service:
        service.await_passes(1)
        receipt = lakesweep.verify("t", "--receipts", tmp_path / "receipts")
        page.goto(service.url + PAGE)
        # That day's pass comes a moment before the file is old enough.
        gone_by = date.fromisoformat(receipt["findings"]["removed files"]["clears"]) + timedelta(1)
        expect(page.locator(".lead")).to_contain_text(f"deleted bytes will be gone by {gone_by}")
        expect(page.get_by_text(receipt["not_covered"])).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the receipt").click()

    [written] = (tmp_path / "receipts").iterdir()
    assert download.value.path().read_bytes() == written.read_bytes()
    assert json.loads(written.read_text())["verdict"] == "pending"


def test_vacuum_from_preview_to_result(lakesweep, removed, principal, deltalake, page):
    table, size = removed.parent, removed.stat().st_size
    before = storage.fingerprint(table)
    unchecked = ("--conf", "spark.databricks.delta.retentionDurationCheck.enabled=false")
    with serving(lakesweep, *unchecked) as service:
        sign_in(page, service.url + PAGE, principal("ana", "MODIFY ON t"))
        for retention, outcome in [
            ("1 hour", "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT"),
            ("8", "a number and a unit"),
            ("30 days", "nothing due"),
            ("8 days", f"planned01{size:,}"),
        ]:
            page.goto(service.url + PAGE)
            page.get_by_label("Retention").fill(retention)
            press(page, "Preview VACUUM")
            expect(page.get_by_role("main")).to_contain_text(outcome)
            assert page.get_by_role("button", name="Confirm").count() == ("days" in retention)
        assert storage.fingerprint(table) == before

        confirm(page)

        assert not removed.exists()
        assert deltalake.ids(table) == [2]
        page.get_by_role("link", name="main.default.t").click()
        expect(page.locator("#steps").get_by_role("row", name="VACUUM")).to_contain_text("ana")
    [step] = lakesweep.sql("""SELECT operation_metrics AS metrics FROM
        system.storage.predictive_optimization_operations_history
        WHERE operation_type = 'VACUUM'""").rows
    assert step["metrics"]["requested_by"] == "ana"


@on("s3")
def test_maintains_a_table_on_s3(bucket, deltalake, page, tmp_path):
    table, lakesweep = bucket / "events", Lakesweep(tmp_path / "home", bucket.env())
    deltalake.create(table, events([1, 1]), NO_RETENTION | {"delta.enableDeletionVectors": "true"})
    deltalake.append(table, events([1], first_id=2))
    [row] = lakesweep.sql(f"""CREATE TABLE t LOCATION '{table}'; DELETE FROM t WHERE id = 0;
        CREATE PRINCIPAL ana; GRANT MODIFY ON t TO ana""").rows[-1:]

    with serving(lakesweep) as service:
        sign_in(page, service.url + PAGE, row["token"])
        for action in ("PURGE", "OPTIMIZE", "a pass"):
            before = table.keys()
            press(page, f"Preview {action}")
            expect(page.locator("#result")).to_contain_text("planned")
            assert table.keys() == before
            confirm(page)
            assert table.keys() != before
            page.get_by_role("link", name="main.default.t").click()
        press(page, "Check now")
        expect(page.get_by_role("main")).to_contain_text("The verdict is pending")

    assert deltalake.ids(table) == [1, 2]
    assert len(table.data_keys()) == 1


@pytest.mark.parametrize("lake", ["rest"], indirect=True)
def test_maintains_a_table_of_a_rest_catalog(lake, page, tmp_path):
    table = lake.create(events([1]), events([1], first_id=1), properties=iceberg.NO_RETENTION)
    lakesweep = Lakesweep(tmp_path / "home", iceberg.variables(lake.settings))
    [row] = lakesweep.sql(f"""ALTER TABLE {table} DELETE ROWS 30 DAYS AFTER created_at;
        CREATE PRINCIPAL ana; GRANT MODIFY ON {table} TO ana""").rows[-1:]

    with serving(lakesweep) as service:
        service.await_passes(1)
        table.append(events([100], first_id=2))
        sign_in(page, service.url, row["token"])
        page.get_by_role("link", name=str(table)).click()
        expect(page.locator("h1 .verdict")).to_have_text("out of date")
        press(page, "Preview a pass")
        confirm(page)

    assert table.ids() == [0, 1]
    assert table.stored_files() == table.live_files()


class Gateway(Proxy):
    """As nginx does by default, it sends its own Host."""

    def answer(self, request):
        if not request.target.startswith("/sweep/"):
            return Reply(404)
        headers = request.headers | {"host": "upstream"}
        target = request.target.removeprefix("/sweep")
        return self.forward(replace(request, target=target, headers=headers))


def test_works_under_a_prefix_of_a_tls_proxy(removed, service, principal, page, tmp_path):
    gateway = Gateway(int(service.url.rpartition(":")[2]))
    with tls.secure(gateway, tls.make_certificate(tmp_path / "keys")):
        sign_in(page, f"https://127.0.0.1:{gateway.port}/sweep/", principal("ana", "MODIFY ON t"))
        page.get_by_role("link", name="main.default.t").click()
        press(page, "Preview VACUUM")
        confirm(page)

    assert not removed.exists()
    assert page.context.cookies()[0]["secure"]


def test_form_of_another_origin_changes_nothing(removed, service, principal, page):
    sign_in(page, service.url + PAGE, principal("ana", "MODIFY ON t"))
    press(page, "Preview VACUUM")
    # Even one that has got hold of all that the real form holds.
    form = page.locator("form[action=confirm]").inner_html()
    forgery = f'<form method="post" action="{service.url}/confirm">{form}</form>'

    with Proxy(0) as other_site:
        other_site.answer = lambda _: Reply(200, forgery.encode(), {"Content-Type": "text/html"})
        page.goto(f"http://127.0.0.1:{other_site.port}")
        press(page, "Confirm and run")
        expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")

    assert removed.exists()


def test_action_needs_the_privilege_and_one_preview_of_its_own(
    lakesweep, removed, service, principal
):
    def post(path, token, headers=None, **fields):
        return service.request(path, token, urlencode(fields).encode(), headers)

    vacuum = {"name": "main.default.t", "action": "VACUUM"}
    assert post("/preview", None, **vacuum)[0] == 403
    ana, bob = principal("ana", "MODIFY ON t"), principal("bob", "MODIFY ON t")
    basic = {"Authorization": "Basic " + b64encode(f"ana:{ana}".encode()).decode()}
    assert service.request(PAGE, headers=basic)[0] == 200
    assert post("/preview", None, basic, **vacuum)[0] == 403
    assert post("/preview", ana, {"Origin": "https://other.example"}, **vacuum)[0] == 403
    assert post("/preview", principal("cy", "SELECT, MANAGE ON t"), **vacuum)[0] == 403
    assert post("/preview", principal("di"), **vacuum)[0] == 404

    location = service.locate("/preview", ana, urlencode(vacuum).encode())
    job = location.partition("=")[2]
    eventually(lambda: "Confirm and run" in service.text_of(f"/{location}", ana))
    assert post("/confirm", bob, id=job)[0] == 404
    lakesweep.sql("REVOKE MODIFY ON t FROM ana")
    assert post("/confirm", ana, id=job)[0] == 403
    assert removed.exists()

    lakesweep.sql("GRANT MODIFY ON t TO ana")
    assert post("/confirm", ana, id=job)[0] == 200
    assert post("/confirm", ana, id=job)[0] == 409
    eventually(lambda: delta_log.commits(removed.parent)[-1].operation == "VACUUM END")
    assert not removed.exists()


def test_preview_does_not_cover_a_table_that_was_redefined(
    lakesweep, removed, service, principal, page
):
    sign_in(page, service.url + PAGE, principal("ana", "MODIFY ON t"))
    press(page, "Preview VACUUM")
    expect(page.locator("#result")).to_be_visible()
    lakesweep.set_property(removed.parent, "delta.deletedFileRetentionDuration", "0 hours")

    press(page, "Confirm and run")

    expect(page.get_by_role("alert")).to_contain_text("changed since the preview")
    assert removed.exists()


def test_grant_shows_nothing_of_an_earlier_table_in_the_folder(
    lakesweep, register, deltalake, service, principal
):
    folder = register("secret")
    service.await_passes(1)
    shutil.rmtree(folder)
    deltalake.create(folder, events([1]))
    lakesweep.sql(f"DROP TABLE secret; CREATE TABLE t LOCATION '{folder}'")

    history = "SELECT * FROM system.storage.predictive_optimization_operations_history"
    assert "secret" not in str(service.sql(principal("ana", "SELECT ON t"), history))


def test_grant_on_a_second_name_counts(lakesweep, register, service, principal):
    lakesweep.sql(f"CREATE TABLE t LOCATION '{register('first')}'")
    token = principal("ana", "SELECT, MODIFY ON t")
    service.await_passes(1)

    for path in ("/", PAGE):
        page = service.text_of(path, token)
        assert ("main.default.t " in page, "main.default.first" in page) == (True, False)
    assert "Preview VACUUM" in page
    assert ("needs_attention", "main.default.t") in service.metrics(token)
    for query in (
        "SHOW RULES",
        "SELECT * FROM system.lakesweep.tables",
        "SELECT * FROM system.storage.predictive_optimization_operations_history",
    ):
        assert service.sql(token, query)


def test_overview_filters_and_renews_itself_on_a_phone(lakesweep, register, service, page):
    for name in ("a_table_with_quite_a_long_name_of_many_words", "b", "z"):
        register(name, "DELETE ROWS 300 DAYS AFTER created_at")
    service.await_passes(3)
    page.set_viewport_size({"width": 390, "height": 800})
    page.clock.install()
    page.goto(service.url)
    links = page.locator("#tables a")
    links.nth(1).focus()

    lakesweep.sql("ALTER SCHEMA default DISABLE PREDICTIVE OPTIMIZATION")
    lakesweep.sql("ALTER TABLE b ENABLE PREDICTIVE OPTIMIZATION")
    page.clock.run_for(5000)

    expect(page.get_by_role("heading")).to_have_text("3 tables, 2 need attention")
    expect(links).to_have_text([re.compile(f"default.{first}") for first in "azb"])
    expect(links.last).to_be_focused()
    page.get_by_role("link", name="needs attention").click()
    page.get_by_label("Name or policy").fill("QUITE")
    press(page, "Filter")
    expect(links).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert links.bounding_box()["width"] > 250
    links.click()
    expect(page.locator("#steps")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    service.terminate()
    page.clock.run_for(5000)
    expect(page.get_by_role("alert")).to_contain_text("no longer being updated")
