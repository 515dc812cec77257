from hypothesis import given
from hypothesis import strategies as st

from onceward.domain import pacing
from onceward.domain.turns import Turns

NOW = 10**6
PACE = {"provider": "p", "per_minute": 65, "per_day": 1000}  # a call a second, after a burst of six


def wish(calls=3, **more):
    return {"step": "post", "pace": PACE, "calls": calls, "seats": 1, "gives_way": False} | more


def test_a_single_item_goes_ahead_of_any_queue():
    turns = Turns()
    queued = [turns.ask(wish(6, gives_way=True), NOW) for _ in range(50)]
    assert [ticket["at"] - NOW for ticket in queued[:4]] == [0, 6, 12, 18]
    assert turns.ask(wish(), NOW)["at"] == NOW + 3
    assert turns.ask(wish(6, gives_way=True), NOW + 6, queued[1])["at"] == NOW + 9


def test_work_that_can_share_calls_shares_a_turn_that_is_still_to_come():
    turns = Turns()
    tickets = [turns.ask(wish(seats=3), NOW) for _ in range(6)]
    assert [(each["at"] - NOW, each["paid"]) for each in tickets] == [(0, 3), (0, 3), (3, 3), (3, 0), (3, 0), (6, 3)]


def test_calls_beyond_those_that_were_booked_count_and_unused_ones_are_given_back():
    for made, wait in ((0, 0), (6, 1), (16, 11)):
        turns = Turns()
        turns.settle(PACE, turns.ask(wish(6), NOW), made, NOW)
        assert (turns.calendar["day_count"], turns.ask(wish(1), NOW)["at"]) == (made, NOW + wait)


def test_time_that_is_given_back_is_never_someone_else_s():
    turns = Turns()
    first, second = turns.ask(wish(6), NOW), turns.ask(wish(6), NOW)
    turns.settle(PACE, first, 0, NOW)
    assert turns.ask(wish(1), NOW)["at"] > second["at"]


def test_a_pause_reaches_a_call_that_already_has_its_time():
    turns = Turns()
    ticket = turns.ask(wish(9), NOW)
    assert turns.ask(wish(9), ticket["at"], ticket) == ticket
    turns.calendar = pacing.pause(turns.calendar, ticket["at"] + 45, NOW)
    assert turns.ask(wish(9), ticket["at"], ticket)["at"] >= ticket["at"] + 45
    assert turns.calendar["day_count"] == 9


def test_a_raised_daily_limit_frees_only_the_difference():
    turns, low, high = Turns(), wish(1, pace=PACE | {"per_day": 2}), wish(1, pace=PACE | {"per_day": 3})
    _, _, third, fourth = (turns.ask(low, NOW) for _ in range(4))
    assert third["at"] == NOW + pacing.DAY
    assert turns.ask(high, NOW + 300, third)["at"] < NOW + 310
    assert turns.ask(high, NOW + 300, fourth)["at"] == NOW + pacing.DAY


@given(st.lists(st.tuples(st.sampled_from([0, 0, 0.5, 7]), st.booleans()), min_size=70, max_size=150))
def test_queued_and_single_calls_together_stay_inside_the_limit(arrivals):
    turns, now, waiting, made = Turns(), NOW, [], []
    for pause, gives_way in arrivals:
        waiting.append((now := now + pause, wish(1, gives_way=gives_way), None))
    while waiting:
        now, wanted, held = waiting.pop(waiting.index(min(waiting, key=lambda each: each[0])))
        ticket = turns.ask(wanted, now, held)
        if ticket["is_booked"]:
            made.append(ticket["at"])
        else:
            waiting.append((ticket["at"], wanted, ticket))
    made.sort()
    assert all(later - earlier >= 60 - 1e-6 for earlier, later in zip(made, made[65:], strict=False))


def test_what_the_runs_of_0_2_0_booked_holds_nothing_up():
    turns = Turns(pacing.EMPTY | {"next": NOW + 4000, "day_start": NOW - 100, "day_count": 900})
    assert turns.ask(wish(), NOW)["at"] < NOW + 10
