from datetime import timedelta
from decimal import Decimal

import pytest

from scenarios.invoices.invoice import Invoice
from scenarios.invoices.rules import Route, Rules
from tests.support import T0, invoice

RULES = Rules({"EUR": Decimal(500)}, {"acme ltd": "Acme Ltd"}, frozenset({"shady ltd"}), timedelta(days=30))


@pytest.mark.parametrize(
    ("fields", "route", "reason"),
    [
        ({"payable": "500.00", "supplier": " ACME  Ltd"}, Route.POST, None),
        ({"payable": "500.01"}, Route.REVIEW, "over 500 EUR"),
        ({"currency": "USD"}, Route.REVIEW, "No limit is set for USD"),
        ({"supplier": "Acme Limited"}, Route.REVIEW, "not known"),
        ({"discrepancies": ["They differ."]}, Route.REVIEW, "They differ."),
        ({"type_code": "384"}, Route.REVIEW, "may correct"),
        ({"issued": "2030-01-01"}, Route.REVIEW, "future"),
        ({"type_code": "381"}, Route.REJECT, "credit note"),
        ({"payable": "-1"}, Route.REJECT, "credit note"),
        ({"payable": "0"}, Route.REJECT, "Nothing is payable"),
        ({"supplier": "Shady Ltd"}, Route.REJECT, "blocked"),
    ],
)
def test_the_rules_give_a_route_and_its_reason(fields, route, reason):
    found, reasons = RULES.route(Invoice(**invoice(**fields)), T0.date())
    assert found is route
    assert [reason in text for text in reasons] == [True] * bool(reason)
