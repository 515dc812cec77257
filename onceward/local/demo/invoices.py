import secrets
from collections.abc import Callable
from importlib.resources import files

from onceward.local.demo.verdict import Verdict
from onceward.local.stack import Stack


def tell(stack: Stack, say: Callable[[str], object]) -> Verdict:
    clerk, approver = stack.client("clerk", "invoices.submit"), stack.client("approver", "invoices.approve")
    series = secrets.token_hex(2).upper()  # so that the story can be told twice on one data folder
    samples = [files("onceward.local.demo") / name for name in ("invoices.csv", "invoice.xml")]
    upload = [("file", (sample.name, sample.read_bytes().replace(b"DEMO", series.encode()))) for sample in samples]

    batch = clerk.start("invoices", files=upload)
    details = clerk.wait(batch["workId"], "done")["details"]
    counts = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in details["counts"].items())
    say(f"  A clerk submits a CSV file and a UBL e-invoice: {counts}.")
    say(f"  Row {details['errors'][0]['row']} is refused: {details['errors'][0]['cause']}.")

    (held,) = (clerk.status(row["workId"]) for row in details["held"] if row["state"] == "waiting")
    say(f"  {held['title']} waits for a person. {held['approval']['reasons'][0]}")
    stack.kill_worker()
    say("  The worker is killed while it waits.")

    lost_reply = stack.sandbox.fault("drop", method="POST", path="/xero/", contains=[f"{series}-3"])
    approver.wait(held["workId"], "waiting")
    approver.decide(held["approval"])
    lost_reply.wait()
    say("  An approver approves it. Xero posts the bill, and its reply is lost.")
    clerk.wait(held["workId"], "posted")
    say("  The journal asks Xero instead of sending again, and finds the bill.")

    again = clerk.wait(clerk.start("invoices", files=upload)["workId"], "done")["details"]["counts"]
    say(f"  The clerk sends both files again: {again['duplicate']} duplicates are recognised.")

    expected = [
        f"Bill {series}-1, Acme Ltd, 1250.00 EUR",
        f"Bill {series}-2, Contoso GmbH, 89.90 EUR",
        f"Bill {series}-3, Acme Ltd, 18400.00 EUR",
        f"Bill {series}-6, Fabrikam SA, 714.00 EUR",
    ]
    bills = [bill for bill in stack.sandbox.log("xero.bill") if bill["number"].startswith(f"{series}-")]
    recorded = (f"Bill {bill['number']}, {bill['supplier']}, {bill['total']} {bill['currency']}" for bill in bills)
    return Verdict.of("invoices", expected, recorded)
