"""The papers' analysis, of votes on the items of each query's pool: rings, ground truth and NDCG."""
