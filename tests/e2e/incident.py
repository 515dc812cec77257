"""One incident, as its people and the sandbox see it."""

from itertools import cycle

from onceward.local.waiting import until
from tests.support import APPS

UNUSED = cycle(APPS[:-1])


class Incident:
    def __init__(self, sandbox, clerk, approver):
        self.sandbox, self.clerk, self.approver, self.app = sandbox, clerk, approver, next(UNUSED)

    def script(self, *answers):
        self.sandbox.turn(model={self.app: list(answers)})
        return self

    def start(self):
        self.id = self.clerk.start("incidents", {"name": "Latency", "app": self.app})["workId"]
        return self

    def wait(self, *wanted, seconds=60):
        return self.clerk.wait(self.id, *wanted, seconds=seconds)

    def offer(self, other_than=None):
        def fresh():
            approval = self.wait("waiting")["approval"]
            return approval if other_than is None or approval["id"] != other_than["id"] else None

        return until(fresh, "a new proposal")

    def calls(self):
        return self.sandbox.log("tool", app=self.app)
