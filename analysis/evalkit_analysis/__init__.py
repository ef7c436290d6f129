"""Tests, rankings from votes, NDCG, figures and the report. Tables go in; no Flask, no SQL."""
