"""One tenant, as its requester and the sandbox see it."""

from scenarios.shared.local import SUBSCRIPTION
from scenarios.tenants.local.cloud import ZONE, ZONE_GROUP
from tests.support import unique

STAGES = ["network", "database", "storage", "application", "dns", "readiness", "activation"]
GROUPS = f"/subscriptions/{SUBSCRIPTION}/resourceGroups"


class Tenant:
    def __init__(self, sandbox, client, prefix="t"):
        self.sandbox, self.client, self.name = sandbox, client, unique(prefix)
        self.spec = {"name": self.name, "region": "westeurope"}
        self.record = f"{GROUPS}/{ZONE_GROUP}/providers/Microsoft.Network/dnsZones/{ZONE}/CNAME/{self.name}"

    def start(self):
        self.id = self.client.start("tenants", self.spec)["workId"]
        self.group = f"{GROUPS}/{self.client.status(self.id)['details']['attempt']['group']}"
        return self

    def wait(self, *wanted):
        return self.client.wait(self.id, *wanted)

    def set(self, **patterns):
        self.sandbox.turn(**{f"arm_{knob}": p and [f"{self.name}.*{p}"] for knob, p in patterns.items()})

    def log(self, event):
        return [entry for entry in self.sandbox.log(event) if self.name in entry.get("tenant", entry["id"])]

    def inventory(self):
        return {key: resource for key, resource in self.sandbox.state("arm").items() if self.name in key}

    def plant(self, resource_id, **fields):
        self.sandbox.call("POST", "arm", json={"id": resource_id, **fields})

    def cancel(self, operator):
        return operator.call("POST", f"tenants/{self.id}/cancel", json={"reason": "Not wanted."})

    def delay(self, path):
        return self.sandbox.fault("hold", when="before", method="PUT", path=f"^/arm/.*{path}")

    def assert_one_environment(self):
        assert self.wait("active")["details"]["stages"] == dict.fromkeys(STAGES, "succeeded")
        assert [resource["type"] for resource in self.inventory().values()].count("group") == 1
        assert [entry["id"].split("/")[-1] for entry in self.log("arm.deploy")].count("onboarding") == 1
        assert len(self.log("activation")) == 1

    def assert_cleaned_up(self):
        status = self.wait("cleaned_up")
        assert not self.inventory()
        assert not [e for e in self.log("arm.delete") if e["premature"] or e["foreign"] or e["needed_by"]]
        assert not self.log("activation")
        return status
