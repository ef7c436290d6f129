"""Walk a study's queries and measure every effect. Nothing here draws a random number."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit_analysis.errors import EvalkitError
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.inference.ballot import Ballot, lay_out
from evalkit_analysis.inference.query import Rows, query_rows
from evalkit_analysis.inference.rings import Floats
from evalkit_analysis.inference.summary import Summary
from evalkit_analysis.inference.tables import TABLE_OF, no_effect
from evalkit_analysis.inference.verdicts import method_pairs
from evalkit_analysis.progress import Progress, silent
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.tally import tallies

MOST_CANDIDATES = 5000


@dataclass(frozen=True)
class Measured:
    """A study's effects, before any test of a single query has run.

    Attributes
    ----------
    families
        For each hypothesis, its (query, rows) in the order of the table.
    summaries
        The effects across queries, by (hypothesis, method, baseline).
    pickers
        The methods that filled the pools.
    """

    families: dict[str, list[tuple[str, Rows]]]
    summaries: dict[tuple[str, str, str], Summary]
    pickers: Sequence[str]
    workers: int


def measure(
    evidence: Evidence, rankings: pd.DataFrame, settings: AnalysisSettings, *, progress: Progress = silent
) -> Measured:
    """Measure ``rankings`` against the votes. Pools with no study count as filled by all the methods."""
    methods = sorted(rankings["method"].unique())
    pairs = method_pairs(methods, settings.baseline)
    pickers = evidence.study.pool_from if evidence.study else () if evidence.pools is None else methods
    candidates = evidence.study.candidates if evidence.study else {}
    families: dict[str, list[tuple[str, Rows]]] = {hypothesis: [] for hypothesis in TABLE_OF}
    summaries: dict[tuple[str, str, str], Summary] = {}
    workers: dict[str, int] = {}
    images: dict[str, int] = {}
    for query, ballot, scores in each_query(evidence, rankings, methods, progress):
        worker_codes, image_codes = _codes(ballot.workers, workers), _codes(ballot.items, images)
        for rows in query_rows(ballot, scores, pairs, pickers, settings, candidates=candidates.get(query)):
            families[rows.hypothesis].append((query, rows))
            key, null = (rows.hypothesis, rows.method, rows.baseline), no_effect(rows.hypothesis)
            summaries.setdefault(key, Summary(null, (2 * null - 1, 1))).add(rows, worker_codes, image_codes)
    return Measured(families, summaries, pickers, len(workers))


def each_query(
    evidence: Evidence, rankings: pd.DataFrame, methods: Sequence[str], progress: Progress
) -> Iterator[tuple[str, Ballot, dict[str, Floats]]]:
    """Yield each query that has votes or a pool, with each method's scores for its candidates."""
    voted = tallies(evidence.votes)
    pools: dict[str, dict[str, bool]] = defaultdict(dict)
    if evidence.pools is not None:
        for query, item, retrieved in evidence.pools[["query", "item", "retrieved"]].to_numpy():
            pools[query][item] = bool(retrieved)
    queries = sorted({*voted, *pools})
    listed = rankings.groupby(["query", "method"], observed=True).indices
    item, known = pd.factorize(rankings["item"])
    score = rankings["score"].to_numpy(np.float64)
    names = pd.Index(known.to_numpy(object), dtype=object)
    for done, query in enumerate(queries, 1):
        if query in voted and len(voted[query].items) > MOST_CANDIDATES:
            raise EvalkitError(
                f"The query {query!r} has {len(voted[query].items):,} voted items, and rankings can be "
                f"tested on at most {MOST_CANDIDATES:,}. Split it into queries, or give no rankings."
            )
        ballot = lay_out(voted.get(query), pools[query])
        wanted = names.get_indexer(pd.Index(ballot.items, dtype=object))
        scores = {}
        for method in methods:
            rows = listed.get((query, method), [])
            by_item = np.full(len(names) + 1, np.nan)  # the last place answers for items that no method lists
            np.fmax.at(by_item, item[rows], score[rows])
            scores[method] = by_item[wanted]
        yield query, ballot, scores
        progress("Measuring agreement", done, len(queries))


def _codes(names: NDArray[np.object_], known: dict[str, int]) -> NDArray[np.intp]:
    return np.array([known.setdefault(name, len(known)) for name in names], np.intp)
