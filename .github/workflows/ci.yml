name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      FUNCTIONS_CORE_TOOLS_TELEMETRY_OPTOUT: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - uses: mamba-org/setup-micromamba@v2
      - name: Install Core Tools, so that the end-to-end tests and the drill also run under it
        run: npm install --global azure-functions-core-tools@4
      - run: bash .ci/run
