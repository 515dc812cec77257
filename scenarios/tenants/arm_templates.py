"""The ARM templates that onboarding deploys."""

from importlib.resources import files

from onceward.lowlevel import Json

DEPLOYMENTS = "microsoft.resources/deployments"
GROUPS = "Microsoft.Resources/resourceGroups"
TIME_LEFT = "oncewardSecondsLeft"


def compiled_template() -> bytes:
    """infra/tenant/environment.bicep, as `bicep build` writes it."""
    return files("scenarios.tenants").joinpath("tenant_template.json").read_bytes()


def api_versions(template: Json) -> dict[str, str]:
    versions = {}
    for resource in template["resources"]:
        versions[resource["type"].lower()] = resource["apiVersion"]
        if resource["type"].lower() == DEPLOYMENTS:
            versions |= api_versions(resource["properties"]["template"])
    return versions


def group_template(name: str, location: str, owner: str) -> Json:
    group = {"type": GROUPS, "apiVersion": "2022-09-01", "name": name, "location": location, "tags": {"owner": owner}}
    return {
        "$schema": "https://schema.management.azure.com/schemas/2018-05-01/subscriptionDeploymentTemplate.json#",
        "contentVersion": "1.0.0.0",
        "resources": [group],
    }


def expiring(template: Json, not_after: int) -> Json:
    """ARM works out and checks a parameter's default when a deployment arrives, so it refuses a late one."""
    time_left = {"type": "int", "minValue": 0, "defaultValue": f"[sub({not_after}, dateTimeToEpoch(utcNow('u')))]"}
    return template | {"parameters": template.get("parameters", {}) | {TIME_LEFT: time_left}}
