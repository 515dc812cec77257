"""All else that is a scenario's: rules, settings, providers, routes, and under `local` what is never deployed."""
