"""Workflows, their steps, and the glue to Durable Functions."""
