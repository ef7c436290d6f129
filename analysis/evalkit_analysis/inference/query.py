"""Everything that one query's own votes say: the rows of the per-query tables, short of their p-values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalkit_analysis.inference.ballot import Ballot
from evalkit_analysis.inference.paper import chi_square, pooled_t
from evalkit_analysis.inference.rings import Floats, Places, places, ring_weights
from evalkit_analysis.inference.shared_pool import (
    SMALL,
    Own,
    least_p,
    own_contrast,
    own_depth,
    own_evidence,
    own_retrieval,
)
from evalkit_analysis.inference.shares import Effect, Shares, difference_effect, share_effect, shares
from evalkit_analysis.inference.shuffles import Test, contrast_test, order_test, retrieval_test
from evalkit_analysis.inference.verdicts import NO_VERDICT, NO_VOTES
from evalkit_analysis.settings import AnalysisSettings

_UNRANKED = "The method ranks none of this query's candidates."
_EMPTY = "No votes fall in this ring."
_FEWEST_TO_ORDER = 6  # five candidates have 120 orders, and an order and its reverse are equally extreme


@dataclass(frozen=True)
class Rows:
    """One method's or one pair's rows of a table for one query, a row a ring.

    Attributes
    ----------
    effect
        The effect on the votes that the test uses.
    voted
        Whether each ring has any such votes.
    tilted
        Why the way the pool was picked rules out a verdict; empty if it does not.
    own_evidence
        In a shared pool, the z-score that a verdict also needs across queries, and here if ``strict``.
    """

    hypothesis: str
    method: str
    baseline: str
    columns: dict[str, Any]
    effect: Effect
    voted: NDArray[np.bool_]
    test: Test | None = None
    tilted: str = ""
    own_evidence: Own | None = None
    strict: bool = True

    @property
    def least_p(self) -> NDArray[np.float64]:
        """The floor under each ring's p-value."""
        if self.own_evidence is None or self.test is None or not self.strict:
            return np.zeros(len(self.voted))
        return least_p(self.own_evidence.score, self.test.observed)

    @property
    def withheld(self) -> NDArray[np.str_]:
        """For each ring, empty text or what stands in for a verdict."""
        return np.where(self.voted, NO_VERDICT if self.tilted else "", NO_VOTES)


@dataclass(frozen=True)
class _Method:
    name: str
    ranks_any: bool
    place: Places
    agrees: Floats
    ring: Shares
    tested: Shares


def query_rows(
    ballot: Ballot,
    scores: Mapping[str, Floats],
    pairs: Sequence[tuple[str, str]],
    pickers: Sequence[str],
    settings: AnalysisSettings,
    *,
    candidates: int | None = None,
) -> Iterator[Rows]:
    """Yield one query's rows.

    ``scores`` are aligned with the ballot's items. ``pickers`` filled the pool, from ``candidates`` items.
    """
    tops = ring_tops(settings)
    methods = {name: _method(ballot, name, score, tops, settings) for name, score in scores.items()}
    for method in methods.values():
        yield _agreement(ballot, method)
        yield _rings(ballot, method, pickers, tops, settings)
        if not ballot.retrieved.all():
            yield _retrieval(ballot, method, pickers, tops, settings, candidates)
    for ours, theirs in pairs:
        yield _contrast(ballot, methods[ours], methods[theirs], pickers, tops, settings)


def ring_tops(settings: AnalysisSettings) -> Floats:
    """Return the rings' sizes, each once, rising."""
    return np.unique(settings.rings).astype(np.float64)


def _method(ballot: Ballot, name: str, score: Floats, tops: Floats, settings: AnalysisSettings) -> _Method:
    place, ranks_any = places(score), not np.isnan(score).all()
    nearer = np.sign(place.above[ballot.second] - place.above[ballot.first])
    agrees = 0.5 + nearer * (ballot.outcome - 0.5)
    weights = ring_weights(place, ballot.first, ballot.second, tops, settings.ring_rule).T * ranks_any
    ring = shares(ballot, agrees, weights)
    among = ballot.extras == 0
    tested = ring if among.all() else shares(ballot, agrees, weights * among[:, None])
    return _Method(name, ranks_any, place, agrees, ring, tested)


def _agreement(ballot: Ballot, method: _Method) -> Rows:
    found = shares(ballot, method.agrees, np.ones((len(ballot.count), 1)))
    effect = share_effect(ballot, found)
    note = _notes(
        (found.votes == 0, "The query has no votes."),
        (not method.ranks_any, _UNRANKED + " Every vote counts half."),
        *_oddities(method, found),
    )
    columns = {"votes": found.votes, "consistent": found.consistent, **_spread("share", effect), "note": note}
    return Rows("agreement", method.name, "", columns, effect, (found.votes > 0) & method.ranks_any)


def _rings(
    ballot: Ballot, method: _Method, pickers: Sequence[str], tops: Floats, settings: AnalysisSettings
) -> Rows:
    ring, tested = method.ring, method.tested
    whole = share_effect(ballot, ring)
    effect = whole if tested is ring else share_effect(ballot, tested)
    chi2, p_paper = chi_square(ring)
    retrieved = int(ballot.retrieved.sum())
    columns = {
        "votes": ring.votes,
        "consistent": ring.consistent,
        **_spread("share", whole),
        "chi2": chi2,
        "p_paper": p_paper,
        "tested_votes": tested.votes,
        **_spread("share", effect, "tested_"),
        "note": _notes(
            (not method.ranks_any, _UNRANKED),
            (ring.votes == 0, _EMPTY),
            (tested.votes == 0, "No vote in this ring is between two retrieved candidates."),
            (retrieved < _FEWEST_TO_ORDER, f"{retrieved} candidates have too few orders to reach p = 0.01."),
            *_oddities(method, tested),
            (tops > len(ballot.items), f"The pool has only {len(ballot.items)} candidates."),
        ),
    }
    test = order_test(
        ballot.wins, ballot.retrieved, method.place, tops, settings.ring_rule, seed=settings.seed
    )
    own = None
    if method.name in pickers and len(pickers) > 1:
        own = own_evidence(ballot.wins - ballot.wins.T, ballot.retrieved, method.place, len(pickers))
    return Rows("H2/H3", method.name, "", columns, effect, tested.votes > 0, test, own_evidence=own)


