"""How cycles open and close, and what a caller can change."""

from datetime import datetime, timedelta

from onceward.lowlevel import Conflict, Interruption, Person, Submission, attention, digest
from scenarios.subscriptions.phases import SubscriptionPhase as Phase
from scenarios.subscriptions.subscription import (
    Attempt,
    Cycle,
    Dispute,
    Intent,
    Payment,
    Plan,
    Receipt,
    Subscription,
    SubscriptionData,
    from_minor_units,
    subscriptions,
)

REMINDER = "payment.declined"
SUCCEEDED = "payment.succeeded"
DISPUTED = "payment.disputed"
PAST_DUE = "subscription.past_due"
MAX_ATTEMPTS = 100


def _cycle(work_id: str, plan: Plan, number: int) -> Cycle:
    key = digest(work_id, number, plan.minor_units, plan.currency)[:32]
    return Cycle(id=f"{work_id}.c{number}", number=number, key=key, due=plan.schedule.due(number))


def admit(plan: Plan, request: Submission) -> Subscription:
    work_id = subscriptions.id(plan.customer, request.input_id)
    data = SubscriptionData(plan=plan, cycle=_cycle(work_id, plan, plan.first_cycle(request.at)))
    title = f"{plan.customer}, {plan.amount} {plan.currency} every {plan.interval}"
    work = subscriptions.new(work_id, title, data, Phase.SCHEDULED, request)
    work.resume_at(max(data.cycle.due, request.at))
    return work


def open_cycle(work: Subscription, now: datetime, *, grace: timedelta) -> None:
    data = work.data
    if now < data.cycle.due:
        work.resume_at(data.cycle.due)
        return
    data.cycle.grace_until = now + grace
    new_attempt(work, now)


def new_attempt(work: Subscription, now: datetime) -> None:
    cycle = work.data.cycle
    assert all(attempt.closed for attempt in cycle.attempts), "an earlier attempt could still succeed"
    number = cycle.attempt.number + 1 if cycle.attempts else 1
    attempt = Attempt(number=number, payment_method=work.data.plan.payment_method, started_at=now)
    cycle.attempts = [*cycle.attempts[1 - MAX_ATTEMPTS :], attempt]
    work.next_round(now)
    attention.clear(work, now)
    work.advance(Phase.COLLECTING, now, reason=f"cycle {cycle.number} attempt {number}")


def close(work: Subscription, now: datetime, intent: Intent) -> None:
    """Credits the open cycle. Only this opens the next."""
    data, plan = work.data, work.data.plan
    data.cycle.attempt.payment, data.paid = Payment.PAID, data.paid + 1
    amount = from_minor_units(intent.received, intent.currency)
    data.cycle.receipt = Receipt(charge=intent.charge or intent.id, amount=amount, currency=intent.currency, at=now)
    work.note("paid", now, key=data.cycle.key)
    attention.clear(work, now)
    _drop_reminders(work)
    paid = {"customer": plan.customer, "cycleId": data.cycle.id, "amount": str(amount), "currency": intent.currency}
    work.notify(SUCCEEDED, data.cycle.id, now, **paid)
    if data.cancelled_at:
        end(work, now)
    elif data.paid == plan.cycles:
        work.finish(Phase.COMPLETED, now, succeeded=True)
    else:
        work.attachments[f"cycle|{10**12 - data.cycle.number:013}"] = data.cycle.as_json()  # newest first
        data.cycle = _cycle(work.id, plan, plan.schedule.after(data.cycle.number, now))
        work.next_round(now)
        work.advance(Phase.SCHEDULED, now)
        work.resume_at(max(now, data.cycle.due))


def end(work: Subscription, now: datetime) -> None:
    attention.clear(work, now)
    work.finish(Phase.CANCELLED, now, succeeded=True)


@subscriptions.on_cancel
def cancel(work: Subscription, now: datetime, request: Interruption) -> bool:
    """No charge starts after this commit. One that has started is followed to its end, and recorded."""
    if not (work.finished_at or work.data.cancelled_at):
        work.data.cancelled_at = now
        work.note("cancelled", now, by=request.by, note=request.reason)
        _drop_reminders(work)
        if work.phase == Phase.SCHEDULED:
            end(work, now)
        work.wake(now)
    return True


def change_method(work: Subscription, now: datetime, *, method: str, by: Person) -> None:
    if method == work.data.plan.payment_method:
        return  # a repeat, and the first may have paid the last cycle
    if work.finished_at or work.data.cancelled_at:
        raise Conflict("This subscription has ended.")
    work.data.plan.payment_method = method
    work.note("payment_method_changed", now, by=by)
    work.wake(now)


def hear(work: Subscription, now: datetime) -> None:
    """A webhook prompts a read of the provider. What it says is not used."""
    if not work.finished_at and work.phase != Phase.SCHEDULED:
        work.wake(now)


def record_dispute(work: Subscription, now: datetime, *, dispute: Dispute) -> None:
    """Events come in any order, so only a later one changes the status."""
    known = work.data.disputes.get(dispute.id)
    if known and known.as_of > dispute.as_of:
        return
    work.data.disputes[dispute.id] = dispute
    if not known or known.status != dispute.status:
        work.note("disputed", now, reference=dispute.id, note=f"Stripe has it as {dispute.status}.")
        facts = {"customer": work.data.plan.customer, "cycleId": dispute.cycle_id, "dispute": dispute.id}
        work.notify(DISPUTED, f"{dispute.id}.{dispute.status}", now, status=dispute.status, **facts)


def _drop_reminders(work: Subscription) -> None:
    work.outbox = [notice for notice in work.outbox if notice.type not in (REMINDER, PAST_DUE)]
