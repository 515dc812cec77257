"""Any one scenario can be deleted."""

import json
import os
import shutil

import pytest

from tests.support import SCENARIOS, copied_app, onceward

MORE_ACTIVITIES = {"invoices": "batches", "tenants": "cleanup", "articles": "reindex"}


@pytest.mark.parametrize("gone", SCENARIOS)
def test_the_rest_work_without_it(gone, tmp_path):
    app = copied_app(tmp_path)
    shutil.rmtree(app / "scenarios" / gone)
    for name in (gone, MORE_ACTIVITIES.get(gone, gone)):
        for path in app.glob(f"*/{name}.py"):
            path.unlink()
    source = (app / "function_app.py").read_text()
    (app / "function_app.py").write_text(source.replace(f'    "orchestrators.{gone}",\n', ""))
    verdicts = json.loads(
        onceward("demo", "--json", "--host", "embedded", cwd=app, env=os.environ | {"PYTHONPATH": ""})
    )
    assert [verdict["name"] for verdict in verdicts if verdict["ok"]] == [name for name in SCENARIOS if name != gone]
