"""How well a metric predicts people's choices: the 2AFC score of Zhang et al. (2018)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evalkit_analysis.base.arrays import Floats
from evalkit_analysis.base.categories import as_text, id_codes, name_codes
from evalkit_analysis.base.tables import by_criterion, of_criterion
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.groups import Groups
from evalkit_analysis.statistics.clusters import sampled_factors
from evalkit_analysis.statistics.proportions import proportions
from evalkit_analysis.tally import left_shares

FEATURES = "features (cosine)"
"""The name under which a features file is scored."""
_COLUMNS = ["method", "triplets", "repeated", "votes", "score", "low", "high", "human_ceiling", "oracle"]


def forced_choice(evidence: Evidence) -> pd.DataFrame:
    """Score each ranking, and the features, on the queries that it covers: best first, by criterion.

    A triplet is a query with two items. A metric earns the share of that triplet's votes that went to its
    own choice, or half if it has none, and every triplet counts alike. With a share p for one item, a
    person drawn from the voters earns p² + (1 − p)², which is ``human_ceiling``, and no metric more than
    max(p, 1 − p), which is ``oracle``. ``repeated`` counts the triplets with more than one vote.
    """
    tables = {}
    for criterion in evidence.criteria or [""]:
        rows = [
            {"method": method, **_score(votes, choice, evidence.groups)}
            for method, votes, choice in _choices(evidence, of_criterion(evidence.votes, criterion))
            if len(votes)
        ]
        tables[criterion] = pd.DataFrame(rows, columns=_COLUMNS).sort_values(
            "score", ascending=False, ignore_index=True
        )
    return by_criterion(tables)


def _choices(evidence: Evidence, votes: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, Floats]]:
    """Yield each metric with the votes that it covers, and 1, 0 or 0.5 as it would choose the left item."""
    if evidence.study or (evidence.rankings is None and evidence.features is None):
        return
    votes = as_text(votes)
    if evidence.rankings is not None:
        for method, ranking in evidence.rankings.groupby("method"):
            covered = votes[votes["query"].isin(ranking["query"].unique())]
            if not ranking["item"].isin(covered["left"].unique()).any():
                continue  # the ranking is one of the sides, and no judge of them
            scores = ranking.groupby(["query", "item"])["score"].max()
            left, right = (
                scores.reindex(pd.MultiIndex.from_frame(covered[["query", side]])).fillna(-np.inf).to_numpy()
                for side in ("left", "right")
            )
            yield str(method), covered, _choice(left, right)
    if evidence.features is not None:
        yield FEATURES, *_by_cosine(votes, evidence.features, evidence.queries)


def _by_cosine(
    votes: pd.DataFrame, features: pd.DataFrame, queries: pd.DataFrame | None
) -> tuple[pd.DataFrame, Floats]:
    targets = votes["query"]
    if queries is not None:
        targets = targets.map(queries.set_index("query")["target"]).fillna(targets)
    rows = np.array(
        [features.index.get_indexer(pd.Index(ids)) for ids in (targets, votes["left"], votes["right"])]
    )
    known = (rows >= 0).all(axis=0)
    target, sides = rows[0, known], rows[1:, known]
    vectors = features.to_numpy(np.float64)
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    cosines = np.zeros(sides.shape)
    for asked in pd.Series(target).groupby(target).indices.values():
        items, place = np.unique(sides[:, asked], return_inverse=True)
        cosines[:, asked] = (vectors[items] @ vectors[target[asked[0]]])[place]
    return votes.iloc[np.flatnonzero(known)], _choice(*cosines)


def _choice(left: Floats, right: Floats) -> Floats:
    return np.where(left == right, 0.5, left > right)


def _score(votes: pd.DataFrame, choice: Floats, groups: Groups) -> dict[str, float]:
    (left, right), items = name_codes([votes["left"], votes["right"]])
    query, voted = pd.factorize(votes["query"])[0], left_shares(votes)
    pair = pd.factorize(np.minimum(left, right) * len(items) + np.maximum(left, right))[0]
    triplet = pd.factorize(query * len(votes) + pair)[0]
    count = np.bincount(triplet)
    share = np.bincount(triplet, np.where(left < right, voted, 1 - voted)) / count
    agrees = choice * voted + (1 - choice) * (1 - voted)
    sample = query if query.any() else triplet  # with one query, its pairs are the sample
    factors = sampled_factors(
        query=sample,
        group=groups.codes(votes["query"]),
        worker=id_codes(votes, "worker"),
        image=np.array([left, right]),
    )
    _, found = proportions(np.zeros(len(votes), np.intp), agrees, factors, size=1, weight=1 / count[triplet])
    return {
        "triplets": len(count),
        "repeated": int((count > 1).sum()),
        "votes": len(votes),
        "score": found.share[0],
        "low": found.low[0],
        "high": found.high[0],
        "human_ceiling": np.mean(share**2 + (1 - share) ** 2),
        "oracle": np.mean(np.maximum(share, 1 - share)),
    }
