"""Subscription billing, where a timeout is not a decline."""
