"""The console in real Chromium. With SCREENSHOTS=folder it also saves pictures of each page."""

import os
import re
import shutil
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from onceward.local.processes import free_port
from tests.services.tools import npm, serving
from tests.support import invoice, refused, unique

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
HOSTILE = '<img src=x onerror="document.title=1">{{7*7}}'
expect.set_options(timeout=20_000)

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@pytest.fixture
def page():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page, errors = browser.new_page(viewport={"width": 1100, "height": 800}), []
        page.on("console", lambda line: errors.append(line.text) if "Content Security Policy" in line.text else None)
        page.on("pageerror", errors.append)
        yield page
        assert not errors


@pytest.fixture
def sign_in(stack, page):
    def go(role, path=""):
        page.goto(f"{stack.url}/api/console{path}")
        page.get_by_role("button", name=role, exact=True).click()
        page.wait_for_url(f"{stack.url}/api/console{path}")

    return go


def test_every_page_fits_a_desk_and_a_phone_in_light_and_dark(stack, page, sign_in, operator):
    sign_in("Approver", "/attention")
    ids = stack.seed()
    for name, state in (
        ("locked tenant", "attention"),
        ("order in doubt", "attention"),
        ("tenant", "done"),
        ("incident", "waiting"),
    ):
        operator.wait(ids[name], state)
    paths = {"overview": "", "approvals": "/approvals", "attention": "/attention", "work": "/work"}
    paths |= {name: f"/work/{work_id}" for name, work_id in ids.items()} | {
        "evidence": f"/work/{ids['incident']}/evidence/logs"
    }
    backgrounds = set()
    for scheme, width in (("light", 1100), ("dark", 375)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        for name, path in paths.items():
            reply = page.goto(f"{stack.url}/api/console{path}")
            assert (reply.status, "default-src 'none'" in reply.headers["content-security-policy"]) == (200, True), name
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=Path(folder) / f"{name}-{scheme}.png", full_page=True)
    assert len(backgrounds) == 2


def test_an_approver_sees_text_as_text_and_approves_by_keyboard(page, sign_in, sandbox, clerk):
    item = invoice(supplier=HOSTILE, description=HOSTILE)
    clerk.start("invoices", item)
    sign_in("Invoice approver", "/approvals")
    card = page.locator("section", has_text=item["number"])
    expect(card).to_contain_text(HOSTILE)
    expect(card).to_contain_text("The supplier is not known.")
    assert page.locator("main img").count() == 0
    posting = sandbox.fault("hold", method="PUT", path="/xero/")
    card.get_by_label("Reason").focus()
    for key in ("Tab", "Space", "Tab", "Tab", "Enter"):  # by way of the box that adds the supplier
        page.keyboard.press(key)
    expect(page.locator(".timeline")).to_contain_text("approved by invoice approver")
    posting.release()
    expect(page.locator("main > p .badge")).to_have_text("Posted")  # with no reload
    assert len(sandbox.log("xero.bill", number=item["number"])) == 1
    assert HOSTILE in [each["name"] for each in clerk.items("invoices/suppliers")]


def test_whoever_decides_second_is_told_who_was_first(stack, page, sign_in, clerk):
    work = clerk.start("invoices", invoice(payable="9000.00"))
    sign_in("Approver", f"/work/{work['workId']}")
    stack.client("colleague", "invoices.approve").decide(work["approval"])
    page.get_by_label("Reason").fill("Too much.")
    page.get_by_role("button", name="Reject").click()
    expect(page.get_by_role("alert")).to_contain_text("colleague decided first: approved")


def test_a_requester_is_the_same_person_in_the_console(stack, page, sign_in):
    work = stack.client("approver", "invoices.submit").start("invoices", invoice(payable="9000.00"))
    sign_in("Approver", f"/work/{work['workId']}")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Acme")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)


def test_a_session_does_not_pass_for_a_sign_in_under_way(stack, page, sign_in):
    sign_in("Approver")
    (session,) = page.context.cookies()
    page.goto(f"{stack.url}/api/console/callback?code=theirs&state={session['value'].partition('.')[0]}")
    expect(page.get_by_text("was not started in this browser")).to_be_visible()


def test_a_cookie_is_no_token_and_is_worth_nothing_after_signing_out(stack, page, sign_in):
    sign_in("Approver")
    (cookie,) = page.context.cookies()
    with httpx.Client(base_url=f"{stack.url}/api/", cookies={cookie["name"]: cookie["value"]}, trust_env=False) as copy:
        assert copy.get("console").status_code == 200
        assert copy.get("work", headers={"Authorization": f"Bearer {cookie['value']}"}).status_code == 401
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_text("You have signed out")).to_be_visible()
        assert "/sign-in" in copy.get("console").headers["Location"]


