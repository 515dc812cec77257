from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from scenarios.subscriptions.schedule import Schedule
from scenarios.subscriptions.subscription import Plan

SCHEDULES = st.builds(
    Schedule, st.dates(date(1990, 1, 1), date(2040, 1, 1)), st.sampled_from(["day", "week", "month", "P3M", "year"])
)
MOMENTS = st.datetimes(datetime(2020, 1, 1), datetime(2035, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


def test_cycles_count_from_the_anchor():
    schedule = Schedule(date(2027, 1, 31), "month")
    assert [str(schedule.due(n).date()) for n in (1, 2, 13)] == ["2027-02-28", "2027-03-31", "2028-02-29"]


@given(SCHEDULES, MOMENTS)
def test_the_first_cycle_is_the_earliest_that_is_not_before_today(schedule, now):
    first = schedule.first(now)
    assert schedule.due(first).date() >= now.date()
    assert first == 0 or schedule.due(first - 1).date() < now.date()


@given(SCHEDULES, MOMENTS, st.integers(0, 2000))
def test_however_late_a_cycle_closes_at_most_one_more_is_due(schedule, start, days_open):
    number = schedule.first(start)
    now = schedule.due(number) + timedelta(days=days_open)
    following = schedule.after(number, now)
    assert following > number
    assert schedule.due(following + 1) > now


def plan(amount, currency):
    return Plan(
        customer="cus_a", payment_method="pm_a", amount=amount, currency=currency, interval="day", anchor="2027-01-01"
    )


@pytest.mark.parametrize(("amount", "currency", "units"), [("5", "isk", 500), ("5.12", "KWD", 5120), ("5", "MGA", 5)])
def test_stripes_exceptions_to_iso_4217(amount, currency, units):
    assert plan(amount, currency).minor_units == units


@pytest.mark.parametrize(("amount", "currency"), [("5.5", "UGX"), ("5.124", "KWD"), ("5.50", "MGA"), ("0", "EUR")])
def test_an_amount_that_stripe_cannot_charge_exactly_is_refused(amount, currency):
    with pytest.raises(ValidationError):
        plan(amount, currency)


@given(
    st.sampled_from(["America/Havana", "America/Los_Angeles", "Australia/Lord_Howe", "Pacific/Kiritimati"]),
    st.sampled_from(["day", "month", "PT1H"]),
    MOMENTS,
)
def test_in_any_zone_each_moment_is_in_exactly_one_period(zone, interval, now):
    schedule = Schedule(date(2019, 3, 10), interval, ZoneInfo(zone))
    number = schedule.current(now)
    assert schedule.due(number - 1) < schedule.due(number) <= now < schedule.due(number + 1)
    assert interval == "PT1H" or schedule.due(number).astimezone(schedule.zone).hour in (0, 1)
