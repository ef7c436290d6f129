"""Who is first on one criterion: by the pairs' own verdicts if they name a winner, and else by the scores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from evalkit_analysis.claims import Claim, for_the_leader
from evalkit_analysis.head_to_head.leaderboard import connected, on_these_queries
from evalkit_analysis.statistics.verdicts import BETTER, COMPARED, NOT_SIGNIFICANT, WORSE, strength_of

_CLEARLY = 2  # standard errors of independent votes. It only ever keeps a method from being called first


def pair_claim(pair: pd.DataFrame, *, these: bool = False) -> Claim:
    """Say who is ahead in the first of some rows of the preference table, and how firmly."""
    row = for_the_leader(_scoped(pair[:1], these).iloc[0].to_dict(), "share", 0.5)
    strength = strength_of(row["p_adjusted"], row["verdict"])
    doubts = () if strength == "undecided" else tuple(one_side(pair[:1], row["method"]))
    return Claim("preferred", "preference", pair, row["method"], (row["baseline"],), strength, these, doubts)


def winners(pairs: pd.DataFrame) -> pd.Series:
    """Name the winner of each row of the preference table that has a verdict."""
    decided = pairs[pairs["verdict"].isin(COMPARED)]
    return decided["method"].where(decided["verdict"] == BETTER, decided["baseline"])


def one_side(pairs: pd.DataFrame, method: str) -> Iterator[Claim]:
    """Yield those of a method's ``pairs`` in which side and method cannot be told apart."""
    if "confounded" in pairs and len(rows := pairs[pairs["confounded"]]):
        yield Claim("one side", "preference", rows, method, _opponents(rows, method))


@dataclass(frozen=True)
class Tournament:
    """One criterion's rows of three tables. With ``these``, the queries are taken as fixed."""

    leaderboard: pd.DataFrame
    pairs: pd.DataFrame
    win_matrix: pd.DataFrame
    entrants: tuple[str, ...]
    """The methods of all criteria."""
    these: bool = False

    @cached_property
    def methods(self) -> tuple[str, ...]:
        """The most methods that votes connect, by score."""
        return tuple(connected(self.leaderboard)["method"])

    def meetings(self, method: str, outcome: str | None = None) -> pd.DataFrame:
        """Return a method's tested pairs, or those with an ``outcome`` for it, by its opponents' score."""
        own = self.pairs[(self.pairs["method"] == method) | (self.pairs["baseline"] == method)]
        if outcome:
            verdicts = _scoped(own, self.these)["verdict"]
            mirrored = verdicts.replace({BETTER: WORSE, WORSE: BETTER})
            own = own[verdicts.where(own["method"] == method, mirrored) == outcome]
        places = pd.Index(self.methods).get_indexer(pd.Index(_opponents(own, method), dtype="str"))
        return own.iloc[places.argsort()]

    def first_place(self) -> Claim:
        """Say who is first, and how firmly."""
        leader = self._beats_all() or self.methods[0]
        own, beaten = self.meetings(leader), self.meetings(leader, BETTER)
        untested = self._untested(leader, own)
        if len(self.methods) == 2 and len(own):
            claim = pair_claim(own, these=self.these)
            return replace(claim, details=(*claim.details, *untested))
        if len(beaten) == len(self.methods) - 1:
            claim = self._of_pairs("beats all", leader, beaten)
            claim = replace(claim, strength="verdict", details=tuple(self._outscored(leader)))
        else:
            claim = self._by_score(leader, _opponents(beaten, leader))
        if claim.finding != "leads":
            claim = replace(claim, details=(*claim.details, *untested, *one_side(own, leader)))
        return claim if self.these else replace(claim, details=(*self._in_brief(claim, own), *claim.details))

    def _beats_all(self) -> str | None:
        """Find the Condorcet winner."""
        wins = winners(_scoped(self.pairs, self.these)).value_counts()
        return next((name for name in self.methods if wins.get(name) == len(self.methods) - 1), None)

    def _by_score(self, leader: str, beaten: tuple[str, ...]) -> Claim:
        ranking = connected(self.leaderboard)
        best_rank = _scoped(ranking, self.these)["rank_low"]
        rivals = tuple(name for name in ranking["method"][best_rank == 1] if name not in {leader, *beaten})
        claim = Claim("leads", "leaderboard", ranking, leader, rivals, "undecided", self.these)
        details = list(self._setbacks(leader))
        if not rivals and not details:
            undecided = _opponents(self.meetings(leader, NOT_SIGNIFICANT), leader)
            return replace(claim, finding="ranks first", against=undecided, strength="description")
        if best_rank.iloc[-1] == len(ranking):
            details.append(Claim("last", "leaderboard", ranking[-1:], self.methods[-1], these=self.these))
        return replace(claim, details=(*details, *self._clearest()))

    def _setbacks(self, leader: str) -> Iterator[Claim]:
        """Yield the leader's losses, and the meetings that went against it without a verdict or a test."""
        lost = self._of_pairs("lost to", leader, self.meetings(leader, WORSE))
        if lost.against:
            yield replace(lost, strength="verdict")
        own = self.win_matrix[self.win_matrix["method"] == leader]
        behind = own["losses"] - own["wins"] > _CLEARLY * (own["losses"] + own["wins"]) ** 0.5
        if len(rows := own[behind & ~own["opponent"].isin(lost.against)]):
            yield Claim("behind", "win_matrix", rows, leader, tuple(rows["opponent"]))

    def _outscored(self, winner: str) -> Iterator[Claim]:
        if winner != self.methods[0]:
            yield Claim("outscored", "leaderboard", connected(self.leaderboard), winner, self.methods[:1])

    def _untested(self, leader: str, own: pd.DataFrame) -> list[Claim]:
        tested = {leader, *_opponents(own, leader)}
        names = tuple(name for name in self.entrants if name not in tested)
        return [Claim("untested", "leaderboard", self.leaderboard, leader, names)] if names else []

    def _in_brief(self, claim: Claim, own: pd.DataFrame) -> Iterator[Claim]:
        """Give the leader's win share. Where automatic ties pull that to a half, give its closest pair."""
        if not own["automatic"].any():
            rows = self.leaderboard[self.leaderboard["method"] == claim.method]
            yield Claim("wins", "leaderboard", rows, claim.method)
        elif claim.finding != "beats all":
            yield self._of_pairs("closest", claim.method, own[:1])

    def _clearest(self) -> Iterator[Claim]:
        if self.pairs.empty:
            return
        order = _scoped(self.pairs, self.these).sort_values("p_adjusted", kind="stable").index
        claim = pair_claim(self.pairs.loc[order], these=self.these)
        if claim.strength == "verdict":
            yield replace(claim, finding="clearest")

    def _of_pairs(self, finding: str, method: str, rows: pd.DataFrame) -> Claim:
        return Claim(finding, "preference", rows, method, _opponents(rows, method), these=self.these)


def _scoped(table: pd.DataFrame, these: bool) -> pd.DataFrame:
    return on_these_queries(table) if these else table


def _opponents(pairs: pd.DataFrame, method: str) -> tuple[str, ...]:
    return tuple(pairs["baseline"].where(pairs["method"] == method, pairs["method"]))
