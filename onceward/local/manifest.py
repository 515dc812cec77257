"""python -m onceward.local.manifest FILE, in an app's folder: writes the roles that its workflows have."""

import json
import sys
from importlib import import_module
from pathlib import Path

from onceward.mounting import mounted

import_module("function_app")
Path(sys.argv[1]).write_text(json.dumps([role for registry in mounted.values() for role in registry.roles]))
