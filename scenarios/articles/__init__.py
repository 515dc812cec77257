"""Keeping a search index at each article's latest revision, and never moving it backwards."""
