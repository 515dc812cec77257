"""An incident agent that runs exactly what was approved."""
