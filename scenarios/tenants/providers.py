"""ARM, as an attempt's template needs it. Its SDK is loaded when it is first needed."""

import json
from typing import TYPE_CHECKING

from onceward.lowlevel import per_worker, services
from scenarios.tenants.attempt import TenantData

if TYPE_CHECKING:
    from scenarios.tenants.provisioning import Provisioning


@per_worker
def _by_template() -> dict[str, "Provisioning"]:
    return {}


async def provisioning(data: TenantData) -> "Provisioning":
    from scenarios.shared.arm import arm
    from scenarios.tenants.provisioning import Provisioning

    address, known = data.attempt.site.template, _by_template()
    if (content := address.rpartition("/")[2]) not in known:
        known[content] = Provisioning(arm(), json.loads(await services().documents.get(address)))
    return known[content]
