from datetime import timedelta
from decimal import Decimal

import pytest

from scenarios.invoices.invoice import Invoice
from scenarios.invoices.rules import Route, Rules
from scenarios.invoices.terms import due_by
from tests.support import T0, invoice

RULES = Rules(
    {"EUR": Decimal(500)},
    {"acme ltd": "Acme Ltd"},
    frozenset({"shady ltd"}),
    timedelta(days=30),
    buyers=frozenset({"us"}),
)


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
        ({"issued": "2019-03-01"}, Route.REVIEW, "dated 2019-03-01, over 730 days ago"),
        ({"payable": "0", "prepaid": "120"}, Route.REVIEW, "120.00 has been paid"),
        ({"buyer": "US"}, Route.POST, None),
        ({"buyer": "Them"}, Route.REVIEW, "addressed to Them"),
        ({"payee": "Factor AG"}, Route.REVIEW, "paid to Factor AG"),
        ({"terms": "As agreed"}, Route.REVIEW, "no due date"),
        ({"terms": "As agreed", "due": "2027-01-01"}, Route.POST, None),
        ({"is_test": True}, Route.REJECT, "a test"),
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


def test_the_limit_is_on_the_whole_amount():
    _, reasons = RULES.route(Invoice(**invoice(payable="400", prepaid="59100")), T0.date())
    assert reasons[0] == "The amount is over 500 EUR."


@pytest.mark.parametrize(
    ("terms", "days"),
    [
        ("Net 30 days", 30),
        ("NET45", 45),
        ("2/10 net 30", 30),
        ("2% 10 days, net 60", 60),
        ("Payable within 14 days.", 14),
        ("Due on receipt", 0),
        ("Zahlbar sofort, ohne Abzug.", 0),
        ("3% Skonto binnen 10 Tagen bis 14.01.2027, 30 Tage netto bis 03.02.2027", 30),
        ("Wird am 20.01.2027 abgebucht.", 16),
        ("#SKONTO#TAGE=7#PROZENT=2.00#\n#SKONTO#TAGE=21#PROZENT=0.00#", 21),
        ("2,0% Skonto bei Zahlung in 14 Tagen.", None),
        ("30 days end of month", None),
        ("10 working days", None),
        ("Pay by 31.02.2027", None),
    ],
)
def test_terms_give_the_last_day_for_paying_in_full_or_none(terms, days):
    due = due_by(terms, T0.date())
    assert (due and (due - T0.date()).days) == days
