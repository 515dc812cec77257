import re
import subprocess
import sys
from importlib import import_module

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "infra/README.md", *sorted(ROOT.glob("docs/*.md"))]


def sources(*folders):
    return "\n".join(path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py"))


def test_the_settings_page_is_current():
    page = subprocess.check_output([sys.executable, "-m", "onceward.local.reference"], cwd=ROOT, text=True)
    assert (ROOT / "docs/settings.md").read_text() == page, "See docs/contributing.md."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_the_runbook_has_a_section_for_each_reason():
    constant, call = (
        r"(?:UNREACHABLE|MISMATCH|BLOCKED|_STRAY|CHANGED|PARTLY_DONE|NOT_OFFSET) =",
        r"Doubt\.\w+,|(?:stop|tell)\(\s*work,\s*now,|_ask\(",
    )
    calls = rf'(?:{constant}|{call}|reason(?:: str )?= ?)\s*"(\w+)"'
    documented = re.findall(r"### `(\w+)`", (ROOT / "docs/runbook.md").read_text())
    assert set(
        re.findall(calls, sources("onceward/domain", "onceward/ledger", "onceward/runtime", "activities", "scenarios"))
    ) == set(documented)


@pytest.mark.parametrize("page", ["README.md", "docs/your-own-workflow.md", "docs/testing.md"])
def test_the_example_is_quoted_as_it_is(page):
    quoted = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert quoted
    assert not [snippet for snippet in quoted if snippet not in sources("examples")]


@pytest.mark.parametrize(
    "module", ["onceward", "onceward.lowlevel", "onceward.http", "onceward.api", "onceward.kit", "onceward.testing"]
)
def test_the_reference_has_every_public_name(module):
    page = (ROOT / "docs/reference.md").read_text()
    assert not [name for name in import_module(module).__all__ if not re.search(rf"`(onceward\.)?{name}\b", page)]
