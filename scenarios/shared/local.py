"""What the twins of Azure Resource Manager share."""

from aiohttp import web

from onceward.kit import TIMEOUT, Kit

SUBSCRIPTION = "00000000-0000-0000-0000-00000000a2e5"


def group_id(name: str) -> str:
    return f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{name}"


def error(status: int, code: str, message: str = "") -> web.Response:
    return web.json_response(
        {"error": {"code": code, "message": message or f"The sandbox says {code}."}}, status=status
    )


KIT = Kit(
    settings=lambda url: {"ONCEWARD_ARM_URL": f"{url}/arm"},
    drill_settings=lambda _: {"ONCEWARD_ARM_TIMEOUT": str(TIMEOUT), "ONCEWARD_ARM_SETTLE": "2"},
)
