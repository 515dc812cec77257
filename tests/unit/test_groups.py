import asyncio
from datetime import timedelta

import pytest

from onceward import NotTaken, Refused
from onceward.ledger.context import ask
from onceward.lowlevel import Groups, together


class Provider:
    def __init__(self):
        self.calls = []

    async def double(self, items):
        self.calls.append(items)
        if 13 in items:
            raise Refused("Unlucky.")
        return [2 * item for item in items]


async def test_groups_keep_to_their_size_and_weight():
    provider = Provider()
    groups = Groups(provider.double, 3, weight=lambda item: item, heaviest=10)
    assert await asyncio.gather(*map(groups, [1, 1, 1, 1, 9, 2, 99])) == [2, 2, 2, 2, 18, 4, 198]
    assert provider.calls == [[1, 1, 1], [1, 9], [2], [99]]


async def test_a_refusal_of_the_whole_comes_down_to_its_one_item():
    provider = Provider()
    answers = await asyncio.gather(*map(Groups(provider.double, 50), range(32)), return_exceptions=True)
    assert answers == [Refused("Unlucky.") if item == 13 else 2 * item for item in range(32)]
    assert len(provider.calls) == 11


async def test_a_reply_with_too_few_answers_settles_nothing():
    async def forgetful(items):
        return items[1:]

    answers = await asyncio.gather(*map(Groups(forgetful, 5), range(3)), return_exceptions=True)
    assert [type(answer) for answer in answers] == [ValueError] * 3


async def test_nothing_leaves_for_an_item_whose_time_has_run_out():
    provider, room = Provider(), asyncio.Event()
    groups = Groups(provider.double, 5, room.wait)
    late, other = asyncio.create_task(groups(1)), asyncio.create_task(groups(2))
    await asyncio.sleep(0)
    late.cancel()
    with pytest.raises(NotTaken):
        await other
    room.set()
    assert (await groups(3), provider.calls) == (6, [[3]])


async def test_a_party_waits_for_its_members_but_not_for_one_that_is_stuck():
    provider, freed = Provider(), asyncio.Event()
    groups = Groups(provider.double, 50, patience=timedelta(seconds=0.2))

    async def member(number):
        for _ in range(number):
            await asyncio.sleep(0)
        await groups(await groups(number))
        freed.set()

    async def stuck():
        await freed.wait()
        await groups(100)

    await together([*map(member, (1, 2, 5)), stuck()])
    assert list(map(sorted, provider.calls)) == [[1, 2, 5], [2, 4, 10], [100]]


async def test_an_item_that_is_short_of_time_goes_alone():
    provider = Provider()
    groups = Groups(provider.double, 5, patience=timedelta(seconds=4))
    leases = {1: 30, 2: 5, 3: 30}
    await asyncio.gather(*(ask(groups(item), "work", timedelta(seconds=left)) for item, left in leases.items()))
    assert sorted(provider.calls) == [[1, 3], [2]]
