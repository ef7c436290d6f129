"""Pools and pairs, the store, the web pages and the recruiters."""