def _retrieval(
    ballot: Ballot,
    method: _Method,
    pickers: Sequence[str],
    tops: Floats,
    settings: AnalysisSettings,
    candidates: int | None,
) -> Rows:
    """Deep in a shared pool lie other methods' finds, so the test keeps to what this one surely picked."""
    first_retrieved = ballot.retrieved[ballot.first]
    beats_random = np.where(first_retrieved, ballot.outcome, 1 - ballot.outcome)
    candidate = np.where(first_retrieved, ballot.first, ballot.second)

    def against_random(depths: Floats) -> tuple[Floats, Shares]:
        inside = method.place.inside(depths) * ballot.retrieved * method.ranks_any
        return inside, shares(ballot, beats_random, (inside[:, candidate] * (ballot.extras == 1)).T)

    picked = method.name in pickers
    own = own_depth(int(ballot.retrieved.sum()), len(pickers)) if picked and len(pickers) > 1 else np.inf
    _, found = against_random(tops)
    inside, tested = against_random(np.minimum(tops, own))
    effect = share_effect(ballot, tested)
    tilted = "" if picked else f"{method.name} did not pick the pool, so these are not its finds."
    columns = {
        "votes": found.votes,
        **_spread("share", share_effect(ballot, found)),
        **_spread("share", effect, "tested_"),
        "note": _notes(
            (not method.ranks_any, _UNRANKED),
            (tested.votes == 0, "No vote sets these candidates against a random one."),
            (not picked, tilted),
            (tops > own, f"Other methods filled the rest of the pool, so the test uses the top {own}."),
            *_oddities(method, tested),
        ),
    }
    test = retrieval_test(ballot.wins, inside, ~ballot.retrieved, method.place, seed=settings.seed)
    evidence, small = None, False
    if candidates and picked and len(pickers) > 1:
        evidence = own_retrieval(ballot.wins, ballot.retrieved, method.place, len(pickers), candidates)
        small = candidates < SMALL * int(ballot.retrieved.sum())
    return Rows(
        "retrieval", method.name, "", columns, effect, tested.votes > 0, test, tilted, evidence, small
    )


def _contrast(
    ballot: Ballot,
    ours: _Method,
    theirs: _Method,
    pickers: Sequence[str],
    tops: Floats,
    settings: AnalysisSettings,
) -> Rows:
    whole = difference_effect(ballot, ours.ring, theirs.ring)
    effect = whole if ours.tested is ours.ring else difference_effect(ballot, ours.tested, theirs.tested)
    t, p_paper = pooled_t(ours.ring, theirs.ring)
    voted = (ours.tested.votes > 0) & (theirs.tested.votes > 0)
    picked = [method.name for method in (ours, theirs) if method.name in pickers]
    tilted = (
        f"Of the two, only {picked[0]} picked the pool, which tilts the comparison."
        if len(picked) == 1
        else ""
    )
    columns = {
        **_spread("difference", whole),
        "t": t,
        "p_paper": p_paper,
        **_spread("difference", effect, "tested_"),
        "note": _notes(
            *(
                (not one.ranks_any, f"{one.name} ranks none of this query's candidates.")
                for one in (ours, theirs)
            ),
            (~voted, "One of the two rings has no votes between retrieved candidates."),
            (bool(tilted), tilted),
            (np.array_equal(ours.place.above, theirs.place.above), "The two methods rank the pool alike."),
            (
                ours.ring.scatter + theirs.ring.scatter < 1e-9,
                "The votes do not vary, so t assumes that one did.",
            ),
        ),
    }
    rule, seed = settings.ring_rule, settings.seed
    test = contrast_test(ballot.wins, ballot.retrieved, ours.place, theirs.place, tops, rule, seed=seed)
    own = None
    if len(picked) == 2 < len(pickers):
        net = ballot.wins - ballot.wins.T
        own = own_contrast(net, ballot.retrieved, ours.place, theirs.place, len(pickers))
    return Rows("H4", ours.name, theirs.name, columns, effect, voted, test, tilted, own)


def _spread(name: str, effect: Effect, prefix: str = "") -> dict[str, Floats]:
    return {prefix + name: effect.value, prefix + "low": effect.low, prefix + "high": effect.high}


def _oddities(method: _Method, found: Shares) -> list[tuple[Any, str]]:
    unanimous = found.scatter < 1e-9
    return [
        (not method.place.above.any(), "The method ties all candidates."),
        (unanimous & np.isclose(found.share, 0.5), "Every vote is a tie or falls on a tied pair."),
        (unanimous, "The votes are unanimous, so the interval counts each candidate as one observation."),
    ]


def _notes(*cases: tuple[Any, str]) -> NDArray[np.object_]:
    """Give each ring the note of the first case that holds for it."""
    note = np.array("", object)
    for holds, text in reversed(cases):
        note = np.where(holds, np.array(text, object), note)
    return note
