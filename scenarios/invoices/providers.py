"""The books and the rules, as the settings give them. Each is made once for a worker, when first needed."""

from onceward import Pace
from onceward.lowlevel import fold, per_worker, services
from scenarios.invoices.books.accounting import Accounting
from scenarios.invoices.rules import Rules
from scenarios.invoices.settings import InvoiceSettings, TrytonSettings, XeroSettings
from scenarios.invoices.supplier import Supplier
lazy from scenarios.invoices.books.tryton import Tryton
lazy from scenarios.invoices.books.xero import Xero


@per_worker
def books() -> Accounting:
    if InvoiceSettings.get().accounting == "tryton":
        return Tryton(TrytonSettings.load(chosen=True), services().http)
    return Xero(XeroSettings.get(), services().http)


def pace() -> Pace | None:
    return XeroSettings.get().pace if InvoiceSettings.get().accounting == "xero" else None


@per_worker
def rules() -> Rules:
    settings = InvoiceSettings.get()
    listed = [Supplier(name=each) if isinstance(each, str) else each for each in settings.suppliers]
    return Rules(
        limits=settings.limits,
        second_limits=settings.second_limits,
        suppliers={key: supplier for supplier in listed for key in supplier.keys},
        blocked=frozenset(map(fold, settings.blocked_suppliers)),
        review_period=settings.review_period,
        taxes=books().taxes,
        buyers=frozenset(map(fold, settings.buyers)),
        payment_period=settings.payment_period,
        max_age=settings.max_age,
    )
