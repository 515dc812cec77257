from functools import partial

import azure.durable_functions as df

from activities.step import step
from onceward.domain.billing import cycles, payments
from onceward.domain.billing.payments import AUTHORITY, CHARGE, INTENT, VOID
from onceward.domain.billing.subscription import SUBSCRIPTION, SubscriptionData
from onceward.domain.phases import SubscriptionPhase as Phase
from onceward.domain.records import Watermark
from onceward.domain.work import widening
from onceward.ledger.records import utcnow
from onceward.ledger.turn import Turn
from onceward.services import Services
from onceward.settings.billing import BillingSettings

blueprint = df.Blueprint()

type Billing = Turn[SubscriptionData]


@step(blueprint, SUBSCRIPTION, Phase.SCHEDULED)
async def open_cycle(turn: Billing, app: Services) -> None:
    await turn.change(partial(cycles.open_cycle, grace=app.load(BillingSettings).grace))


@step(blueprint, SUBSCRIPTION, Phase.COLLECTING)
async def collect_payment(turn: Billing, app: Services) -> None:
    if not turn.work.data.cycle.attempt.intent:
        await turn.perform(
            INTENT,
            app.stripe.prepare,
            request=payments.intent_request(turn.work),
            authority=AUTHORITY,
            allowed=payments.may_prepare,
            then=payments.follow_intent,
        )
    if not turn.holds or not (intent := turn.work.data.cycle.attempt.intent):
        return
    if payments.must_void(turn.work):
        await _void(turn, app, intent)
    elif turn.work.has(CHARGE, Watermark.SENT):
        await _read(turn, app, intent)
    else:
        await turn.perform(
            CHARGE,
            app.stripe.charge,
            request={"id": intent},
            authority=AUTHORITY,
            allowed=payments.authorise,
            then=partial(payments.follow_charge, least=turn.first_retry),
        )
    if turn.holds:
        await turn.change(partial(payments.keep_to_grace, grace=app.load(BillingSettings).grace))


@step(blueprint, SUBSCRIPTION, Phase.RETRYING, Phase.PAST_DUE)
async def follow_setback(turn: Billing, app: Services) -> None:
    """A declined intent can still be paid, so it is watched, and cancelled before anything takes its place."""
    rules, attempt = app.load(BillingSettings), turn.work.data.cycle.attempt
    if attempt.intent and not attempt.closed:
        if payments.is_time_to_move(turn.work, utcnow(), rules.retry_after, rules.grace):
            await _void(turn, app, attempt.intent)
            if not (turn.holds and turn.work.data.cycle.attempt.closed):
                return
        elif not await _read(turn, app, attempt.intent) or turn.work.run.expected is None:
            return
    await turn.change(
        partial(payments.move_or_wait, retry_after=rules.retry_after, grace=rules.grace, least=turn.first_retry)
    )


async def _void(turn: Billing, app: Services, intent: str) -> None:
    follow = partial(payments.follow_void, least=turn.first_retry)
    await turn.perform(VOID, app.stripe.void, request={"id": intent}, authority=AUTHORITY, then=follow)


async def _read(turn: Billing, app: Services, intent_id: str) -> bool:
    now = utcnow()
    intent = await turn.read(app.stripe.read(intent_id), widening(turn.work.entered_at, now, turn.first_retry) - now)
    if intent:
        await turn.change(partial(payments.observe, intent=intent, least=turn.first_retry))
    return intent is not None
