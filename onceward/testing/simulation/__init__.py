"""Seeded schedules of several faults at once, over days of virtual time."""
