"""Runs the README's walk-through as it is written. test_launcher.py runs its demo."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from onceward.local.processes import Service
from onceward.local.stack import addresses
from onceward.local.waiting import until
from tests.support import ROOT, copied_app

pytestmark = pytest.mark.skipif(not (shutil.which("bash") and shutil.which("curl")), reason="needs bash and curl")


def test_the_readmes_commands_work(host, tmp_path):
    _, stack_block, host_block, calls = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    app = copied_app(tmp_path)
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": "", "NO_PROXY": "*"}

    def runnable(block):
        """This environment stands in for `.venv`, and the stack may have had to take another port."""
        port = addresses(app / ".onceward").get("host", 7071)
        block = block.replace("python3 run.py", "python -m onceward").replace("source .venv/bin/activate\n", "")
        return block.replace("7071", str(port)).replace("func start", f"func start --port {port}")

    def background(name, block):
        return Service(name, ["bash", "-c", f"exec {runnable(block)}"], tmp_path / f"{name}.log", env, app)

    services = [background("up", stack_block if host == "func" else stack_block.replace("none", "embedded"))]
    try:
        until(lambda: "Ready." in services[0].log.read_text(), "the stack")
        if host == "func":
            services.append(background("func", host_block))
            services[1].wait_for(runnable("http://127.0.0.1:7071/api/health"), "storage")
        done = subprocess.run(
            ["bash", "-euc", runnable(calls)], cwd=app, env=os.environ | env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "done: posted" in done.stdout
        assert '"outcome":"approved"' in done.stdout
    finally:
        for service in reversed(services):
            service.stop(by_signal=True)
