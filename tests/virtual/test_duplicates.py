"""Invoices that may be one, and invoices that only share a number."""

import re

import pytest

from scenarios.invoices import backfill
from tests.support import as_csv, invoice
from tests.virtual.books import reasons


def test_a_number_that_a_spreadsheet_has_trimmed_waits(desk):
    first = desk.send("zeros-original.csv")
    assert f"004711 of 2026-12-01, for 250.00 EUR ({first['workId']})" in reasons(desk.send("zeros-after-excel.csv"))
    assert desk.owed() == 250


def test_of_look_alikes_in_one_file_the_first_is_posted_and_the_others_name_it(desk):
    works = {work["title"]: work for work in desk.send_all("near-duplicates.csv")}
    original = works.pop("Acme Ltd INV-0042")
    naming_it = [title for title, work in works.items() if original["workId"] in reasons(work)]
    assert sorted(naming_it) == ["Acme Ltd INV 0042", "Acme Ltd INV0042", "Acme Ltd. INV-0042"]
    assert (len(works), desk.owed()) == (5, 4800)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("12²", "122"),
        ("INV-7", "INV-\u200b7"),
        ("AB-10", "\u0410\u0412-1O"),
        ("SI0042", "SI42"),
        ("2026-0042", "2026/42"),
        ("R 1", "\uff32 1"),
    ],
)
def test_a_number_that_looks_like_another_waits_and_can_be_approved_as_its_own(desk, first, second):
    day = {"issued": "2026-12-01"}
    original, other = (desk.send(invoice(number=number, **day)) for number in (first, second))
    assert original["workId"] in reasons(other)
    assert (desk.approve(other)["phase"], len(desk.held())) == ("posted", 2)


@pytest.mark.parametrize("change", [{"number": "Quite another"}, {"supplier": "Acmee Limited"}])
def test_another_number_or_spelling_for_the_same_amount_waits(desk, change):
    original = desk.send(item := invoice())
    assert original["workId"] in reasons(desk.send(item | change))


def test_the_same_amount_on_another_day_or_from_another_supplier_is_posted(desk):
    item = invoice(issued="2026-11-01")
    desk.send_all([item, item | {"number": "B", "issued": "2026-12-01"}, item | {"supplier": "Contoso GmbH"}])
    assert len(desk.held()) == 3


def test_a_number_that_is_reused_in_another_year_is_an_invoice_of_its_own(desk):
    first, second = desk.send("number-reused-2025.csv"), desk.send("number-reused-2026.csv")
    assert first["workId"] in reasons(second)
    assert desk.approve(second)["phase"] == "posted"
    assert desk.send_all("number-reused-2025.csv") == desk.send_all("number-reused-2026.csv") == []
    assert desk.owed() == 80 + 95


def test_what_a_person_rejected_does_not_go_through_under_another_number(desk):
    desk.send(item := invoice())
    rejected = desk.reject(desk.send(item | {"number": "B-01"}))
    assert rejected["workId"] in reasons(desk.send(invoice(number="B1")))


def test_of_look_alikes_in_two_batches_at_once_one_is_posted(desk):
    rows = [invoice() for _ in range(20)]
    for prefix in ("", "0"):
        desk.clerk.start("invoices", content=as_csv([row | {"number": prefix + row["number"]} for row in rows]))
    desk.stack.pass_time(600)
    assert (len(desk.held()), len(list(desk.clerk.items("approvals")))) == (20, 20)


def test_invoices_that_were_never_filed_are_filed_before_any_other_is_admitted(desk, monkeypatch):
    rows = [invoice() for _ in range(12)]
    desk.send_all(rows)
    storage = desk.stack.host.storage
    storage.commit([("delete", row, {}) for row in storage.between("register|marks", "", "~")])
    storage.commit([("delete", row, {}) for row in storage.between("register|upgrades", "", "~")])
    for row in storage.rows.values():
        if "Json00" in row and row["RowKey"].startswith("work|invoice"):
            row["Json00"] = re.sub(r'"screening":.*?}},', "", row["Json00"])
    monkeypatch.setattr(backfill, "PER_SHARD", 2)
    desk.configure()
    again = desk.send_all([row | {"number": f"0{row['number']}"} for row in rows])
    assert ["may repeat" in reasons(work) for work in again] == [True] * 12
