"""An attempt's transitions. Only a read of the provider moves a payment out of Unknown."""

from datetime import datetime, timedelta

from onceward.lowlevel import Doubt, Json, Resolution, Watermark, attention, journal, next_backoff
from scenarios.subscriptions import cycles
from scenarios.subscriptions.phases import SubscriptionPhase as Phase
from scenarios.subscriptions.subscription import Intent, Payment, Subscription

# An attempt's effects: make an unconfirmed intent, charge it, and cancel it.
INTENT, CHARGE, VOID = "intent", "charge", "void"
AUTHORITY = "plan"
MISMATCH = "receipt_mismatch"
SPENT_KEY = "The provider repeats an earlier failure for this key."


def intent_request(work: Subscription) -> Json:
    plan, cycle = work.data.plan, work.data.cycle
    return {
        "amount": plan.minor_units,
        "currency": plan.currency.lower(),
        "customer": plan.customer,
        "payment_method": cycle.attempt.payment_method,
        "metadata": {"onceward_work": work.id, "onceward_cycle": cycle.id, "onceward_key": cycle.key},
    }


def _card_was_replaced(work: Subscription) -> bool:
    return work.data.plan.payment_method != work.data.cycle.attempt.payment_method


def _is_unwanted(work: Subscription) -> bool:
    """Whether a charge that Stripe has not yet accepted must not be sent, or sent again."""
    withdrawn = work.data.cancelled_at is not None or _card_was_replaced(work) or VOID in work.effects
    return withdrawn and not work.has(CHARGE, Watermark.SENT)


def may_prepare(work: Subscription, now: datetime) -> bool:
    """An intent that was never confirmed charges nothing, so it can simply be left."""
    attempt = work.data.cycle.attempt
    if attempt.intent or not _is_unwanted(work):
        return True
    if work.data.cancelled_at:
        cycles.end(work, now)
    else:
        attempt.closed, attempt.cause = True, "The payment method was replaced."
        cycles.new_attempt(work, now)
    return False


def follow_intent(work: Subscription, now: datetime) -> None:
    effect, attempt = work.effects[INTENT], work.data.cycle.attempt
    if effect.receipt:
        attempt.intent = effect.receipt["id"]
    else:
        attempt.closed, attempt.cause = True, effect.last_answer
        causes = [each.cause for each in work.data.cycle.attempts[-4:]]
        if attempt.cause == SPENT_KEY and causes.count(SPENT_KEY) < 4:
            cycles.new_attempt(work, now)  # nothing was tried yet, so this is no setback for the customer
        else:
            _set_back(work, now, refused=True)


def authorise(work: Subscription, _now: datetime) -> bool:
    """Runs in the commit that writes the watermark, so a cancel or a new card comes wholly before it or after."""
    if _is_unwanted(work):
        return False
    attempt = work.data.cycle.attempt
    if attempt.payment is Payment.NOT_CHARGED:
        attempt.payment = Payment.UNKNOWN
    return True


def must_void(work: Subscription) -> bool:
    """A successful cancel is the proof that nothing was charged, and that nothing in flight still can be."""
    return _is_unwanted(work) or work.has(CHARGE, Watermark.REFUSED)


def follow_charge(work: Subscription, now: datetime, *, least: timedelta) -> None:
    effect = work.effects[CHARGE]
    work.data.cycle.attempt.key = effect.key
    if effect.receipt:
        observe(work, now, intent=Intent.model_validate(effect.receipt), least=least)


def follow_void(work: Subscription, now: datetime, *, least: timedelta) -> None:
    # The entry goes, since if it came too late, a later one must be sent afresh.
    intent, attempt = Intent.model_validate(work.effects.pop(VOID).receipt), work.data.cycle.attempt
    if work.has(CHARGE, Watermark.SENDING) and intent.closed:
        journal.rule_out(work, now, CHARGE)
    elif work.has(CHARGE, Watermark.SENDING):
        attempt.key = work.effects[CHARGE].key
        journal.record_receipt(work, now, CHARGE, intent.as_json())
    was_collecting = work.phase == Phase.COLLECTING
    observe(work, now, intent=intent, least=least)
    if was_collecting and work.phase == Phase.RETRYING and not attempt.refused:
        cycles.new_attempt(work, now)  # it was for a new card, which is no setback for the customer


def observe(work: Subscription, now: datetime, *, intent: Intent, least: timedelta) -> None:
    plan, attempt = work.data.plan, work.data.cycle.attempt
    attempt.closed = intent.closed
    match intent.state:
        case Payment.PAID if (intent.received, intent.currency) == (plan.minor_units, plan.currency):
            cycles.close(work, now, intent)
        case Payment.PAID:
            _follow_mismatch(work, now, intent)
        case Payment.UNKNOWN if work.phase != Phase.COLLECTING:
            pass  # any edit of a declined intent clears its error, and it is still cancelled before the next attempt
        case Payment.PENDING | Payment.UNKNOWN:
            attempt.payment = intent.state
            if work.phase != Phase.COLLECTING:
                work.advance(Phase.COLLECTING, now)  # the customer is paying the declined intent
            work.resume_at(next_backoff(attempt.started_at, now, least))
        case Payment.DECLINED | Payment.NOT_CHARGED if work.phase != Phase.COLLECTING:
            pass
        case Payment.DECLINED:
            attempt.payment, attempt.cause = Payment.DECLINED, intent.cause
            _remind(work, now)
            _set_back(work, now, refused=False)
        case Payment.NOT_CHARGED:
            refused = work.has(CHARGE, Watermark.REFUSED)
            attempt.payment = Payment.NOT_CHARGED
            attempt.cause = work.effects[CHARGE].last_answer if refused else "The payment was cancelled."
            _set_back(work, now, refused=refused)


