"""Sending invoices in, and reading the sandbox's Xero."""

from tests.support import CASES, MINUTE


class Desk:
    def __init__(self, stack, clerk, approver):
        self.stack, self.clerk, self.approver, self.sandbox = stack, clerk, approver, stack.sandbox
        self.sandbox.turn(xero_calls_per_minute=0)

    def send_all(self, given):
        """A case's name, a file's content or JSON. Gives the status of each invoice that it made, or was about."""
        content = (CASES / given).read_bytes() if isinstance(given, str) else given
        options = {"content": content} if isinstance(content, bytes) else {"body": content}
        known = self._ids()
        work_id = self.clerk.start("invoices", **options)["workId"]
        self.stack.pass_time(MINUTE)
        return [
            self.clerk.status(each) for each in ([work_id] if work_id.startswith("invoice") else self._ids() - known)
        ]

    def send(self, given):
        (status,) = self.send_all(given)
        return status

    def approve(self, work, *options, by=None):
        (self.stack.client(by, "invoices.approve") if by else self.approver).decide(work["approval"], options=options)
        return self.later(work)

    def reject(self, work):
        self.approver.decide(work["approval"], "reject", "No.")
        return self.later(work)

    def later(self, work):
        self.stack.pass_time(2 * MINUTE)
        return self.clerk.status(work["workId"])

    def retry(self, work, resolution="retry"):
        self.stack.client("operator", "invoices.operate").resolve(work["attention"]["id"], resolution, "Seen to.")
        return self.later(work)

    def configure(self, **settings):
        self.stack.restart_host(dict(self.stack.overrides) | {f"ONCEWARD_{k.upper()}": v for k, v in settings.items()})

    def held(self, kind="bills"):
        return [each for each in self.sandbox.state(f"xero_{kind}").values() if each["Status"] == "AUTHORISED"]

    def owed(self, amount="Total"):
        bills, credit_notes = (sum(each[amount] for each in self.held(kind)) for kind in ("bills", "credit_notes"))
        return round(bills - credit_notes, 2)

    def _ids(self):
        return {each["workId"] for each in self.clerk.items("work") if each["workId"].startswith("invoice-")}


def reasons(work):
    assert work["phase"] == "in_review"
    return " ".join(work["approval"]["reasons"])


def lines(bill):
    return [(line["LineAmount"], line["TaxAmount"], line["TaxType"]) for line in bill["LineItems"]]
