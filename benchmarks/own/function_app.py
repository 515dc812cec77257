"""A workflow of one effect, on the library's public names."""

import azure.durable_functions as df
import azure.functions as func

import onceward
from benchmarks import steps
from onceward import Allowed, Model, Run, Steps, Workflow


class Bill(Model):
    supplier: str
    number: str
    issued: str
    currency: str
    payable: str
    description: str


bills = Workflow("invoice", Bill, key=lambda bill: bill.number)


@bills.effect(needs=Allowed("It is a benchmark."))
async def post(bill: Bill, key: str) -> None:
    await steps.post(await steps.extract(bill.model_dump_json()), key)


@bills.orchestrator
def invoice(run: Run) -> Steps[str]:
    yield from run.do(post)
    return "posted"


app = df.DFApp(http_auth_level=func.AuthLevel.ANONYMOUS)
onceward.mount(app, bills)
