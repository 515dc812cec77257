import pytest
from azure.storage.blob import ContainerClient

from onceward.local.waiting import until
from tests.support import as_csv, history, invoice

pytestmark = pytest.mark.settings(retention=2, housekeeping_schedule="*/2 * * * * *", invoices_keep_sources=False)


@pytest.fixture
def blobs(stack):
    with ContainerClient.from_connection_string(stack.settings()["AzureWebJobsStorage"], "onceward") as container:
        yield lambda work_id: list(container.list_blob_names(name_starts_with=work_id))


def wait_for_purge(client, *work_ids):
    until(lambda: all(client.timeline(work_id)[-1]["event"] == "purged" for work_id in work_ids), "the purge", 90)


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


@pytest.mark.settings(retention=3600)
def test_a_batch_whose_documents_have_just_been_purged_still_has_a_status(stack, clerk, blobs):
    batch = clerk.wait(clerk.start("invoices", [invoice(), invoice(issued="never")])["workId"], "done")["workId"]
    with ContainerClient.from_connection_string(stack.settings()["AzureWebJobsStorage"], "onceward") as container:
        for name in blobs(batch):
            container.delete_blob(name)
    assert clerk.status(batch)["details"]["counts"] == {"posted": 1, "error": 1}
