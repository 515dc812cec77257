from datetime import timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenarios.invoices.invoice import Invoice
from scenarios.invoices.likeness import Likeness
from scenarios.invoices.rules import Route, Rules
from scenarios.invoices.supplier import Supplier
from scenarios.invoices.taxes import Taxes
from scenarios.invoices.terms import due_by
from tests.support import T0, invoice

RULES = Rules(
    {"EUR": Decimal(500)},
    {"acme ltd": Supplier(name="Acme Ltd", vat_id="GB1")},
    frozenset({"shady ltd"}),
    timedelta(days=30),
    Taxes({"unstated": "NONE", "S 19": "INPUT19", "mixed": "INPUT19"}),
    buyers=frozenset({"us"}),
)


def route_of(**fields):
    item = Invoice(**invoice(issued="2026-12-01", payable="119.00") | fields)
    return RULES.route(item, T0.date(), RULES.by_the_settings(item))


@pytest.mark.parametrize(
    ("fields", "route", "reason"),
    [
        ({"payable": "500.00", "supplier": " ACME  Ltd"}, Route.POST, None),
        ({"payable": "500.01"}, Route.REVIEW, "over 500 EUR"),
        ({"currency": "USD"}, Route.REVIEW, "No limit is set for USD"),
        ({"supplier": "Acme Limited"}, Route.REVIEW, "not known"),
        ({"discrepancies": ["They differ."]}, Route.REVIEW, "They differ."),
        ({"type_code": "384"}, Route.REVIEW, "a correction"),
        ({"type_code": "386"}, Route.REVIEW, "a prepayment"),
        ({"type_code": "325"}, Route.REVIEW, "may repeat"),
        ({"vat_id": "gb 1", "tax": "19.00"}, Route.POST, None),
        ({"vat_id": "GB2"}, Route.REVIEW, "from GB1 to GB2"),
        ({"tax": "10.00"}, Route.REVIEW, "none of the mapped rates"),
        ({"tax": "0"}, Route.REVIEW, "No tax type is set"),
        ({"issued": "2030-01-01"}, Route.REVIEW, "future"),
        ({"issued": "2019-03-01"}, Route.REVIEW, "dated 2019-03-01, over 730 days ago"),
        ({"payable": "0", "prepaid": "120"}, Route.REVIEW, "120.00 has been paid"),
        ({"buyer": "US"}, Route.POST, None),
        ({"buyer": "Them"}, Route.REVIEW, "addressed to Them"),
        ({"payee": "Factor AG"}, Route.REVIEW, "paid to Factor AG"),
        ({"terms": "As agreed"}, Route.REVIEW, "no due date"),
        ({"terms": "As agreed", "due": "2027-01-01"}, Route.POST, None),
        ({"is_test": True}, Route.REJECT, "a test"),
        ({"type_code": "381"}, Route.REVIEW, "credit note"),
        ({"payable": "-1"}, Route.REVIEW, "credit note"),
        ({"payable": "0"}, Route.REJECT, "Nothing is payable"),
        ({"supplier": "Shady Ltd"}, Route.REJECT, "blocked"),
    ],
)
def test_the_rules_give_a_route_and_its_reason(fields, route, reason):
    found, reasons = route_of(**fields)
    assert found is route
    assert [reason in text for text in reasons] == [True] * bool(reason)


def test_the_limit_is_on_the_whole_amount():
    _, reasons = route_of(payable="400", prepaid="59100")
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
        ("Payment within 14 days. Interest is charged after 60 days.", 14),
        ("If paid within 10 days, 2% discount", None),
        ("Bei Zahlung innerhalb 10 Tagen, 2% Skonto, sonst 30 Tage", 30),
        ("Within 14 days; at most 60 days", None),
        ("Pay by 31.02.2027", None),
    ],
)
def test_terms_give_the_last_day_for_paying_in_full_or_none(terms, days):
    due = due_by(terms, T0.date())
    assert (due and (due - T0.date()).days) == days


AMOUNTS = st.decimals(-9999, 9999, places=2)


@given(AMOUNTS, AMOUNTS, st.lists(st.tuples(st.decimals(-999, 999, places=4), AMOUNTS), max_size=5))
def test_a_bill_adds_up_to_the_stated_total_and_tax_whatever_its_lines_say(payable, tax, parts):
    lines = [{"amount": amount, "tax": its_tax} for amount, its_tax in parts]
    bill, sign = RULES.bill(Invoice(**invoice(payable=payable, tax=tax, lines=lines)), None), -1 if payable < 0 else 1
    assert (bill.total, sum(line.tax for line in bill.lines)) == (sign * payable, sign * tax)
    assert bill.is_credit == (payable < 0)


INVOICES = st.builds(
    Invoice,
    supplier=st.sampled_from(["Acme Ltd", "ACME Limited", "Acmee Ltd", "Other"]),
    number=st.text("01O-é", min_size=1, max_size=3),
    issued=st.sampled_from(["2026-01-01", "2026-01-02"]),
    currency=st.just("EUR"),
    payable=st.sampled_from(["1", "2", "-1"]),
    type_code=st.sampled_from(["380", "384"]),
)


@given(INVOICES, INVOICES)
def test_invoices_that_are_alike_or_refer_to_each_other_share_a_mark(one, other):
    one, other = Likeness(one), Likeness(other)
    assert set(one.marks) & set(other.marks) or not (one.resembles(other) or one.refers_to(other))
