"""Each scenario's process, with its branches. An orchestrator sees only ids and codes, and does no I/O."""
