"""Every resolution of every reason for attention, to the end of the work.

A scene brings work to one stop. Before any resolution but `abandon`, the test removes the cause as a person would.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from types import SimpleNamespace

import pytest

from onceward.local.waiting import until
from scenarios.articles.local.cms import notice
from tests.e2e.records import backdate, edit
from tests.e2e.subscription import Subscription
from tests.e2e.tenant import Tenant
from tests.e2e.test_books import key_in
from tests.support import APPS, ROOT, at_once, invoice, refused, unique

pytestmark = pytest.mark.settings(xero_timeout=2, billing_grace=3, patience=1)

HOURS = timedelta(hours=2)
UNUSED_APPS = iter(APPS)
SCENES = {}


@dataclass
class Stop:
    work_id: str
    effects: Callable[[], list]
    """What the provider has recorded."""
    ends: str
    mend: Callable[[str], object] = lambda _resolution: None
    reference: Callable[[], str] = lambda: "by hand"
    follow_up: Callable[[], object] = lambda: None
    expected: Callable[[str], int] = lambda resolution: int(resolution != "abandon")


def scene(reason, *resolutions):
    def register(make):
        SCENES[make.__name__] = reason, (*resolutions, "abandon"), make

    return register


def approved_order(w, **fault):
    number = unique()
    trouble = w.sandbox.fault(path="^/orders", contains=[number], **fault)
    work_id = w.clerk.start("orders", {"number": number, "item": "Desk", "quantity": 1})["workId"]
    w.approver.decide(w.clerk.wait(work_id, "waiting")["approval"])
    trouble.wait()
    return Stop(work_id, lambda: w.sandbox.log("order", number=number), "sent", lambda _: trouble.release())


@scene("outcome_unknown", "happened", "did_not_happen")
def order_in_doubt(w, resolution):
    return approved_order(w, do="drop", when="after" if resolution == "happened" else "before")


@scene("provider_refused", "retry")
def order_refused(w, _):
    return approved_order(w, do="answer", when="before", status=400)


@scene("provider_unreachable", "retry")
def order_throttled_for_ever(w, _):
    stop = approved_order(w, do="answer", when="before", status=429, headers={"Retry-After": "1"}, times=999)
    backdate(w.stack, stop.work_id, HOURS, "effects.publish.createdAt")
    stop.mend, stop.follow_up = lambda _: None, partial(stop.mend, "retry")  # it would leave the queue by itself
    return stop


@scene("provider_unreachable", "retry")
def order_told_to_wait_for_hours(w, _):
    return approved_order(w, do="answer", when="before", status=429, headers={"Retry-After": "30000"})


@scene("possible_duplicate", "happened", "did_not_happen")
def bill_keyed_in(w, _):
    theirs = key_in(w.sandbox, item := invoice())
    work_id = w.clerk.start("invoices", item)["workId"]
    stop = Stop(work_id, lambda: w.sandbox.log("xero.bill", number=item["number"]), "posted", reference=lambda: theirs)
    stop.expected = lambda resolution: 1 + (resolution == "did_not_happen")
    return stop


@scene("not_offset", "retry")
def reversal_abandoned(w, _):
    original = w.clerk.wait(w.clerk.start("invoices", item := invoice())["workId"], "posted")["workId"]
    refusal = json.dumps({"Type": "PostDataInvalidException", "Message": "No."})
    w.sandbox.fault(
        "answer", when="before", method="PUT", path="/CreditNotes", contains=[item["number"]], status=400, body=refusal
    )
    correction = w.clerk.start("invoices", item | {"type": "correction", "payable": "1.00"})
    w.approver.decide(correction["approval"])
    (reversal,) = until(lambda: list(w.clerk.items("work", key=original, state="attention")), "the reversal to stop")
    w.operator.resolve(reversal["attention"]["id"], "abandon", "I'll do it by hand.")
    return Stop(correction["workId"], lambda: w.sandbox.log("xero.bill", number=item["number"], total="1.00"), "posted")


@scene("stray_draft", "retry")
def stray_draft_approved(w, _):
    item = invoice()
    rule = {"when": "before", "path": "/xero/", "contains": [item["number"]]}
    w.sandbox.fault("drop", method="PUT", **rule)
    posting = w.sandbox.fault("count", method="POST", **rule)
    blind = w.sandbox.fault("answer", method="GET", following=posting.id, times=999, **rule)
    status = w.clerk.wait(w.clerk.start("invoices", item)["workId"], "posted")
    copy = w.sandbox.state("xero_bills")[status["details"]["billId"]]
    kept = ("Type", "Contact", "InvoiceNumber", "LineItems", "Status", "CurrencyCode")
    stray = w.sandbox.call("POST", "xero/bills", json={name: copy[name] for name in kept})["InvoiceID"]
    blind.release()

    def void(_):
        w.sandbox.call("POST", "xero/bills", json={"InvoiceID": stray, "Status": "VOIDED"})

    return Stop(
        status["workId"], lambda: w.sandbox.log("xero.put", number=item["number"]), "posted", void, expected=lambda _: 1
    )


def subscribed(w, method):
    subscription = Subscription(w.sandbox, w.clerk, method, cycles=1)
    stop = Stop(subscription.id, lambda: subscription.log("stripe.charge"), "completed")
    stop.reference = lambda: subscription.cycles()[0]["attempts"][-1]["intent"]
    return subscription, stop


@scene("payment_unsettled", "happened", "retry")
def payment_pending(w, resolution):
    subscription, stop = subscribed(w, "pm_processing")
    stop.follow_up = partial(subscription.settle, "succeed")
    if resolution == "happened":
        stop.mend, stop.follow_up = partial(pay_unnoticed, w, subscription), lambda: None
    return stop


def pay_unnoticed(w, subscription, _resolution):
    """The run's next look is held up, so that the person is the first to know."""
    intent = subscription.cycles()[0]["attempts"][-1]["intent"]
    w.sandbox.fault("swallow", when="before", method="GET", path=intent).wait()
    subscription.settle("succeed")


