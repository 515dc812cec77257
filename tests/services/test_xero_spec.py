"""What the adapter sends and the sandbox answers, held to the models that Xero generates from its OpenAPI file."""

import json
from urllib.parse import urlsplit

from onceward.domain.effects import DRAFT
from scenarios.invoices.booking import bill_for
from scenarios.invoices.books.xero import Xero
from scenarios.invoices.files.xml_file import read_xml
from scenarios.invoices.settings import XeroSettings
from tests.services.tools import pip, run
from tests.support import CASES

CHECK = """
import inspect, json, re, sys
from xero_python.accounting import AccountingApi, models
from xero_python.api_client import ModelFinder
from xero_python.api_client.deserializer import deserialize

def check(kind, value):
    if kind.startswith("list["):
        for each in value:
            check(kind[5:-1], each)
    elif isinstance(value, dict):
        model = getattr(models, kind)
        types = {wire: model.openapi_types[name] for name, wire in model.attribute_map.items()}
        for name in value.keys() - {"DateString", "DueDateString"}:  # which only the file's examples have
            check(types[name], value[name])

operations = [inspect.getsource(each) for each in vars(AccountingApi).values() if inspect.isfunction(each)]
for method, path, query, sent, answered in json.load(sys.stdin):
    def is_this(source):
        url = re.search(r'get_resource_url\\(\\s*"(.*?)"', source)
        return url and f'"{method}",' in source and re.fullmatch(re.sub(r"{\\w+}", "[^/]+", url[1]), path)
    source = next(filter(is_this, operations))  # the same one as a PDF comes later
    assert all(f'("{name}", ' in source for name in query), (path, query)
    kind = re.search(r'response_type="(\\w+)"', source)[1]
    answered.pop("Status", None)
    for body in filter(None, [sent, answered]):
        check(kind, body)
    deserialize(kind, answered, ModelFinder(models))
    print(method, kind)
"""


class Recording:
    def __init__(self, http):
        self._http, self.calls = http, []

    async def call(self, method, url, **options):
        reply = await self._http.call(method, url, **options)
        if path := urlsplit(url).path.partition("/2.0")[2]:
            self.calls.append((method, path, options["params"], options.get("json"), reply.json()))
        return reply


async def test_each_call_is_one_of_xero_s_with_only_its_fields(stack, http, monkeypatch):
    for name, value in stack.settings().items():
        monkeypatch.setenv(name, value)
    adapter = Xero(XeroSettings(), recording := Recording(http))
    read = read_xml((CASES / "three-vat-rates.xml").read_bytes()).invoice
    bill = adapter.request_for(bill_for(read, adapter.taxes, read.due, beside=["other"]))
    for key, request in {"a-bill-1": bill, "b-bill-1": adapter.reversal_of(bill, "R", read.issued, [])}.items():
        draft = (await adapter.draft(key, request)).receipt["id"]
        assert await adapter.send(key, request | {DRAFT: draft}) == await adapter.look_up(key, request)
        assert await adapter.stands(draft)
        file = {"billId": draft, "isCredit": request is not bill, "name": "invoice.xml"}
        assert await adapter.attachments.attach(file, b"<a/>") == await adapter.attachments.find(file)
    python = pip("xero", "xero-python") / "python"
    checked = run(python, "-c", CHECK, input=json.dumps(recording.calls)).stdout.splitlines()
    assert (len(checked), len(set(checked))) == (len(recording.calls), 8)
