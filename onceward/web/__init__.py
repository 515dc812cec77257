"""The HTTP interface that every workflow shares: the gate, starters, decisions, lists and the console."""
