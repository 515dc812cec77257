from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from onceward import Duration, Name, Pace, Secret, Settings, Url
from onceward.lowlevel import BaseUrl
from scenarios.invoices.supplier import Supplier
from scenarios.invoices.taxes import Treatment
from scenarios.shared.money import Currency


class InvoiceSettings(Settings, env_prefix="ONCEWARD_INVOICES_"):
    """The rules for invoices. By default every invoice is reviewed."""

    accounting: Literal["xero", "tryton"] = "xero"
    """Where bills are posted. Change it only while no invoice is being posted."""
    limits: dict[Currency, Decimal] = {}
    """The most that is posted without review, by currency, as JSON: `{"EUR": "5000"}`."""
    second_limits: dict[Currency, Decimal] = {}
    """The most that one approver can pass, likewise. Once it is set, a currency that it lacks always takes two."""
    suppliers: list[Name | Supplier] = []
    """Known suppliers, as a JSON list of names or of [records](invoices.md#suppliers). Others are reviewed."""
    blocked_suppliers: list[str] = []
    """Suppliers whose invoices are rejected."""
    buyers: list[str] = []
    """The names that you go by, as a JSON list. An e-invoice to anyone else is reviewed."""
    payment_period: Duration = timedelta(days=30)
    """When an invoice is due if neither a date nor its terms say."""
    max_age: Duration = timedelta(days=730)
    """An invoice that is dated further back is reviewed."""
    review_period: Duration = timedelta(days=30)
    """How long a review may take before it expires."""
    attach_sources: bool = True
    """Whether an invoice's own file is attached to its bill."""
    keep_sources: bool = True
    """Whether the files that invoices came in outlive the retention period."""


class XeroSettings(Settings, env_prefix="ONCEWARD_XERO_"):
    """A Xero custom connection."""

    client_id: str
    """The connection's client id."""
    client_secret: Secret
    """Its secret."""
    account_code: str
    """The expense account that bills are coded to."""
    tax_types: dict[Treatment, str] = {}
    """Tax types by [treatment](invoices.md#tax), as JSON: `{"S 20": "INPUT2", "none": "NONE"}`."""
    tax_type: str | None = None
    """The tax type of an invoice that states no tax and, after review, of any treatment that is not mapped."""
    tenant_id: str | None = None
    """The organisation, if the connection reaches more than one."""
    status: Literal["AUTHORISED", "SUBMITTED", "DRAFT"] = "AUTHORISED"
    """The status of new bills."""
    calls_per_minute: Annotated[int, Field(ge=0)] = 55
    """Xero allows 60, and up to 50 bills share three. 0 turns pacing off."""
    calls_at_once: PositiveInt = 5
    """The most that one worker has under way. Xero allows 5 in all."""
    calls_per_day: PositiveInt = 4500
    """Xero allows 5,000."""
    timeout: Duration = timedelta(seconds=20)
    """How long to wait for a reply."""
    url: BaseUrl = "https://api.xero.com/api.xro/2.0"
    """The accounting API."""
    token_url: Url = "https://identity.xero.com/connect/token"
    """The token endpoint."""

    @property
    def pace(self) -> Pace | None:
        pace = Pace(provider="xero", per_minute=self.calls_per_minute, per_day=self.calls_per_day)
        return pace if self.calls_per_minute else None


class TrytonSettings(Settings, env_prefix="ONCEWARD_TRYTON_"):
    """A Tryton database, through its REST API."""

    url: BaseUrl
    """The server and database, such as `https://tryton.example/books`."""
    key: Secret
    """A validated key of the application `rest`."""
    company: int
    """The company's id."""
    journal: int
    """The expense journal's id."""
    payable_account: int
    """The id of the account that suppliers are owed on."""
    expense_account: int
    """The id of the account that bills are coded to."""
    taxes: dict[Treatment, int | None] = {}
    """The ids of taxes by [treatment](invoices.md#tax), with null for no tax, as JSON: `{"S 19": 4, "O": null}`."""
    timeout: Duration = timedelta(seconds=20)
    """How long to wait for a draft to be made, or posted."""
    settle: Duration = timedelta(minutes=2)
    """How long a request that 0.2.0 sent, and that got no reply, may still take effect."""
