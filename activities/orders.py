from functools import partial

import azure.durable_functions as df

from activities.step import step
from onceward.domain import approvals, orders
from onceward.domain.effects import Contract
from onceward.domain.orders import ORDER, Order, Phase
from onceward.ledger.turn import Turn
from onceward.providers.webhooks import SIGNATURE_LIFE, WebhookTarget
from onceward.services import Services
from onceward.settings.orders import OrderSettings

blueprint = df.Blueprint()


@step(blueprint, ORDER, Phase.VALIDATED)
async def ask_about_order(turn: Turn[Order], _: Services) -> None:
    await turn.change(orders.ask)


@step(blueprint, ORDER, Phase.WAITING_FOR_APPROVAL)
async def read_order_decision(turn: Turn[Order], _: Services) -> None:
    await turn.change(partial(approvals.follow, approved=Phase.APPROVED))


@step(blueprint, ORDER, Phase.APPROVED)
async def publish_order(turn: Turn[Order], app: Services) -> None:
    settings = app.load(OrderSettings)
    check = "Ask the receiver if it has this event's id."
    contract = Contract(settings.timeout, check, key_window=settings.key_window, request_life=SIGNATURE_LIFE)
    target = WebhookTarget(settings.url, settings.secret, app.http, contract, "application/cloudevents+json")
    await turn.perform(orders.PUBLISH, target, request=orders.event(turn.work), then=orders.follow_publishing)
