"""Deadlines and retention."""

import pytest

from tests.support import DAY, UBL, as_csv, invoice, refused, unique


@pytest.fixture
def blobs(stack):
    return lambda work_id: [name for name in stack.host.storage.blobs if name.startswith(work_id)]


def outlast_retention(stack, client, *work_ids):
    stack.pass_time(91 * DAY)
    stack.pass_time(1)
    assert all(client.timeline(work_id)[-1]["event"] == "purged" for work_id in work_ids)


def test_the_deadline_alone_ends_a_review(stack, sandbox, clerk):
    work_id = clerk.start("invoices", invoice(payable="9000.00"))["workId"]
    stack.pass_time(30 * DAY)
    assert clerk.status(work_id)["phase"] == "expired"
    assert "run_replaced" not in [entry["event"] for entry in clerk.timeline(work_id)]
    assert not sandbox.log("xero.put")


def test_a_request_that_leaves_work_purged_stores_nothing(stack, clerk, operator, tenant, blobs):
    stack.restart_host(dict(stack.overrides) | {"ONCEWARD_INVOICES_KEEP_SOURCES": "false"})
    key, rows, document = unique(), as_csv([invoice()]), e_invoice()
    batch = clerk.start("invoices", content=rows, key=key)["workId"]
    single = clerk.start("invoices", content=document)["workId"]
    outlast_retention(stack, clerk, batch, single, tenant.start().id)

    assert clerk.start("invoices", content=rows, key=key)["workId"] == batch
    assert clerk.start("invoices", content=document)["workId"] == single
    assert refused(clerk.start, "invoices", content=document.replace("2025-09-18", "2025-09-19")).status == 409
    assert clerk.start("tenants", tenant.spec)["phase"] == "active"
    assert refused(operator.start, f"tenants/{tenant.id}/retry").status == 409
    assert (blobs(batch), blobs(single), blobs(tenant.id)) == ([], [], [])


def test_by_default_the_files_that_invoices_came_in_outlive_retention(stack, clerk, blobs):
    batch = clerk.start("invoices", content=(rows := as_csv([row := invoice()])))["workId"]
    single = clerk.start("invoices", content=UBL)["workId"]
    outlast_retention(stack, clerk, batch, single)
    (member,) = clerk.items("work", key=row["number"])
    fetched = [clerk.request("GET", f"invoices/{each}/source").content for each in (member["workId"], single)]
    assert (fetched, len(blobs(batch))) == ([rows, UBL.encode()], 1)


def test_purged_work_that_is_reopened_has_its_documents(stack, clerk, approver, operator, tenant, blobs):
    document = e_invoice().replace("Fabrikam SA", "Nobody Known Ltd")
    waiting = clerk.start("invoices", content=document)
    approver.decide(waiting["approval"], "reject", "The date is wrong.")
    tenant.set(fail="virtualNetworks")
    outlast_retention(stack, clerk, waiting["workId"], tenant.start().id)

    assert clerk.start("invoices", content=document.replace("2025-09-18", "2025-09-19"))["phase"] == "in_review"
    assert len(blobs(waiting["workId"])) == 2
    tenant.set(fail=None)
    operator.start(f"tenants/{tenant.id}/retry")
    tenant.wait("active")
    assert len(tenant.log("activation")) == 1


def e_invoice():
    return UBL.replace("DEMO-6", unique("INV-"))
