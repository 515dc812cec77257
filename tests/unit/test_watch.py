from datetime import timedelta
from functools import partial

import pytest

from onceward.lowlevel import Interruption
from orchestrators.tenants import tenants
from scenarios.tenants import cleanup, onboarding
from scenarios.tenants.attempt import Site, Spec
from tests.support import T0, request

HOUR = timedelta(hours=1)


@pytest.mark.parametrize(
    ("hours", "clear", "phase", "state"),
    [
        (29, True, "watching", "running"),
        (30, True, "cleaned_up", "done"),
        (31, False, "watching", "running"),
        (32, False, "watching", "attention"),
    ],
)
def test_a_watch_ends_with_a_clear_look_after_its_period_or_goes_to_a_person(hours, clear, phase, state):
    site = Site(subscription="s", dns_zone="z", dns_zone_group="g", image="i", template="t")
    work = onboarding.admit(Spec(name="contoso", region="westeurope"), site, request())
    work.data.stray_claims = {"owner": T0}
    work.progress, work.phase = None, "watching"
    tenants.advance(work, T0)
    began = T0 + hours * HOUR
    cleanup.follow_watch(work, began + HOUR, looked_at=began, clear=clear, period=30 * HOUR, pause=HOUR)
    tenants.advance(work, began + HOUR)
    assert (work.phase, work.state) == (phase, state)


def test_a_cancel_whose_first_commit_loses_a_race_still_takes_effect():
    site = Site(subscription="s", dns_zone="z", dns_zone_group="g", image="i", template="t")
    cancel = partial(tenants.interrupt, interruption=Interruption(code="cancelled"))
    for _ in range(2):
        cancel(work := onboarding.admit(Spec(name="contoso", region="westeurope"), site, request()), T0)
        assert work.phase == "draining"
