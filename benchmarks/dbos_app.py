"""python -m benchmarks.dbos_app PORT DATABASE_URL: a DBOS workflow for each invoice."""

import sys
from typing import Annotated

import uvicorn
from dbos import DBOS, SetWorkflowID
from fastapi import FastAPI, Header, Request

from benchmarks import steps

app = FastAPI()
extract, validate, post = (
    DBOS.step()(steps.extract),
    DBOS.step()(steps.validate),
    DBOS.step(retries_allowed=True)(steps.post),
)


@DBOS.workflow()
async def invoice(text: str, key: str) -> None:
    extracted = await extract(text)
    if await validate(extracted) == "post":
        await post(extracted, key)


@app.post("/api/invoices", status_code=202)
async def start(request: Request, idempotency_key: Annotated[str, Header()]) -> str:
    text = (await request.body()).decode()
    with SetWorkflowID(idempotency_key):
        return (await DBOS.start_workflow_async(invoice, text, idempotency_key)).workflow_id


if __name__ == "__main__":
    DBOS(config={"name": "invoices", "system_database_url": sys.argv[2], "log_level": "WARNING"})
    DBOS.launch()
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