@scene("payment_unsettled", "happened", "did_not_happen")
def payment_unknown(w, resolution):
    customer = unique("cus_")
    outage = w.sandbox.fault("answer", when="before", path=f"{customer[4:]}.*/confirm", times=999)
    subscription = Subscription(w.sandbox, w.clerk, name=customer, cycles=1)
    stop = Stop(subscription.id, lambda: subscription.log("stripe.charge"), "completed", follow_up=outage.release)
    if resolution == "happened":
        stop.mend, stop.reference = partial(pay_unnoticed, w, subscription), lambda: stop.effects()[0]["id"]
    return stop


@scene("receipt_mismatch", "happened")
def payment_short(w, _):
    subscription, stop = subscribed(w, "pm_processing")
    subscription.wait_for(["Pending"])
    subscription.settle("underpay")
    stop.expected = lambda _: 1
    return stop


@scene("provider_refused", "retry")
def payment_refused(w, _):
    customer, refusal = unique("cus_"), '{"error": {"type": "invalid_request_error", "message": "Not yet."}}'
    w.sandbox.fault("answer", when="before", path="payment_intents$", contains=[customer], status=400, body=refusal)
    subscription = Subscription(w.sandbox, w.clerk, name=customer, cycles=1)
    return Stop(subscription.id, lambda: subscription.log("stripe.charge"), "completed")


def onboarded(tenant, ends, mend, **more):
    stop = Stop(tenant.id, lambda: tenant.log("activation"), ends, mend, **more)
    stop.expected = lambda resolution: int(ends == "active" and resolution != "abandon")
    return stop


@scene("name_taken", "retry")
def name_taken(w, _):
    tenant = Tenant(w.sandbox, w.clerk)
    tenant.plant(tenant.record)
    return onboarded(tenant.start(), "active", lambda _: tenant.plant(tenant.record, gone=True))


@scene("provider_refused", "retry")
def activation_refused_long_ago(w, _):
    tenant = Tenant(w.sandbox, w.clerk)
    w.sandbox.fault("answer", when="before", path="/activations", contains=[tenant.name], status=400)
    return onboarded(tenant.start(), "active", lambda _: backdate(w.stack, tenant.id, HOURS, "data.attempt.deadline"))


