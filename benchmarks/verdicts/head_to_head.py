"""Compare studies: the product's dealing, automatic outcomes and preference test."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from benchmarks.verdicts.worlds import METHODS, World
from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.head_to_head.contests import contests_of
from evalkit_analysis.head_to_head.preference import preference_test
from evalkit_analysis.simulated_crowd import draw_workers
from evalkit_analysis.statistics.verdicts import COMPARED
from evalkit_hits.design import Design, Query
from evalkit_hits.ranked import RankedQuery
from evalkit_hits.settings import Procedure
from evalkit_hits.tasks.compare import Compare
from tests.support.head_to_head import dealt_votes

PROCEDURE = Procedure(task="compare", pairs=Compare.default_pairs)
VOTES_A_QUERY = 3.75  # as in a default study: 1,500 votes over 400 targets


def verdict(queries: Sequence[Query], hits: int, vote: Callable[[pd.DataFrame], np.ndarray], rng) -> str:
    """Run a study of so many HITs, each with a worker of its own, and return its verdict on `new`.

    ``vote`` is given the table of what was shown, and returns the winners.
    """
    procedure = PROCEDURE.model_copy(update={"seed": int(rng.integers(2**31))})
    task = Compare(Design(procedure=procedure, queries=tuple(queries), methods=METHODS))
    votes = dealt_votes(task, hits, rng)
    votes.loc[~votes["automatic"], "winner"] = vote(votes[~votes["automatic"]])
    evidence = Evidence(votes, study=StudyFacts("", "compare", planned_hits=hits), compares="methods")
    return preference_test(contests_of(evidence), [METHODS[::-1]], evidence.relative_size)["verdict"][0]


def listed(world: World) -> list[Query]:
    """Draw each query's lists, once for all the studies that use it."""
    return [Compare.draw_query(ranked, PROCEDURE) for ranked in world.queries]


def finds_winner(world: World, bank: Sequence[Query], hits: int, rng: np.random.Generator) -> bool:
    """Draw a study's queries from the bank, and tell whether it names the better method."""
    chosen = rng.choice(len(bank), round(hits * PROCEDURE.pairs / VOTES_A_QUERY), replace=False)
    crowd = draw_workers(hits, rng)

    def vote(shown):
        return world.vote(crowd, *_numbers(shown, "worker", "left_item", "right_item"), rng)

    return verdict([bank[at] for at in chosen], hits, vote, rng) == COMPARED[0]


def cries_wolf(rng: np.random.Generator, *, images: int = 0, alike: float = 0, tastes: float = 0) -> bool:
    """Run a study of 1,000 votes on two equally good methods, and tell whether it names a winner.

    Parameters
    ----------
    images
        The size of a collection that all queries share; 0 for none. Half of an image's appeal, and half of a
        method's error about it, are then the same in every query.
    alike
        The correlation of the methods' errors, which makes results identical.
    tastes
        The standard deviation, in log-odds, of workers' liking for one method. Their skill varies more too.
    """
    queries, hits, size = 100, 20, images or 60

    def draw(*shape):
        own = rng.normal(size=(*shape, queries, size))
        return (own + rng.normal(size=(*shape, 1, size))) * 0.5**0.5 if images else own

    truth = 1.5 * draw()
    scores = truth + 1.25 * (alike**0.5 * draw() + (1 - alike) ** 0.5 * draw(2))
    ids = np.arange(size) + np.arange(queries)[:, None] * (0 if images else size)
    ranked = (
        RankedQuery(str(query), "", "", ids[query], dict(zip(METHODS, scores[:, query], strict=True)))
        for query in range(queries)
    )
    crowd, liking = draw_workers(hits, rng, unevenness=0.5 + tastes), rng.normal(0, tastes, hits)

    def vote(shown):
        query, worker, left, right = _numbers(shown, "query", "worker", "left_item", "right_item")
        lead = truth[query, left % size] - truth[query, right % size]
        lead += np.where(shown["left"] == METHODS[0], 1, -1) * liking[worker]
        return np.where(crowd.choose_left(worker, lead, rng), "left", "right")

    return verdict([Compare.draw_query(each, PROCEDURE) for each in ranked], hits, vote, rng) in COMPARED


def _numbers(table: pd.DataFrame, *columns: str) -> np.ndarray:
    return table[list(columns)].to_numpy().astype(int).T
