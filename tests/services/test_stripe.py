"""One contract for the Stripe adapter, against the sandbox and against localstripe."""

import httpx
import pytest

from onceward.domain.effects import Absent, Refused, Sent
from onceward.local.processes import free_port
from scenarios.subscriptions.local.stripe import API_KEY
from scenarios.subscriptions.settings import StripeSettings
from scenarios.subscriptions.stripe import Stripe
from scenarios.subscriptions.subscription import Intent, Payment
from tests.services.tools import pip, serving
from tests.support import unique

# Its own command binds every interface and writes to a fixed file, and its confirm doesn't know `off_session`.
LOCALSTRIPE = """
import sys, aiohttp.web
from localstripe import resources
resources.Store.dump_to_disk = lambda self: None
confirm = resources.PaymentIntent._api_confirm
resources.extra_apis[:] = [
    (verb, path, (lambda id, off_session: confirm(id)) if call == confirm else call)
    for verb, path, call in resources.extra_apis
]
from localstripe import server
aiohttp.web.run_app(server.app, host="127.0.0.1", port=int(sys.argv[1]))
"""


@pytest.fixture(scope="module", params=["sandbox", "localstripe"])
def server(request, tmp_path_factory):
    """Its URL, a customer, and payment methods that pay and that decline."""
    if request.param == "sandbox":
        yield (
            f"{request.getfixturevalue('running').sandbox.url}/stripe",
            "cus_1",
            "pm_card_visa",
            "pm_card_chargeDeclined",
        )
        return
    port = free_port()
    url, command = (
        f"http://127.0.0.1:{port}",
        [pip("localstripe", "localstripe==1.15.10") / "python", "-c", LOCALSTRIPE, port],
    )
    with (
        serving("localstripe", command, tmp_path_factory.mktemp("localstripe"), url),
        httpx.Client(base_url=f"{url}/v1/", headers={"Authorization": f"Bearer {API_KEY}"}, trust_env=False) as api,
    ):
        customer, methods = api.post("customers").json()["id"], []
        for number in ("4242424242424242", "4000000000000341"):
            card = {
                "type": "card",
                "card[number]": number,
                "card[exp_month]": 1,
                "card[exp_year]": 2040,
                "card[cvc]": "123",
            }
            methods.append(api.post("payment_methods", data=card).json()["id"])
            api.post(f"payment_methods/{methods[-1]}/attach", data={"customer": customer}).raise_for_status()
        yield url, customer, *methods


@pytest.fixture
async def stripe(server, http):
    return Stripe(StripeSettings(url=server[0], api_key=API_KEY, webhook_secret="unused"), http)


async def prepared(stripe, customer, method):
    request = {
        "amount": 1999,
        "currency": "eur",
        "customer": customer,
        "payment_method": method,
        "metadata": {"a": "b"},
    }
    answer = await stripe.prepare.send(unique(), request)
    return answer.receipt if isinstance(answer, Sent) else answer


async def outcome(call, intent):
    return Intent.model_validate((await call.send(unique(), intent)).receipt)


async def test_an_intent_charges_once_even_under_a_forgotten_key(stripe, server):
    intent = await prepared(stripe, server[1], server[2])
    assert await stripe.charge.look_up("", intent) == Absent()
    paid = await outcome(stripe.charge, intent)
    assert (paid.state, paid.received, paid.currency, paid.charge[:3]) == (Payment.PAID, 1999, "EUR", "ch_")
    assert await outcome(stripe.charge, intent) == await outcome(stripe.void, intent) == paid
    assert await stripe.charge.look_up("", intent) == Sent(paid.as_json())


async def test_a_decline_stays_open_until_it_is_cancelled(stripe, server):
    intent = await prepared(stripe, server[1], server[3])
    declined = await outcome(stripe.charge, intent)
    assert (declined.state, declined.closed, declined.cause) == (Payment.DECLINED, False, "card_declined")
    assert (await outcome(stripe.void, intent)).closed


async def test_a_cancelled_intent_cannot_be_charged(stripe, server):
    intent = await prepared(stripe, server[1], server[2])
    for call in (stripe.void, stripe.void, stripe.charge):
        found = await outcome(call, intent)
        assert (found.state, found.closed) == (Payment.NOT_CHARGED, True)


async def test_an_unknown_customer_is_a_refusal(stripe, server):
    assert isinstance(await prepared(stripe, "cus_missing", server[2]), Refused)