def _follow_mismatch(work: Subscription, now: datetime, intent: Intent) -> None:
    """Once a person has settled the difference, the cycle is closed with what was taken, and is not charged again."""
    attempt, plan = work.data.cycle.attempt, work.data.plan
    rulings = [(ruling.reason, ruling.resolution) for ruling in work.rulings if ruling.at >= attempt.started_at]
    if (MISMATCH, Resolution.HAPPENED) in rulings:
        cycles.close(work, now, intent)
        return
    attempt.payment = Payment.UNKNOWN
    attention.open(
        work,
        now,
        Doubt.INTERVENTION,
        MISMATCH,
        known=f"{intent.id} took {intent.received} minor units of {intent.currency}, not {plan.minor_units}.",
        check="Refund or collect the difference in Stripe, then say that it happened. The cycle then counts as paid.",
        resolutions=[Resolution.HAPPENED],
        effect=CHARGE if CHARGE in work.effects else None,
    )
    work.resume_at(None)


def _remind(work: Subscription, now: datetime) -> None:
    data, attempt = work.data, work.data.cycle.attempt
    work.note("declined", now, key=attempt.key, note=attempt.cause)
    if not data.cancelled_at and not attempt.reminded:
        attempt.reminded = True
        facts = {"customer": data.plan.customer, "cycleId": data.cycle.id, "attempt": attempt.number}
        work.notify(
            cycles.REMINDER,
            f"{data.cycle.id}.{attempt.number}",
            now,
            intent=attempt.intent,
            cause=attempt.cause,
            **facts,
        )


def _set_back(work: Subscription, now: datetime, *, refused: bool) -> None:
    attempt = work.data.cycle.attempt
    attention.clear(work, now)
    if work.data.cancelled_at and attempt.closed:
        cycles.end(work, now)
        return
    attempt.refused = refused
    work.advance(Phase.RETRYING, now)
    if refused:
        check = "Remove the cause and retry, give another payment method, or cancel the subscription."
        journal.report_refusal(work, now, None, cause=attempt.cause, check=check)


def keep_to_grace(work: Subscription, now: datetime, *, grace: timedelta) -> None:
    """Checks go on after the grace period, so a late answer still settles the doubt by itself."""
    cycle = work.data.cycle
    has_stopped = work.attention is not None and work.attention.reason != attention.UNREACHABLE
    if has_stopped or cycle.attempt.payment not in (Payment.UNKNOWN, Payment.PENDING):
        return
    if now < (end := grace_end(work, grace)):
        work.resume_at(min(work.run.expected or end, end))
        return
    unanswered = work.has(CHARGE, Watermark.SENDING)
    attention.open(
        work,
        now,
        Doubt.RECONCILIATION,
        "payment_unsettled",
        known=f"The grace period has ended, and the payment is still {cycle.attempt.payment}.",
        check=f"Look up {cycle.attempt.intent} in Stripe's dashboard.",
        resolutions=[Resolution.HAPPENED, Resolution.DID_NOT_HAPPEN if unanswered else Resolution.RETRY],
        effect=CHARGE,
    )


def grace_end(work: Subscription, grace: timedelta) -> datetime:
    cycle = work.data.cycle
    return work.budget_end(cycle.grace_until - grace if cycle.grace_until else cycle.attempt.started_at, grace)


def is_time_to_move(work: Subscription, now: datetime, retry_after: timedelta, grace: timedelta) -> bool:
    """After a setback: whether to close the attempt, for a new one or for good."""
    cycle = work.data.cycle
    if work.data.cancelled_at or _card_was_replaced(work):
        return True
    if cycle.attempt.refused:
        return work.attention is None
    retry_at = work.entered_at + retry_after
    return work.phase == Phase.RETRYING and retry_at <= now and retry_at < grace_end(work, grace)


def move_or_wait(
    work: Subscription, now: datetime, *, retry_after: timedelta, grace: timedelta, least: timedelta
) -> None:
    data, cycle = work.data, work.data.cycle
    moving = is_time_to_move(work, now, retry_after, grace)
    if moving and not cycle.attempt.closed:
        work.resume_at(now)
    elif moving and data.cancelled_at:
        cycles.end(work, now)
    elif moving:
        if work.phase == Phase.PAST_DUE or cycle.attempt.refused:
            cycle.grace_until = now + grace
        cycles.new_attempt(work, now)
    elif cycle.attempt.refused:
        work.resume_at(None)
    elif work.phase == Phase.PAST_DUE:
        # The customer can still pay the declined intent, and its webhook may never come.
        work.resume_at(None if cycle.attempt.closed else next_backoff(work.entered_at, now, least, timedelta(days=1)))
    elif now < grace_end(work, grace):
        work.resume_at(min(work.entered_at + retry_after, grace_end(work, grace)))
    else:
        work.advance(Phase.PAST_DUE, now)
        work.notify(cycles.PAST_DUE, f"{cycle.id}.{cycle.attempt.number}", now, customer=data.plan.customer)
