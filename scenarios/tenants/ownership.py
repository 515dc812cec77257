"""What an attempt provably owns, and the order in which it may be deleted."""

from datetime import timedelta

from onceward.lowlevel import Watermark, Work
from scenarios.tenants.attempt import GROUP, NAME, Inventory, Present, TenantData

CLOCK_SKEW = timedelta(minutes=1)


def made(work: Work[TenantData], name: str) -> bool:
    """The journal's proof: the name was free just before, and this attempt's request took it."""
    return work.has(name, Watermark.SENT)


def doubts(work: Work[TenantData], inventory: Inventory) -> list[str]:
    """Why the attempt can't be shown to own its environment alone. A tag is not enough: ARM adopts what it finds."""
    attempt = work.data.attempt
    started = {created.id.lower(): created.started_at for created in attempt.created}
    found = [
        f"{present.id} no longer carries this attempt's mark."
        for present, name in ((inventory.record, NAME), (inventory.group, GROUP))
        if present and made(work, name) and present.owner != attempt.owner and present.id.lower() not in attempt.deleted
    ]
    for resource in inventory.resources if made(work, GROUP) else []:
        if (resource.managed_by or "").lower() in started:
            continue  # such as a private endpoint's network interface
        began = started.get(resource.id.lower())
        if began is None or resource.owner != attempt.owner:
            found.append(f"{resource.id} is in the group, and this attempt did not make it.")
        elif resource.created_at and resource.created_at < began - CLOCK_SKEW:
            found.append(f"{resource.id} existed before the deployment reached it.")
    return found


def stray_claim(data: TenantData, inventory: Inventory) -> Present | None:
    """The record, if a claim that came late made it and nobody has put it to use since."""
    record = inventory.record
    return record if record and record.owner in data.stray_claims and not record.points_somewhere else None


def missing(inventory: Inventory) -> list[str]:
    parts = {"The DNS record": inventory.record, "The resource group": inventory.group}
    return [f"{name} is gone." for name, present in parts.items() if present is None]


def next_to_delete(work: Work[TenantData], inventory: Inventory) -> Present | None:
    """The record, the resources from last made to first, then the group. Child resources go with their parents."""
    attempt = work.data.attempt
    released = work.data.record_id.lower() in attempt.deleted  # whoever has the name now is someone else
    candidates = [inventory.record] if made(work, NAME) and not released else []
    if made(work, GROUP):
        listed = {resource.id.lower(): resource for resource in inventory.resources}
        # ARM's lists lag, so one may still show what has been confirmed gone.
        remaining = [created.id.lower() for created in attempt.created if created.id.lower() not in attempt.deleted]
        candidates += [*map(listed.get, reversed(remaining)), inventory.group]
    return next(filter(None, candidates), None)
