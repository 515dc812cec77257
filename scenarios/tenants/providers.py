"""ARM, as an attempt's template needs it. Its SDK is loaded when it is first needed."""

import json
from typing import TYPE_CHECKING

from onceward.lowlevel import services
from scenarios.tenants.attempt import TenantData

if TYPE_CHECKING:
    from scenarios.tenants.provisioning import Provisioning

_by_template: dict[str, "Provisioning"] = {}


async def provisioning(data: TenantData) -> "Provisioning":
    from scenarios.shared.arm import arm
    from scenarios.tenants.provisioning import Provisioning

    address = data.attempt.site.template
    if (content := address.rpartition("/")[2]) not in _by_template:
        _by_template[content] = Provisioning(arm(), json.loads(await services().documents.get(address)))
    return _by_template[content]
