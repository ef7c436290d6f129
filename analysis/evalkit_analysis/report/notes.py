"""What a reader must know in order to read the results rightly. The gravest stand on the first screen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from evalkit_analysis.base.errors import some
from evalkit_analysis.base.wording import counted
from evalkit_analysis.findings import Findings
from evalkit_analysis.pooled.truth.run import Truth
from evalkit_analysis.pooled.truth.scoring import OUTDATED, Scores
from evalkit_analysis.report import audit_sentences, numbers
from evalkit_analysis.report.ndcg_sentences import best_first, gap_notes
from evalkit_analysis.statistics.fit import PRIOR

_FEW_VOTES = 20
_FEW_QUERIES = 10
_LOW_RELIABILITY = 0.7
_MANY_TIES = 1 / 3
_MANY_AUTOMATIC = 0.1
_WELL_JUDGED = 0.95
_NAMED = 5


class Note(NamedTuple):
    """A note is ``grave`` if it could undermine the answer."""

    text: str
    grave: bool = False


def all_notes(found: Findings) -> list[Note]:
    """List every note on these findings."""
    return [
        *_about_the_study(found),
        *_about_the_rounds(found),
        *_about_the_sample(found),
        *_about_the_pool(found),
        *_about_the_leaderboard(found),
        *(() if found.board else truth_notes(found.truth)),
        *map(Note, found.evidence.notes),
    ]


def score_notes(scores: Scores) -> list[str]:
    """List the notes on methods that were scored against an earlier ground truth."""
    notes = gap_notes(scores.gaps)
    if scores.outdated:
        notes.append(OUTDATED)
    elif len(scores.ndcg) and not scores.allows_for_workers:
        notes.append(
            "The truth does not tell who judged, so intervals and verdicts hold for its grades as given. "
            "A report's ground_truth.csv, from votes with worker ids, also allows for another crowd."
        )
    return notes


def shortfall_sentences(shortfalls: pd.DataFrame, which: str) -> list[str]:
    """Say how much each of these methods leaves unranked. ``which`` describes the items."""
    return [
        f"{method} leaves {unranked / items:.0%} of the {which} items unranked ({unranked:,} of {items:,})."
        for method, items, unranked in shortfalls[["method", "items", "unranked"]].to_numpy()
    ]


def changed_settings(found: Findings) -> list[str]:
    """Describe each analysis setting that differs from the one at launch."""
    return [f"{name} was {then} and is now {now}" for name, (then, now) in found.changed_settings.items()]


def _about_the_study(found: Findings) -> Iterator[Note]:
    if changes := changed_settings(found):
        yield Note(f"Analysis settings changed since launch: {'; '.join(changes)}.", grave=True)
    size = found.evidence.relative_size
    if size is not None and size != 1:
        yield Note(
            f"The study is at {size:.0%} of its planned size. Its p-values are raised so that looking early, "
            "or extending it, is safe.",
            grave=abs(size - 1) >= 0.1,
        )
    if found.exclusions and found.exclusions.changed:
        yield Note(audit_sentences.exclusions(found.exclusions), grave=True)
    if found.audit.strong_side_bias:
        yield Note(audit_sentences.side_bias(found.audit), grave=True)
    if found.study.adaptive:
        yield Note(
            "Pairs were chosen adaptively, which favours close pairs. So shares lie nearer 50% and are "
            "not comparable to a balanced study's, and halves of the crowd agree somewhat too well. "
            "The tests still hold.",
            grave=True,
        )


def _about_the_rounds(found: Findings) -> Iterator[Note]:
    if not found.study.rounds:
        return
    votes = found.evidence.human_votes["round"].value_counts()
    rounds = "; ".join(
        f"{each.name} ({votes.get(number, 0):,} votes, bringing in {some(each.methods) or 'no method'})"
        for number, each in enumerate(found.study.rounds, 1)
    )
    if found.board:
        use = (
            "Each pair of methods is tested in the round in which it met, and the leaderboard uses them all."
        )
    else:
        use = "The ground truth and NDCG use them all; agreement and rings use the first alone."
    yield Note(f"This joins {len(found.study.rounds)} rounds: {rounds}. {use}", grave=True)


def _about_the_sample(found: Findings) -> Iterator[Note]:
    if not found.workers:
        yield Note(
            "The votes have no worker ids, so the intervals cannot allow for one person voting many times, "
            "and may be too narrow.",
            grave=True,
        )
    ties = (found.evidence.human_votes["winner"] == "tie").mean()
    if ties >= _MANY_TIES:
        yield Note(
            f"{numbers.share(ties)} of the votes are ties, which count half for each side.", grave=True
        )
    if found.workers == 1:
        yield Note("All votes come from one worker, so the results describe that person.", grave=True)
    if found.queries == 1:
        yield Note("The votes count as one query, so they say nothing about other queries.", grave=True)
    elif found.queries < _FEW_QUERIES and len(found.inference.overall):
        yield Note(f"{found.queries} queries are too few to say much about other queries.", grave=True)


def _about_the_pool(found: Findings) -> Iterator[Note]:
    pickers = found.inference.pickers
    for sentence in shortfall_sentences(found.shortfalls, "voted"):
        yield Note(sentence, grave=True)
    means = best_first(found.truth).sort_values("judged", kind="stable")
    if (means["judged"] < _WELL_JUDGED).any():
        gaps = (1 - means["judged"]).map(numbers.share) + " for " + means["method"]
        yield Note(
            f"Part of the top {found.truth.k} was never judged, and earns no NDCG: {numbers.listed(gaps)}.",
            grave=True,
        )
    if len(pickers.methods) > 1:
        yield Note("The methods filled each pool in turn, so a method's top n is counted within that pool.")
    if pickers.unseen and len(found.inference.contrasts):
        yield Note(
            "The rankings list only voted items, so they cannot show who picked those. If a method did, the "
            "comparison of orders is tilted against it: give the whole rankings, and that is checked.",
            grave=True,
        )


def _about_the_leaderboard(found: Findings) -> Iterator[Note]:
    if not found.board:
        return
    groups = found.board.leaderboard.groupby("group")["method"]
    if groups.ngroups > 1:
        names = some((f"({some(methods)})" for _, methods in groups), most=4)
        yield Note(
            f"{groups.ngroups:,} groups of methods never met: {names}. Scores and ranks hold within a group.",
            grave=True,
        )
    matrix = found.board.win_matrix
    contests = matrix[["wins", "ties", "losses"]].sum(axis="columns")
    if len(found.board.leaderboard) > 2 and contests.median() < _FEW_VOTES:
        yield Note(
            f"A typical pair of methods met only {counted(round(contests.median()), 'time')}, which is too "
            "seldom to tell close methods apart.",
            grave=True,
        )
    if found.board.shrunk:
        yield Note(
            "Some methods never lost to the rest, so the size of their lead is unmeasured.", grave=True
        )
    if automatic := len(found.evidence.votes) - found.votes:
        yield Note(
            f"{automatic:,} of {len(found.evidence.votes):,} comparisons needed no vote. Identical results "
            "are a tie, and a missing result loses. They count in every share and score.",
            grave=automatic >= _MANY_AUTOMATIC * len(found.evidence.votes),
        )


def truth_notes(truth: Truth) -> Iterator[Note]:
    """Report disconnected groups, ties, unanimous and scarce votes, and the gaps in NDCG."""
    facts = truth.reliability
    yield from _disconnected(truth)
    if ties := int(facts["ties"].sum()):
        yield Note(f"Ties: {ties:,} of {facts['votes'].sum():,} votes, each counted half for either item.")
    if truth.regularised:
        yield Note(
            f"In {_named(truth.regularised)}, some items never lost, or never won, against the rest. "
            f"Bradley–Terry is kept finite there by a Gaussian prior of precision {PRIOR}."
        )
    if unattributed := facts.loc[facts["resampled"] == "votes", "query"].tolist():
        yield Note(
            f"In {_named(unattributed)}, no two workers are known apart, so the crowd's ranking has "
            "intervals from resampling votes."
        )
    if thin := facts.loc[2 * facts["votes"] < _FEW_VOTES * facts["items"], "query"].tolist():
        yield Note(
            f"In {_named(thin)}, items have fewer than {_FEW_VOTES} votes each on average, so the crowd's "
            "order is rough.",
            grave=2 * len(thin) > len(facts) and not facts["reliability"].mean() >= _LOW_RELIABILITY,
        )
    yield from map(Note, gap_notes(truth.gaps))


def _disconnected(truth: Truth) -> Iterator[Note]:
    items = truth.ground_truth
    split = truth.reliability.loc[truth.reliability["groups"] > 1, "query"].tolist()
    if split:
        yield Note(
            f"In {_named(split)}, some items were never compared with the rest, even indirectly. "
            "Scores, ranks and relevance count within a group only.",
            grave=True,
        )
    for query in split[:_NAMED]:
        groups = [f"({some(names)})" for _, names in items[items["query"] == query].groupby("group")["item"]]
        yield Note(f"Query {query} has {len(groups):,} groups: {some(groups, most=8)}.")


def _named(names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"query {names[0]}"
    return f"{numbers.queries(len(names))} ({some(names, most=3)})"