@scene("not_activated", "retry")
def activation_unanswered(w, _):
    tenant = Tenant(w.sandbox, w.clerk)
    outage = w.sandbox.fault(
        "answer", when="before", path="/activations", contains=[tenant.name], status=401, times=999
    )
    tenant.start()
    outage.wait()
    backdate(w.stack, tenant.id, HOURS, "data.attempt.deadline")
    return onboarded(tenant, "active", lambda _: None, follow_up=outage.release)


@scene("run_keeps_failing", "retry")
def healthy_tenant_stopped_long_ago(w, _):
    tenant = Tenant(w.sandbox, w.clerk, "slow").start()
    tenant.wait("deploying")
    until(lambda: any("vnet-" in key for key in tenant.inventory()), "the network")

    def break_it(record):
        record["data"]["broken"], record["run"]["restarts"] = True, 5
        record["run"]["number"] += 1
        record["run"]["expected"] = "2020-01-01T00:00:00Z"

    def mend(_):
        edit(w.stack, tenant.id, lambda record: record["data"].pop("broken"))
        backdate(w.stack, tenant.id, HOURS, "data.attempt.deadline")

    edit(w.stack, tenant.id, break_it)
    return onboarded(tenant, "active", mend, follow_up=lambda: w.sandbox.turn(arm_hang=None))


@scene("ownership_unproved", "retry")
def foreign_resource(w, _):
    tenant = Tenant(w.sandbox, w.clerk, "bad")
    held = w.sandbox.fault("hold", method="PUT", path=f"{tenant.name}.*/onboarding")
    tenant.start()
    held.wait()
    tenant.plant(theirs := f"{tenant.group}/providers/Other.Provider/things/theirs")
    held.release()
    return onboarded(tenant, "cleaned_up", lambda _: tenant.plant(theirs, gone=True))


@scene("delete_failed", "retry")
def locked_resource(w, _):
    tenant, refusal = Tenant(w.sandbox, w.clerk, "bad"), '{"error": {"code": "ScopeLocked", "message": "Locked."}}'
    w.sandbox.fault("answer", when="before", method="DELETE", path=tenant.name, status=409, body=refusal)
    return onboarded(tenant.start(), "cleaned_up", lambda _: None)


@scene("operation_unsettled", "retry")
def clean_up_in_an_outage(w, _):
    tenant = Tenant(w.sandbox, w.clerk, "bad")
    outage = w.sandbox.fault("answer", when="before", path=f"{tenant.name}.*/cancel", status=503, times=999)
    blind = w.sandbox.fault("answer", when="before", method="GET", path=tenant.name, following=outage.id, times=999)
    tenant.start()
    blind.wait()
    backdate(w.stack, tenant.id, HOURS, "data.attempt.deadline")
    return onboarded(tenant, "cleaned_up", lambda _: None, follow_up=lambda: (outage.release(), blind.release()))


def announced(w, content, revision=1):
    article = {"id": unique(), "generation": 1, "revision": 1, "content": content}
    w.sandbox.call("POST", "articles", json=[article] * (revision == 1))
    w.clerk.http.post("webhooks/cms", **notice(article | {"revision": revision})).raise_for_status()
    work_id = w.clerk.call("GET", f"articles/{article['id']}")["workId"]
    return article, Stop(work_id, lambda: w.sandbox.log("search.write", id=article["id"], status=201), "in_sync")


@scene("document_refused", "retry")
def article_refused(w, _):
    article, stop = announced(w, {"title": {"not": "text"}})
    stop.mend = lambda _: w.sandbox.call("POST", "articles", json=[article | {"content": {"title": "Text"}}])
    return stop


@scene("source_behind")
def article_never_served(w, _):
    _, stop = announced(w, {"title": "Text"}, revision=2)
    backdate(w.stack, stop.work_id, HOURS, "enteredAt")
    return stop


def alerted(w, app, name="Latency"):
    work_id = w.clerk.start("incidents", {"name": name, "app": app})["workId"]

    def approve():
        w.approver.decide(w.clerk.wait(work_id, "waiting")["approval"])

    return Stop(work_id, lambda: w.sandbox.log("tool", app=app), "verified", follow_up=approve)


