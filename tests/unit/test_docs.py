import re

import pytest

from api import scenarios
from onceward.domain.phases import SCENARIOS
from onceward.local.reference import settings_page
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "infra/README.md", *sorted(ROOT.glob("docs/*.md"))]


def sources(*folders):
    return "\n".join(path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py"))


def test_the_settings_page_is_current():
    assert (ROOT / "docs/settings.md").read_text().strip() == settings_page(), "See docs/contributing.md."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_the_runbook_has_a_section_for_each_reason():
    constant, call = r"(?:UNREACHABLE|MISMATCH|BLOCKED|_STRAY) =", r"Doubt\.\w+,|(?:stop|tell)\(\s*work,\s*now,|_ask\("
    calls = rf'(?:{constant}|{call}|hand_over\(\s*work,\s*now,\s*reason=)\s*"(\w+)"'
    documented = re.findall(r"### `(\w+)`", (ROOT / "docs/runbook.md").read_text())
    assert set(re.findall(calls, sources("onceward/domain", "onceward/ledger", "activities"))) == set(documented)


def test_the_guide_quotes_the_real_files():
    quoted = re.findall(r"```python\n(.*?)```", (ROOT / "docs/your-own-workflow.md").read_text(), re.DOTALL)
    code = sources("onceward/domain", "orchestrators", "activities")
    assert [snippet in code for snippet in quoted] == [True] * 3


def test_the_api_serves_every_scenario_that_has_roles():
    assert tuple(scenarios.SCENARIOS) == SCENARIOS
