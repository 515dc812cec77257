"""The templates under the real Bicep CLI."""

import json
import re
import time
from functools import cache

import pytest

from onceward.local.reference import groups
from onceward.runtime.core_settings import CoreSettings, OidcSettings
from scenarios.tenants.arm_templates import TIME_LEFT, api_versions, compiled_template, expiring, group_template
from tests.services.tools import conda, run
from tests.support import ROOT

INFRA = ROOT / "infra"


def call(*words):
    return run("micromamba", "run", "-p", conda("bicep", "bicep=0.29.47", "dotnet=8"), "bicep", *words)


def bicep(*words):
    """Bicep exits 0 on a warning, even for a misspelt property, so anything that it prints is a failure."""
    done = call(*words)
    assert not done.stderr
    return done.stdout


@cache
def built(name):
    return json.loads(bicep("build", INFRA / name, "--stdout"))


@pytest.mark.parametrize("entry", ["app/main.bicep", "tenant/main.bicep"])
def test_it_builds_and_lints_without_a_warning_and_handles_no_secret(entry):
    assert not bicep("lint", INFRA / entry)
    assert not re.search(r"(?i)list(Keys|Secrets|AccountSas)|securestring|LoginPassword", json.dumps(built(entry)))


def test_a_misspelt_property_would_fail(tmp_path):
    wrong = tmp_path / "network.bicep"
    wrong.write_text((INFRA / "tenant/modules/network.bicep").read_text().replace("addressSpace", "adressSpace"))
    with pytest.raises(AssertionError, match="BCP0"):
        bicep("build", wrong, "--stdout")


def test_the_template_that_ships_is_not_stale():
    assert json.loads(compiled_template()) == built("tenant/environment.bicep"), "See infra/README.md to rebuild it."


def test_arms_own_template_engine_refuses_a_deployment_once_it_has_expired(tmp_path):
    """`bicep test` validates a template with ARM's library. It takes only Bicep, so ours is decompiled first."""
    (tmp_path / "bicepconfig.json").write_text('{"experimentalFeaturesEnabled": {"testFramework": true}}')
    (tmp_path / "main.bicep").write_text("test group 'group.bicep' = {}")

    def validate(seconds_left):
        template = expiring(group_template("rg-a", "westeurope", "a"), int(time.time()) + seconds_left)
        (tmp_path / "group.json").write_text(json.dumps(template))
        call("decompile", tmp_path / "group.json", "--force")
        return call("test", tmp_path / "main.bicep").stdout

    assert "group Passed" in validate(600)
    with pytest.raises(AssertionError, match=f"template parameter '{TIME_LEFT}' is not valid"):
        validate(-1)


def test_the_apps_settings_agree_with_the_settings_classes():
    known = {group.variable(name): field for group in groups() for name, field in group.model_fields.items()}
    template = built("app/main.bicep")
    parameters = template["parameters"]
    secrets = {name for name, field in known.items() if "SecretStr" in str(field.annotation)}
    given = set(re.findall(r"'(ONCEWARD_[A-Z_]+)'", json.dumps(template["resources"])))
    assert given <= known.keys() - secrets
    assert given >= {CoreSettings.variable("storage_account"), *map(OidcSettings.variable, OidcSettings.model_fields)}
    supplied = json.loads((INFRA / "app/main.parameters.json").read_text())["parameters"].keys()
    assert {name for name, definition in parameters.items() if "defaultValue" not in definition} <= supplied
    assert supplied <= parameters.keys()


def test_the_onboarding_role_covers_each_type_in_the_template():
    actions = re.findall(
        r"'(microsoft\.[\w./]+)/(?:\*|write)'", (INFRA / "app/modules/onboarding-access.bicep").read_text().lower()
    )
    assert not [kind for kind in api_versions(json.loads(compiled_template())) if not kind.startswith(tuple(actions))]
