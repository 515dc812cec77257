"""Supplier invoices: reading files, the rules, and the way from admission to a posted bill."""
