"""Builders and helpers that the tests share."""

import itertools
import secrets
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from azure.data.tables import TableClient

from onceward.domain.kind import Kind
from onceward.domain.people import Caller, Person, Verb
from onceward.domain.work import Submission, Work
from onceward.local.client import Refusal

ROOT = Path(__file__).parents[1]
PUBLIC_INVOICES = ROOT.parent / "shared/invoices"
needs_public_invoices = pytest.mark.skipif(
    not PUBLIC_INVOICES.is_dir(), reason="the XRechnung test files are not in ../shared/invoices"
)
UBL = (ROOT / "tests/samples/invoice.xml").read_text()
CASES = ROOT / "tests/samples/cases"
SCENARIOS = ("invoices", "tenants", "subscriptions", "articles", "incidents", "orders")
ALL_ROLES = [f"{scenario}.{verb}" for scenario in SCENARIOS for verb in Verb]
APPS = [f"app{number}" for number in range(30)]
MINUTE, HOUR, DAY = 60, 3600, 86_400
T0 = datetime(2027, 1, 4, 9, tzinfo=UTC)
_SERIALS = itertools.count()


def unique(prefix="n"):
    return f"{prefix}{secrets.token_hex(5)}"


def invoice(**fields):
    """Each has its own date and amount, or it would be held as a likely duplicate."""
    serial = next(_SERIALS)
    return {
        "supplier": "Acme Ltd",
        "number": unique("INV-"),
        "issued": str(datetime.now(UTC).date() - timedelta(days=serial % 700)),
        "currency": "EUR",
        "payable": f"{100 + serial / 100:.2f}",
    } | fields


def as_csv(invoices):
    return "\n".join([",".join(invoices[0]), *(",".join(item.values()) for item in invoices)]).encode()


def submit(clerk, files, key=None, **spelling):
    parts = [("file", (path.name, path.read_bytes())) for path in files]
    return clerk.start("invoices", key=key, files=parts, params=spelling)


def caller(name, *roles, human=True):
    return Caller(person=Person(id=name, name=name), roles=frozenset(roles), human=human)


def request(key="first", at=T0, by="requester"):
    return Submission(input_id=key, by=Person(id=by, name=by), at=at)


def plain_work(key="first", at=T0):
    kind = Kind("thing", "things", Work[dict])
    return kind.new(kind.id(key), "A thing", {}, "open", request(key, at))


def refused(call, *args, **options):
    with pytest.raises(Refusal) as caught:
        call(*args, **options)
    return caught.value


def at_once(*calls):
    """Each call's result, or its refusal."""

    def run(call):
        try:
            return call()
        except Refusal as refusal:
            return refusal

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def cut_off(call, *args):
    """A request that is expected to die with its worker."""
    with pytest.raises((Refusal, httpx.TransportError)):
        call(*args)


def history(stack, work_id):
    """The engine's own events for every instance of this work, read from the engine and not through the app."""
    if stack.host == "embedded":
        with httpx.Client(trust_env=False) as http:
            return http.get(f"{stack.url}/admin/history", params={"prefix": work_id}).raise_for_status().json()
    settings = stack.settings()
    hub = settings.get("AzureFunctionsJobHost__extensions__durableTask__hubName", "onceward")
    with TableClient.from_connection_string(settings["AzureWebJobsStorage"], f"{hub}History") as table:
        rows = table.query_entities(f"PartitionKey ge '{work_id}' and PartitionKey lt '{work_id}~'")
        return [dict(row) for row in rows if row["RowKey"] != "sentinel"]


def onceward(*words, code=0, stream="stdout", **options):
    """Runs the command line, and gives what it printed."""
    done = subprocess.run(
        [sys.executable, "-m", "onceward", *map(str, words)], capture_output=True, text=True, **options
    )
    assert done.returncode == code, done.stdout + done.stderr
    return getattr(done, stream)


def copied_app(folder):
    for name in ("activities", "entities", "onceward", "orchestrators", "scenarios"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("function_app.py", "host.json"):
        shutil.copy(ROOT / name, folder)
    return folder


def patched_app(folder, file, old, new):
    """A copy of the function app with one change."""
    source = (copied_app(folder) / file).read_text()
    assert source.count(old) == 1
    (folder / file).write_text(source.replace(old, new))
    return folder
