"""The model adapter against llama.cpp with a very small model. This tests the protocol, not judgement."""

import os
from contextlib import aclosing

import pytest

from onceward.local.processes import free_port
from scenarios.incidents.model import Planner
from scenarios.incidents.policy import Suggestion
from scenarios.incidents.settings import IncidentSettings
from tests.services.tools import conda, installed, pip, run, serving
from tests.support import ROOT

CONVERTER = ROOT.parent / "shared/services/smollm_to_gguf.py"
DOWNLOAD = """
import sys, huggingface_hub
huggingface_hub.snapshot_download(
    "HuggingFaceTB/SmolLM2-135M-Instruct", local_dir=sys.argv[1], allow_patterns=["*.json", "model.safetensors"]
)
"""
ASKED = [{"role": "user", "content": "The app shop is down. Propose a remediation, with a rationale of five words."}]

pytestmark = pytest.mark.skipif(not CONVERTER.exists(), reason="the GGUF converter is not in ../shared/services")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    def convert(folder):
        python = pip("gguf", "gguf", "huggingface_hub") / "python"
        # A mirror may ask for a timeout of decades, which the client's selector can't take.
        run(python, "-c", DOWNLOAD, folder, env=os.environ | {"HF_HUB_ETAG_TIMEOUT": "600"})
        run(python, CONVERTER, folder, folder / "model.gguf")

    model, port = installed("smollm", convert) / "model.gguf", free_port()
    command = [
        conda("llama", "llama.cpp=9222=cpu*") / "bin/llama-server",
        "-m",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        port,
    ]
    command += ["--offline", "--no-webui", "--temp", "0", "--repeat-penalty", "1.3", "-c", "2048"]
    with serving("llama", command, tmp_path_factory.mktemp("llama"), f"http://127.0.0.1:{port}/health", "ok"):
        yield f"http://127.0.0.1:{port}/v1"


async def suggest(url, max_tokens):
    async with aclosing(
        Planner(IncidentSettings(policy={}, model_url=url, model="small", model_key="unused"), None)
    ) as planner:
        return await planner.suggest(ASKED, max_tokens)


async def test_the_answer_is_held_to_the_schema(server):
    assert isinstance(await suggest(server, 600), Suggestion)


async def test_a_truncated_answer_is_not_used(server):
    assert await suggest(server, 5) == "The answer was cut off."
