"""States of 0.2.0 that mean something else today, unless they are read with care."""

from datetime import timedelta

from onceward.domain.effects import Contract, Untraceable
from onceward.domain.journal import Journal
from onceward.domain.records import Effect, Watermark
from onceward.ledger.encoding import decode
from onceward.ledger.records import AnyWork
from scenarios.invoices.invoice import Invoice
from scenarios.invoices.versions import Version, changes
from tests.support import T0, invoice, plain_work

SECOND = timedelta(seconds=1)


def test_a_word_about_an_earlier_send_does_not_repeat_a_later_one():
    work, sent = plain_work(), {"watermark": Watermark.SENDING, "lease": T0, "unanswered": ["1"], "overruled": True}
    work.effects["x"] = Effect(key="k", request={}, fingerprint="", created_at=T0, **sent)
    work = decode(AnyWork, work.id, work.model_dump_json())
    assert not Journal("x", Contract(SECOND, ""), SECOND).is_clear(work, T0 + 999 * SECOND, Untraceable())


def test_an_e_invoice_that_was_stored_without_a_hash_can_be_corrected_and_repeated():
    fields = invoice(tax="20.00", description="Desk")
    known = Version(invoice=Invoice(**fields), document="first")

    def differing(document, replaceable, **change):
        sent = Version(invoice=Invoice(**fields | change), document=document, content="ubl:1")
        return changes(known, sent, replaceable=replaceable)

    assert differing("first", True) == differing("second", False, bankAccounts=["DE1"]) == []
    assert differing("second", True) == ["other details"]
    assert differing("second", False, description="Chair") == ["description"]
