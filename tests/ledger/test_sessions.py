from datetime import timedelta

from onceward.ledger import keys, sessions
from onceward.ledger.records import utcnow
from tests.support import caller

ZOE = caller("Zoë", "orders.approve")


async def test_a_session_lasts_until_it_is_ended_or_expires(ledger):
    hour = timedelta(hours=1)
    expired, live = [await sessions.begin(ledger, ZOE, utcnow() + life) for life in (-hour, hour)]
    prolonged = f"{keys.stamp(utcnow() + 2 * hour)}-{live.partition('-')[2]}"
    assert [await sessions.find(ledger, each) for each in (live, expired, prolonged, "", "a/b")] == [ZOE, *[None] * 4]
    (stored,) = await ledger.table.keys("sessions", "", keys.END)
    assert live.partition("-")[2] not in stored
    for _ in range(2):
        await sessions.end(ledger, live)
    assert await sessions.find(ledger, live) is None
