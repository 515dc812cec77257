import pytest
from azure.storage.blob import ContainerClient

from onceward.local.waiting import until
from tests.support import UBL, as_csv, history, invoice, refused, unique

pytestmark = pytest.mark.settings(retention=2, housekeeping_schedule="*/2 * * * * *")


@pytest.fixture
def blobs(stack):
    with ContainerClient.from_connection_string(stack.settings()["AzureWebJobsStorage"], "onceward") as container:
        yield lambda work_id: list(container.list_blob_names(name_starts_with=work_id))


def wait_for_purge(client, *work_ids):
    until(lambda: all(client.timeline(work_id)[-1]["event"] == "purged" for work_id in work_ids), "the purge", 90)


def e_invoice():
    return UBL.replace("DEMO-6", unique("INV-"))


def test_retention_purges_what_is_finished_and_nothing_that_is_needed(stack, sandbox, clerk, blobs):
    posted, waiting = invoice(), invoice(payable="9000.00")
    finished, holding = (clerk.start("invoices", content=as_csv([row]))["workId"] for row in (posted, waiting))
    clerk.wait(holding, "done")
    wait_for_purge(clerk, finished)
    until(lambda: not history(stack, finished), "the history's purge", 90)
    (open_invoice,) = clerk.items("work", key=waiting["number"])
    assert (blobs(finished), len(blobs(holding))) == ([], 3)
    assert history(stack, open_invoice["workId"])
    assert clerk.status(finished)["details"]["counts"] == {"posted": 1}
    assert clerk.start("invoices", posted)["phase"] == "posted"
    assert len(sandbox.log("xero.put", number=posted["number"])) == 1


def test_a_request_that_leaves_work_purged_stores_nothing(clerk, operator, tenant, blobs):
    key, rows, document = unique(), as_csv([invoice()]), e_invoice()
    batch = clerk.start("invoices", content=rows, key=key)["workId"]
    single = clerk.start("invoices", content=document)["workId"]
    wait_for_purge(clerk, batch, single, tenant.start().id)

    assert clerk.start("invoices", content=rows, key=key)["workId"] == batch
    assert clerk.start("invoices", content=document)["workId"] == single
    assert refused(clerk.start, "invoices", content=document.replace("2025-09-18", "2025-09-19")).status == 409
    assert clerk.start("tenants", tenant.spec)["phase"] == "active"
    assert refused(operator.start, f"tenants/{tenant.id}/retry").status == 409
    assert (blobs(batch), blobs(single), blobs(tenant.id)) == ([], [], [])


def test_purged_work_that_is_reopened_has_its_documents(clerk, approver, operator, tenant, blobs):
    document = e_invoice().replace("Fabrikam SA", "Nobody Known Ltd")
    waiting = clerk.start("invoices", content=document)
    approver.decide(waiting["approval"], "reject", "The date is wrong.")
    tenant.set(fail="virtualNetworks")
    wait_for_purge(clerk, waiting["workId"], tenant.start().id)

    assert clerk.start("invoices", content=document.replace("2025-09-18", "2025-09-19"))["phase"] == "in_review"
    assert len(blobs(waiting["workId"])) == 1
    tenant.set(fail=None)
    operator.start(f"tenants/{tenant.id}/retry")
    tenant.wait("active")
    assert len(tenant.log("activation")) == 1


@pytest.mark.settings(retention=3600)
def test_a_batch_whose_documents_have_just_been_purged_still_has_a_status(stack, clerk, blobs):
    batch = clerk.wait(clerk.start("invoices", [invoice(), invoice(issued="never")])["workId"], "done")["workId"]
    with ContainerClient.from_connection_string(stack.settings()["AzureWebJobsStorage"], "onceward") as container:
        for name in blobs(batch):
            container.delete_blob(name)
    assert clerk.status(batch)["details"]["counts"] == {"posted": 1, "error": 1}
