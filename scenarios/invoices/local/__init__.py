"""Invoices, locally."""

import json

from onceward.kit import TIMEOUT, Json, Kit, Stack
from scenarios.invoices.local import xero, xero_gate
from scenarios.invoices.local.stories import STORIES, invoice

_EXAMPLE_IBAN = "DE89370400440532013000"
SUPPLIERS = [
    "Acme Ltd",
    {"name": "Contoso GmbH", "vatId": "DE111111111", "bankAccounts": [_EXAMPLE_IBAN]},
    {"name": "Fabrikam SA", "vatId": "FR11111111111", "bankAccounts": [_EXAMPLE_IBAN]},
]
TAX_TYPES = {
    **{f"S {rate}": f"INPUT{rate}" for rate in (5, 7, 19, 20)},
    "E": "EXEMPTINPUT",
    "Z": "ZERORATEDINPUT",
    "G": "ZERORATEDINPUT",
    "AE": "REVERSECHARGES",
    "K": "ECACQUISITIONS",
    **dict.fromkeys(("O", "none", "unstated"), "NONE"),
    "mixed": "INPUT20",
}


def _settings(url: str) -> dict[str, str]:
    return {
        "ONCEWARD_INVOICES_LIMITS": json.dumps({"EUR": "5000", "USD": "5000", "GBP": "5000"}),
        "ONCEWARD_INVOICES_SUPPLIERS": json.dumps(SUPPLIERS),
        "ONCEWARD_INVOICES_BUYERS": json.dumps(["Example Buyer"]),
        "ONCEWARD_XERO_URL": f"{url}/xero/api.xro/2.0",
        "ONCEWARD_XERO_TOKEN_URL": f"{url}/xero/connect/token",
        "ONCEWARD_XERO_CLIENT_ID": xero_gate.CLIENT_ID,
        "ONCEWARD_XERO_CLIENT_SECRET": xero_gate.CLIENT_SECRET,
        "ONCEWARD_XERO_ACCOUNT_CODE": xero.ACCOUNT_CODE,
        "ONCEWARD_XERO_TAX_TYPES": json.dumps(TAX_TYPES),
    }


def _seed(stack: Stack, series: str) -> dict[str, str]:
    def numbered(number: int, payable: str, **more: str) -> Json:
        return invoice(f"{series}-{number}", payable) | more

    bodies = {
        "batch": [
            numbered(1, "1250.00"),
            numbered(2, "89.90", supplier="Contoso GmbH"),
            numbered(3, "-40.00"),
            numbered(4, "1.234"),
        ],
        "large invoice": numbered(5, "18400.00", description="Server rack"),
        "unknown supplier": numbered(6, "310.00", supplier="Northwind Traders", description="Catering"),
    }
    clerk = stack.client("clerk", "invoices.submit")
    return {shows: clerk.start("invoices", body)["workId"] for shows, body in bodies.items()}


KIT = Kit(
    twins=lambda stage: xero.routes(stage.world),
    settings=_settings,
    stories=STORIES,
    drill_settings=lambda _: {
        "ONCEWARD_XERO_TIMEOUT": str(TIMEOUT),
        "ONCEWARD_XERO_CALLS_PER_MINUTE": "600000",
        "ONCEWARD_XERO_CALLS_PER_DAY": "10000000",
        "ONCEWARD_XERO_CALLS_AT_ONCE": "100",
    },
    outages=["^/xero/"],
    inventory=lambda sandbox: {f"draft {draft['number']}": draft for draft in sandbox.state("xero_drafts").values()},
    seed=_seed,
    example=("invoices", invoice("A-1", "120.00")),
    verbs="scenarios.invoices.local.verbs",
)
