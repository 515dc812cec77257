from functools import partial

from onceward.lowlevel import Finding, Json, StepContext, Traffic, Untraceable, Watermark, next_backoff, utcnow
from scenarios.subscriptions import cycles, payments
from scenarios.subscriptions.payments import AUTHORITY, CHARGE, INTENT, VOID
from scenarios.subscriptions.phases import SubscriptionPhase as Phase
from scenarios.subscriptions.providers import pace, stripe
from scenarios.subscriptions.settings import BillingSettings
from scenarios.subscriptions.subscription import Subscription, SubscriptionData, subscriptions

type Billing = StepContext[SubscriptionData]


@subscriptions.activity(Phase.SCHEDULED)
async def open_cycle(ctx: Billing) -> None:
    await ctx.change(partial(cycles.open_cycle, grace=BillingSettings.get().grace))


@subscriptions.activity(Phase.COLLECTING, traffic=Traffic(pace, calls=2, gives_way=True))
async def collect_payment(ctx: Billing) -> None:
    if not ctx.work.data.cycle.attempt.intent:
        await ctx.perform(
            INTENT,
            stripe().prepare,
            request=payments.intent_request(ctx.work),
            authority=AUTHORITY,
            allowed=payments.may_prepare,
            then=payments.follow_intent,
        )
    if not ctx.holds or not (intent := ctx.work.data.cycle.attempt.intent):
        return
    if payments.must_void(ctx.work):
        await _void(ctx, intent)
    elif ctx.work.has(CHARGE, Watermark.SENT):
        await _read(ctx, intent)
    else:
        await ctx.perform(
            CHARGE,
            stripe().charge,
            request={"id": intent},
            authority=AUTHORITY,
            allowed=payments.authorise,
            then=partial(payments.follow_charge, least=ctx.first_retry),
        )
    if ctx.holds:
        await ctx.change(partial(payments.keep_to_grace, grace=BillingSettings.get().grace))


@subscriptions.activity(Phase.RETRYING, traffic=Traffic(pace))
async def wait_to_retry(ctx: Billing) -> None:
    await _follow_setback(ctx)


@subscriptions.activity(Phase.PAST_DUE, traffic=Traffic(pace))
async def wait_for_the_customer(ctx: Billing) -> None:
    await _follow_setback(ctx)


@subscriptions.witness
async def find_payment(_work: Subscription, name: str, request: Json) -> Finding:
    return await stripe().find_payment(request["id"]) if name == CHARGE else Untraceable()


@subscriptions.check("Stripe")
async def ping_stripe() -> None:
    await stripe().ping()


async def _follow_setback(ctx: Billing) -> None:
    """A declined intent can still be paid, so it is watched, and cancelled before anything takes its place."""
    rules, attempt = BillingSettings.get(), ctx.work.data.cycle.attempt
    if attempt.intent and not attempt.closed:
        if payments.is_time_to_move(ctx.work, utcnow(), rules.retry_after, rules.grace):
            await _void(ctx, attempt.intent)
            if not (ctx.holds and ctx.work.data.cycle.attempt.closed):
                return
        elif not await _read(ctx, attempt.intent) or ctx.work.run.expected is None:
            return
    await ctx.change(
        partial(payments.move_or_wait, retry_after=rules.retry_after, grace=rules.grace, least=ctx.first_retry)
    )


async def _void(ctx: Billing, intent: str) -> None:
    follow = partial(payments.follow_void, least=ctx.first_retry)
    await ctx.perform(VOID, stripe().void, request={"id": intent}, authority=AUTHORITY, then=follow)


async def _read(ctx: Billing, intent_id: str) -> bool:
    now = utcnow()
    intent = await ctx.read(stripe().read(intent_id), next_backoff(ctx.work.entered_at, now, ctx.first_retry) - now)
    if intent:
        await ctx.change(partial(payments.observe, intent=intent, least=ctx.first_retry))
    return intent is not None
