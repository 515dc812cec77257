from datetime import timedelta
from typing import Annotated

from pydantic import Field

from onceward import Duration, Model, Name, Review, Settings, SigningKey, Url, Workflow, WorkId
from onceward.http import SIGNATURE_LIFE, send_webhook


class Order(Model):
    number: Name
    item: Name
    quantity: Annotated[int, Field(ge=1, le=1000)]


class OrderSettings(Settings, env_prefix="ONCEWARD_ORDERS_"):
    """The order check."""

    url: Url = Field(description="Receives a signed CloudEvent for each approved order.")
    secret: SigningKey = Field(description="Standard Webhooks secret for it.")
    key_window: Duration = Field(
        timedelta(0), description="How long it ignores a repeated key: 6 minutes or more, or 0."
    )
    timeout: Duration = Field(timedelta(seconds=15), description="How long to wait for a reply.")


orders = Workflow("order", Order, key=lambda order: order.number, first_phase="validated")


@orders.approval(within=timedelta(days=7), phase="waiting_for_approval")
def review(order: Order) -> Review:
    return Review(reasons=["Every order is checked by a person."])


@orders.effect(
    needs=review,
    phase="approved",
    timeout=lambda: OrderSettings.get().timeout,
    key_window=lambda: OrderSettings.get().key_window,
    request_life=SIGNATURE_LIFE,
)
async def publish(order: Order, key: str, work_id: WorkId, settings: OrderSettings) -> None:
    event = {"specversion": "1.0", "type": "order.approved", "source": "/onceward/orders", "id": work_id}
    await send_webhook(
        settings.url, settings.secret, key, event | {"data": order.as_json()}, "application/cloudevents+json"
    )