def test_an_operator_finds_work_and_is_offered_only_safe_resolutions(page, sign_in, sandbox, clerk, approver):
    number = unique("PO-")
    work_id = clerk.start("orders", {"number": number, "item": "Desk", "quantity": 1})["workId"]
    sandbox.fault("drop", path="^/orders")
    approver.decide(clerk.wait(work_id, "waiting")["approval"])
    clerk.wait(work_id, "attention")
    sign_in("Operator", "/work")
    page.get_by_role("searchbox").fill(number.upper())
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("key="))
    page.get_by_role("link", name=number).click()
    expect(page.locator("section form button")).to_have_text(
        ["It happened", "It did not happen: send it", "Abandon the work"]
    )
    page.get_by_label("What you found").fill("The warehouse has it.")
    page.get_by_label("provider's id").fill("W-1")
    page.get_by_role("button", name="It happened").click()
    expect(page.locator("main > p .badge")).to_have_text("Sent")


def test_roles_limit_reading_and_a_forged_form_changes_nothing(stack, page, sign_in, clerk):
    order = clerk.start("orders", {"number": unique(), "item": "Desk", "quantity": 1})
    work = clerk.start("invoices", invoice(payable="9000.00"))
    sign_in("Invoice approver")
    expect(page.locator("tbody th")).to_have_text(["Invoices"])
    assert page.goto(f"{stack.url}/api/console/work/{order['workId']}").status == 403
    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    verdict = {"decision": "approve", "fingerprint": work["approval"]["fingerprint"]}
    with httpx.Client(
        base_url=f"{stack.url}/api/", cookies={cookie["name"]: cookie["value"]}, trust_env=False
    ) as forger:
        assert (
            forger.post(f"console/approvals/{work['approval']['id']}", data=verdict | {"csrf": "guess"}).status_code
            == 403
        )
        assert forger.post(f"approvals/{work['approval']['id']}/decision", json=verdict).status_code == 401
        assert forger.get("console/callback", params={"code": "theirs", "state": "theirs"}).status_code == 401
    assert clerk.status(work["workId"])["state"] == "waiting"
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{stack.url}/api/console/approvals")
    expect(page).to_have_title("Sandbox sign-in")


# Each request to /roll makes a new key the one that signs, and leaves the old ones published.
MOCK_ISSUER = """
const { OAuth2Server } = require("oauth2-mock-server");
(async () => {
  const server = new OAuth2Server(), port = Number(process.argv[1]);
  const claims = { aud: "mock-api", oid: "1", name: "mock user", scp: "access", roles: ["invoices.read"] };
  let key = await server.issuer.keys.generate("RS256");
  server.service.on("beforeTokenSigning", (token) => Object.assign(token.payload, claims));
  await server.start(port, "127.0.0.1");
  server.issuer.url = `http://127.0.0.1:${port}`;
  require("http").createServer(async (request, response) => {
    if (request.url === "/roll") key = await server.issuer.keys.generate("RS256");
    const scopesOrTransform = (_, payload) => Object.assign(payload, claims, request.url === "/other" && { aud: "x" });
    response.end(await server.issuer.buildToken({ kid: key.kid, scopesOrTransform }));
  }).listen(Number(process.argv[2]), "127.0.0.1");
})();
"""


def test_tokens_sign_in_and_key_rollover_work_with_an_independent_issuer(stack, page, tmp_path):
    port, control = free_port(), free_port()
    command, url = ["node", "-e", MOCK_ISSUER, port, control], f"http://127.0.0.1:{control}"
    with (
        serving("oidc", command, tmp_path, url, cwd=npm("oidc", "oauth2-mock-server@9.4.0")),
        httpx.Client(base_url=url, trust_env=False) as mock,
    ):
        stack.restart_host(
            dict(stack.overrides)
            | {"ONCEWARD_OIDC_ISSUER": f"http://127.0.0.1:{port}", "ONCEWARD_OIDC_AUDIENCE": "mock-api"}
        )
        page.goto(f"{stack.url}/api/console/work")
        expect(page.locator("header")).to_contain_text("mock user")
        client = stack.client("the sandbox's", "invoices.read")

        def read_with(path):
            client.http.headers["Authorization"] = f"Bearer {mock.get(path).text}"
            return client.call("GET", "work")

        assert "items" in read_with("/")
        assert "items" in read_with("/roll")
        assert refused(read_with, "/other").status == 401
        assert refused(stack.client("the sandbox's", "invoices.read").call, "GET", "work").status == 401
