"""The public e-invoices, and what each states for each rate of tax, found without the app's reader."""

import re
from collections import Counter
from decimal import Decimal

from tests.support import PUBLIC_INVOICES

_FIELDS = (
    "TaxableAmount|BasisAmount",
    "TaxAmount|CalculatedAmount",
    "ID|CategoryCode",
    "Percent|RateApplicablePercent",
)


def each_under_its_own_number():
    """Many share a supplier and a number. Gives each number, its file, and its net and tax by treatment."""
    for path in sorted(PUBLIC_INVOICES.glob("*.xml")):
        text = path.read_text(encoding="utf-8")
        own_id = r"(<cbc:ID>|<rsm:ExchangedDocument>\s*<ram:ID>)[^<]*"
        yield path.stem, re.sub(own_id, rf"\g<1>{path.stem}", text, count=1).encode(), _stated(text)


def _stated(text):
    sums = Counter()
    header = text.rpartition("<ram:ApplicableHeaderTradeSettlement>")[2]
    for _, part in re.findall(r"<\w+:(TaxSubtotal|ApplicableTradeTax)>(.*?)</\w+:\1>", header, re.DOTALL):
        net, tax, category, rate = (re.search(rf"<\w+:(?:{names})\b[^>]*>([^<]*)|$", part)[1] for names in _FIELDS)
        name = f"{category} {float(rate):g}" if float(rate or 0) else category
        sums[name, "net"] += Decimal(net)
        sums[name, "tax"] += Decimal(tax)
    assert sums
    return {key: amount for key, amount in sums.items() if amount}
