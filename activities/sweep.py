import azure.durable_functions as df
import azure.functions as func
from durabletask import task

from onceward.ledger.sweeper import Setback, Sweep
from onceward.providers.engine import DurableEngine
from onceward.services import services

blueprint = df.Blueprint()

_setbacks: dict[str, Setback] = {}


@blueprint.timer_trigger(arg_name="timer", schedule=services().settings.sweep_schedule, use_monitor=False)
@blueprint.durable_client_input(client_name="client")
async def sweep(timer: func.TimerRequest, client: df.DurableFunctionsClient) -> None:
    app = services()
    await Sweep(app.ledger, DurableEngine(client), app.notify, app.settings.first_retry, _setbacks).run()


@blueprint.activity_trigger(input_name="ping")
async def answer_probe(_: task.ActivityContext, ping: bool) -> bool:
    return ping
