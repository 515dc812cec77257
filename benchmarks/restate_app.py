"""A Restate workflow for each invoice, to be served by Hypercorn."""

import json

import restate

from benchmarks import steps
from onceward.lowlevel import Json

invoice = restate.Workflow("invoice")


@invoice.main()
async def run(ctx: restate.WorkflowContext, body: Json) -> None:
    extracted = await ctx.run_typed("extract", steps.extract, text=json.dumps(body))
    if await ctx.run_typed("validate", steps.validate, extracted=extracted) == "post":
        await ctx.run_typed("post", steps.post, extracted=extracted, workflow_id=ctx.key())


app = restate.app([invoice])
