"""Tenant onboarding: attempts, what each owns, and the rules of clean-up."""
