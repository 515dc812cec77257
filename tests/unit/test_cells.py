from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenarios.invoices.files.cells import Spelling, read_amount, read_date
from scenarios.shared.money import exact

UNKNOWN = Spelling()


@pytest.mark.parametrize(
    "text",
    [
        *["2026-03-25", "2026/3/25", "20260325", "2026-03-25 00:00:00", "2026-03-25T00:00:00Z", "25.03.2026"],
        *["25. 3. 2026", "25/03/2026", "3/25/2026", "3/25/26", "3/25/2026 12:00:00 AM", "25-Mar-26"],
        *["25 March 2026", "March 25, 2026", "Mar 25th 2026", "Wednesday, March 25, 2026"],
    ],
)
def test_a_date_with_one_reading_is_read(text):
    assert read_date(text, UNKNOWN) == date(2026, 3, 25)


@pytest.mark.parametrize(
    "text", ["01/02/2026", "1-2-2026", "25/03/26", "25.03.26", "31/02/2026", "46106", "2026325", "soon"]
)
def test_any_other_date_is_refused(text):
    with pytest.raises(ValueError, match=r"could be|is not a date"):
        read_date(text, UNKNOWN)


@pytest.mark.parametrize(
    ("text", "currency", "value"),
    [
        *[(text, "EUR", "1234.50") for text in ("1234.5", "1,234.50", "1.234,50", "1 234,50", "1'234.50", "€1,234.50")],
        *[(text, "EUR", "-12.00") for text in ("-12", "(12.00)", "12,00-", "−12,00 €", "-€12.00", "EUR -12")],
        ("1,234,567", "USD", "1234567"),
        ("12,34,567.00", "INR", "1234567"),
        ("120,000", "JPY", "120000"),
        ("0.125", "KWD", "0.125"),
    ],
)
def test_an_amount_with_one_reading_is_read(text, currency, value):
    assert read_amount(text, currency, UNKNOWN) == Decimal(value)


@pytest.mark.parametrize(
    "text", ["1.234", "1,234", "1,23,4", "1.2.3", "$5", "5 USD", "1e3", "NaN", "", "-", "5%", "12€50", "100¹"]
)
def test_any_other_amount_is_refused(text):
    with pytest.raises(ValueError, match=r"could be|is not an amount|footnote"):
        read_amount(text, "EUR", UNKNOWN)


@pytest.mark.parametrize(
    ("amount", "currency"), [("19.999", "EUR"), ("0.5", "JPY"), ("1E+999999", "EUR"), ("1", "XAU")]
)
def test_money_is_never_rounded(amount, currency):
    with pytest.raises(ValueError, match=r"decimals|below|ISO 4217"):
        exact(Decimal(amount), currency)


@given(st.dates(date(2000, 1, 1), date(2099, 1, 1)), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%y", "%y/%m/%d"]))
def test_a_date_is_read_rightly_or_not_at_all(day, layout):
    try:
        read = read_date(day.strftime(layout), UNKNOWN)
    except ValueError:
        return
    assert read == day


@given(st.integers(0, 10**13), st.sampled_from([",.", ".,", " ,", "'."]), st.booleans())
def test_an_amount_with_its_cents_is_always_read_rightly(cents, marks, grouped):
    amount = Decimal(cents).scaleb(-2)
    text = format(amount, ",.2f" if grouped else ".2f").translate(str.maketrans(",.", marks))
    assert read_amount(text, "EUR", UNKNOWN) == amount
