"""ARM, as an attempt's template needs it. Its SDK is loaded when it is first needed."""

import json

from onceward.lowlevel import per_worker, services
from scenarios.tenants.attempt import TenantData
lazy from scenarios.shared.arm import arm
lazy from scenarios.tenants.provisioning import Provisioning


@per_worker
def _by_template() -> dict[str, Provisioning]:
    return {}


async def provisioning(data: TenantData) -> Provisioning:
    address, known = data.attempt.site.template, _by_template()
    if (content := address.rpartition("/")[2]) not in known:
        known[content] = Provisioning(arm(), json.loads(await services().documents.get(address)))
    return known[content]
