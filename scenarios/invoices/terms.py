"""The due date that terms of payment give, in English or German. What is not plainly one is not guessed at."""

import re
from contextlib import suppress
from datetime import date, timedelta

_CLAUSES = re.compile(r"[;\n]|,\s|(?<!\d)\.\s")
_DISCOUNT = re.compile(r"%|skonto|discount|\d/\d+,? ?net")
_CONDITION = re.compile(r"\s*(if|when|wenn|bei zahlung)\b")
_PENALTY = re.compile(r"interest|\blate\b|overdue|complaint|verzug|zins|mahn|reklamation")
_NOT_FROM_THE_ISSUE_DATE = re.compile(r"month|monat|\beom\b|deliver|liefer|working|business|werktag|arbeitstag")
_NO_DISCOUNT = re.compile(r"#skonto#tage=(\d{1,3})#prozent=0\.00#")
_DAYS = re.compile(r"\bnet(?:to)? ?(\d{1,3})\b(?![.,]\d)|\b(\d{1,3}) ?(?:days?|tagen?|tage)\b")
_DAY = re.compile(r"\b(?:bis|by|before|until|am|on)(?: zum)? (?:(\d\d?)\.(\d\d?)\.(\d{4})|(\d{4})-(\d\d)-(\d\d))")
_AT_ONCE = re.compile(r"\bsofort|\bimmediate|\bon receipt|\bupon receipt")


def due_by(terms: str, issued: date) -> date | None:
    """The last day for paying in full. Days for a discount or a penalty don't count, and any others must agree."""
    text = terms.lower()
    found = [issued + timedelta(days=int(days)) for days in _NO_DISCOUNT.findall(text)]
    for clause in _CLAUSES.split(text):
        if _PENALTY.search(clause) or (_CONDITION.match(clause) and _DISCOUNT.search(text)):
            continue
        if _NOT_FROM_THE_ISSUE_DATE.search(clause) and _DAYS.search(clause):
            return None
        # "2/10 net 30" and "2% 10 days net 30" name the discount first.
        rest = (
            clause[clause.rfind("net") :] * bool(re.search(r"net ?\d", clause)) if _DISCOUNT.search(clause) else clause
        )
        found += [issued + timedelta(days=int(net or days)) for net, days in _DAYS.findall(rest)]
        found += [issued] * bool(_AT_ONCE.search(rest))
        for day, month, year, *iso in _DAY.findall(rest):
            with suppress(ValueError):
                found.append(date(*map(int, (year, month, day) if year else iso)))
    days_named = {day for day in found if day >= issued}
    return days_named.pop() if len(days_named) == 1 else None
