"""Who is calling, and what their roles allow. A role is `scenario.verb`, such as `refunds.approve`."""

from enum import StrEnum

from onceward.domain.base import Model
from onceward.domain.problems import Forbidden


class Verb(StrEnum):
    READ = "read"
    SUBMIT = "submit"
    APPROVE = "approve"
    OPERATE = "operate"


class Person(Model):
    id: str
    name: str


class Caller(Model):
    person: Person
    roles: frozenset[str]
    human: bool

    def may(self, scenario: str, verb: str) -> bool:
        """Any role of a scenario lets its holder read that scenario."""
        if verb == Verb.READ:
            return any(role.startswith(f"{scenario}.") for role in self.roles)
        return f"{scenario}.{verb}" in self.roles

    def require(self, scenario: str, verb: str) -> None:
        if not self.may(scenario, verb):
            raise Forbidden(f"This needs the role {scenario}.{verb}.")

    def require_person(self, scenario: str, verb: str) -> None:
        self.require(scenario, verb)
        if not self.human:
            raise Forbidden("This needs a signed-in person, and the token is app-only (it has no scp claim).")
