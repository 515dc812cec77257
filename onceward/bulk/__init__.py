"""Many items in one request, whether to a provider or to the ledger."""
