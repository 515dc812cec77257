"""A real Tryton, with a fresh set of books."""

import base64
import json

import httpx
import pytest

from onceward.local.processes import free_port
from scenarios.invoices.files.xml_file import read_xml
from tests.services.tools import pip, run, serving
from tests.support import PUBLIC_INVOICES, unique

PARTIES = {"Acme Ltd", "Contoso GmbH"} | {
    read_xml(path.read_bytes()).invoice.supplier for path in PUBLIC_INVOICES.glob("*.xml")
}
BOOKS = """
import datetime, json, sys, proteus.config
from decimal import Decimal
server = proteus.config.set_trytond("sqlite:///books", config_file="trytond.conf")
from trytond.modules.account.tests import tools as accounting
from trytond.modules.account_invoice.tests.tools import set_fiscalyear_invoice_sequences as numbered
from trytond.modules.company.tests import tools as companies
from trytond.transaction import Transaction
companies.create_company(currency="EUR")
years = datetime.date(2015, 1, 1), datetime.date(datetime.date.today().year, 12, 31)
year = numbered(accounting.create_fiscalyear(today=years))
year.save()
proteus.Model.get("account.period")(name="All", fiscalyear=year, start_date=years[0], end_date=years[1]).save()
accounting.create_chart()
for name in sys.argv[1:]:
    proteus.Model.get("party.party")(name=name).save()
Account = proteus.Model.get("account.account")
Account.copy([accounting.get_accounts()["expense"].id], {"code": "6815", "template": None}, server.context)
treatments = "S 19", "S 7", "S 20", "E", "Z", "O", "AE"
taxes = {name: accounting.create_tax(Decimal(name[2:] or 0) / 100) for name in treatments}
for tax in taxes.values():
    tax.save()
ids = {f"{name}_account": accounting.get_accounts()[name].id for name in ("payable", "expense")}
ids["taxes"] = {name: tax.id for name, tax in taxes.items()}
ids["company"] = companies.get_company().id
ids["journal"] = proteus.Model.get("account.journal").find([("type", "=", "expense")])[0].id
with Transaction().start("books", 0):
    Key = server.pool.get("res.user.application")
    keys = Key.create([{"user": server.user, "application": "rest"}])
    Key.validate_(keys)
    (closed,) = server.pool.get("account.journal").create([{"name": "Closed", "type": "expense"}])
    periods = server.pool.get("account.period").search([])
    server.pool.get("account.journal.period").create(
        [{"journal": closed.id, "period": period.id, "state": "closed"} for period in periods]
    )
    print(json.dumps(ids | {"key": keys[0].key}))
"""


@pytest.fixture(scope="session")
def tryton(tmp_path_factory):
    """The settings for a fresh set of books."""
    programs = pip("tryton", "trytond==8.2.*", "trytond-account-invoice==8.2.*", "proteus==8.2.*")
    folder, port = tmp_path_factory.mktemp("tryton"), free_port()
    (folder / "trytond.conf").write_text(
        f"[database]\nuri = sqlite://\npath = {folder}\n[web]\nlisten = 127.0.0.1:{port}\n"
    )
    (folder / "books.sqlite").touch()
    (folder / "password").write_text(unique("a long password "))
    database = "-c", "trytond.conf", "-d", "books"
    modules = "-u", "account_invoice", "--activate-dependencies", "--email", "admin@example.invalid", "-p"
    run(programs / "trytond-admin", *database, *modules, cwd=folder, env={"TRYTONPASSFILE": str(folder / "password")})
    ids = json.loads(
        run(
            programs / "python", "-c", BOOKS, *PARTIES, cwd=folder, env={"TRYTOND_CONFIG": str(folder / "trytond.conf")}
        ).stdout
    )
    with serving("tryton", [programs / "trytond", *database], folder, f"http://127.0.0.1:{port}", cwd=folder):
        yield ids | {"url": f"http://127.0.0.1:{port}/books"}


def records(tryton, model, domain, *fields):
    def encoded(value):
        return base64.urlsafe_b64encode(json.dumps(value).encode()).decode()

    headers = {"Authorization": f"Bearer {tryton['key']}", "X-Tryton-Context": encoded({"company": tryton["company"]})}
    query = [("d", encoded(domain)), *(("f", field) for field in fields)]
    return (
        httpx.get(f"{tryton['url']}/rest/model/{model}", params=query, headers=headers, trust_env=False)
        .raise_for_status()
        .json()
    )


def post_to_tryton(stack, tryton, **more):
    """Through the sandbox, where faults can be put."""
    stack.sandbox.turn(upstream=tryton["url"])
    given = tryton | {"url": f"{stack.sandbox.url}/upstream", "taxes": json.dumps(tryton["taxes"])} | more
    settings = {f"ONCEWARD_TRYTON_{name.upper()}": str(value) for name, value in given.items()}
    stack.restart_host(dict(stack.overrides) | settings | {"ONCEWARD_INVOICES_ACCOUNTING": "tryton"})
