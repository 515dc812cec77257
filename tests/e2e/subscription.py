"""One subscription, as its requester and the sandbox see it."""

from datetime import UTC, datetime

from onceward.local.waiting import until
from tests.support import unique

DECLINED = "pm_card_chargeDeclined"


class Subscription:
    def __init__(self, sandbox, client, method="pm_card_visa", name=None, **plan):
        self.sandbox, self.client, self.customer = sandbox, client, name or unique("cus_")
        today = str(datetime.now(UTC).date())
        plan = {"amount": "19.99", "currency": "EUR", "interval": "month", "anchor": today} | plan
        self.id = client.start("subscriptions", plan | {"customer": self.customer, "paymentMethod": method})["workId"]

    def log(self, event):
        return self.sandbox.log(event, customer=self.customer)

    def reminders(self):
        return [notice for notice in self.log("notification") if notice["type"] == "payment.declined"]

    def cycles(self):
        return self.client.status(self.id)["details"]["cycles"]

    def payments(self):
        return [[attempt["payment"] for attempt in cycle["attempts"]] for cycle in reversed(self.cycles())]

    def wait_for(self, *payments):
        until(lambda: self.payments() == list(payments), f"payments {payments}")

    def settle(self, outcome):
        self.sandbox.call("POST", f"stripe/{self.cycles()[0]['attempts'][-1]['intent']}/{outcome}")

    def use(self, method):
        self.client.call("PUT", f"subscriptions/{self.id}/payment-method", json={"paymentMethod": method})

    def cancel(self):
        self.client.call("POST", f"subscriptions/{self.id}/cancel")
