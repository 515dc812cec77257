from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from onceward.domain import pacing


def slots(arrivals, calendar=pacing.EMPTY, **limits):
    found = []
    for now in arrivals:
        calendar, slot = pacing.reserve(calendar, {"provider": "p", "per_day": 10**6} | limits, now)
        assert slot >= now
        found.append(slot)
    return found


@given(st.lists(st.sampled_from([0, 0, 0, 0.1, 1, 45]), min_size=70, max_size=200), st.integers(1, 60))
def test_no_minute_holds_more_calls_than_the_limit(gaps, limit):
    times = slots(accumulate(gaps, initial=10**6), per_minute=limit)
    assert all(later - earlier >= 60 - 1e-6 for earlier, later in zip(times, times[limit:], strict=False))


def test_calls_past_the_daily_limit_wait_for_the_next_day():
    times = slots([10**6] * 7, per_minute=60, per_day=3)
    assert [(time - 10**6) // pacing.DAY for time in times] == [0, 0, 0, 1, 1, 1, 2]


def test_a_pause_holds_for_every_caller():
    assert min(slots([10**6] * 3, pacing.pause(pacing.EMPTY, 10**6 + 30, 10**6), per_minute=60)) == 10**6 + 30


def test_no_pause_stops_every_caller_for_long():
    capped = pacing.pause(pacing.EMPTY, 2 * 10**9, 10**6)
    assert slots([10**6], capped, per_minute=60) == [10**6 + pacing.LONGEST_SHARED_PAUSE]
    stored_by_an_earlier_release = pacing.EMPTY | {"paused_until": 2 * 10**9, "next": 2 * 10**9}
    assert slots([10**6], stored_by_an_earlier_release, per_minute=60) == [10**6]
