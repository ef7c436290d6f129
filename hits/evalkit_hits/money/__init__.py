"""Launching, steering and paying for batches, with every call that spends written in the ledger first."""