@scene("no_usable_proposal", "retry")
def model_refuses(w, _):
    app = next(UNUSED_APPS)
    w.sandbox.fault("answer", when="before", path="/model/", contains=[f'"{app}\\"'], status=400, times=3)
    return alerted(w, app)


@scene("outside_policy")
def alert_about_no_app(w, _):
    return alerted(w, "")


@scene("waiting_for_lock")
def behind_an_incident_in_doubt(w, _):
    app = next(UNUSED_APPS)
    w.sandbox.fault("drop", when="before", path=f"{app}/.*/restart")
    first, second = alerted(w, app, "Hung"), alerted(w, app)
    first.follow_up()
    w.clerk.wait(first.work_id, "attention")
    second.follow_up()
    return second


def play(w, name, resolution):
    reason, offered, make = SCENES[name]
    stop = make(w, resolution)
    item = until(
        lambda: (found := w.clerk.status(stop.work_id)["attention"]) and found["reason"] == reason and found, name
    )
    assert item["resolutions"] == list(offered)
    if resolution != "abandon":
        stop.mend(resolution)
    w.operator.resolve(item["id"], resolution, "I looked.", stop.reference() if resolution == "happened" else None)
    if resolution != "abandon":
        stop.follow_up()
    ends = "abandoned" if resolution == "abandon" and reason != "stray_draft" else stop.ends
    assert (name, w.clerk.wait(stop.work_id, "done")["phase"]) == (name, ends)
    assert (name, len(stop.effects())) == (name, stop.expected(resolution))


@pytest.fixture
def world(stack, sandbox, clerk, approver, operator):
    sandbox.turn(stripe_webhooks="never", arm_fail=["rg-bad.*storageAccounts"], arm_hang=["vnet-slow[^/]*$"])
    return SimpleNamespace(stack=stack, sandbox=sandbox, clerk=clerk, approver=approver, operator=operator)


@pytest.mark.parametrize("resolution", ["happened", "did_not_happen", "retry", "abandon"])
def test_each_resolution_on_offer_takes_the_work_to_its_end(world, resolution):
    at_once(
        *(partial(play, world, name, resolution) for name, (_, offered, _) in SCENES.items() if resolution in offered)
    )


def test_there_is_a_scene_for_each_reason_in_the_runbook():
    documented = set(re.findall(r"### `(\w+)`", (ROOT / "docs/runbook.md").read_text()))
    faults_in_a_workflows_code = {"no_progress", "unsafe_step"}  # see tests/ledger/test_rules.py
    faults_in_a_workflows_code |= {"workflow_changed", "partly_done"}  # see test_library.py
    mended_by_a_restart = {"tax_not_mapped"}  # see tests/virtual/test_booking.py
    expected = documented - faults_in_a_workflows_code - mended_by_a_restart
    assert {reason for reason, _, _ in SCENES.values()} == expected


def test_a_word_that_it_did_not_happen_is_held_and_can_be_taken_back(world, sandbox, operator):
    late = sandbox.fault("hold", when="before", path="^/orders", contains=[number := unique()])
    work_id = world.clerk.start("orders", {"number": number, "item": "Desk", "quantity": 1})["workId"]
    world.approver.decide(operator.wait(work_id, "waiting")["approval"])
    doubt = operator.wait(work_id, "attention")["attention"]["id"]
    assert refused(operator.resolve, doubt, "did_not_happen", "Not there.", "W-1").status == 422
    assert "held until" in operator.resolve(doubt, "did_not_happen", "Not there.")["attention"]["known"]
    late.deliver()
    operator.resolve(doubt, "happened", "It has just come.", "W-1")
    operator.wait(work_id, "sent")
    assert len(sandbox.log("order", number=number)) == 1


@pytest.mark.parametrize("how", ["starter", "retry"])
def test_an_abandoned_tenants_name_can_be_used_again(tenant, operator, how):
    tenant.plant(tenant.record)
    operator.resolve(tenant.start().wait("attention")["attention"]["id"], "abandon", "Someone has it.")
    tenant.plant(tenant.record, gone=True)
    tenant.start() if how == "starter" else operator.start(f"tenants/{tenant.id}/retry")
    tenant.assert_one_environment()
