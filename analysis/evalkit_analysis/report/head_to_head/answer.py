"""The claims about methods that met head to head, in words."""

from evalkit_analysis.base.wording import counted
from evalkit_analysis.claims import Answer, Claim, Row, for_the_leader
from evalkit_analysis.head_to_head.findings import HeadToHeadFindings
from evalkit_analysis.head_to_head.leaderboard import on_these_queries
from evalkit_analysis.report import numbers
from evalkit_analysis.report.sentences import Phrases, Statement, clause_of, on, over, sentence, sureness
from evalkit_analysis.report.summary import Summary
from evalkit_analysis.statistics.looks import MOST_GROWTH
from evalkit_analysis.statistics.verdicts import COMPARED, NO_VOTES, NOT_SIGNIFICANT, strength_of

_NAMED_RIVALS = 3


def worded(found: HeadToHeadFindings, answer: Answer) -> Summary:
    """Word the first screen."""
    these = (
        "on these queries alone, "
        if found.evidence.criteria
        else f"on these {found.queries:,} queries alone, "
    )

    def word(claim: Claim) -> Statement:
        if claim.finding == "first on":
            return _over_criteria(found, claim)
        if claim.table == "categories":
            return between_categories(claim)
        scope = "on queries like these, " if found.board.few_queries else ""
        return statement(claim, these if claim.these else scope)

    main, *also = map(word, (answer.main, *answer.also))
    figure = "leaderboard" if len(answer.methods) > 2 else "preference"
    next_step = _to_settle(answer.unsettled) if answer.unsettled else ""
    return Summary(main, "criteria" if len(found.criteria) > 1 else figure, tuple(also), next_step=next_step)


def _over_criteria(found: HeadToHeadFindings, claim: Claim) -> Statement:
    criteria, methods = len(found.criteria), found.contests.methods
    won: dict[str, list[str]] = {}
    for first in claim.details:
        won.setdefault(first.method, []).append(first.criterion)
    if not won:
        said = f"No method is shown to be best on any of the {criteria:,} criteria."
    elif not claim.method:
        each = ", but ".join(f"{method} on {numbers.listed(names)}" for method, names in won.items())
        said = f"It depends on the criterion. People prefer {each}."
    else:
        names = won[claim.method]
        rival = "every other method" if len(methods) > 2 else methods.drop(claim.method)[0]
        finding = (
            f"prefer {claim.method} to {rival}"
            if claim.strength == "verdict"
            else f"rank {claim.method} first"
        )
        some = f"{len(names):,} of the {criteria:,} criteria: {numbers.listed(names)}"
        said = (
            f"People {finding} on {f'each of the {criteria:,} criteria' if len(names) == criteria else some}."
        )
    return Statement(
        said, "Each criterion has its own verdicts, and all are corrected together.", claim.strength
    )


def between_categories(claim: Claim) -> Statement:
    """Say whether any lead really differs between categories."""
    if claim.rows.empty:
        return Statement("Secondary: no two categories have enough queries to be compared.")
    if claim.finding == "no difference":
        return Statement(
            "Secondary: no lead is shown to differ between categories.",
            "A verdict in one category and none in another does not show that it does.",
        )
    row, count, method, rival = claim.row, len(claim.rows), claim.method, claim.against[0]
    share, elsewhere = row["share"], row["share_elsewhere"]
    if share < elsewhere:
        method, rival, share, elsewhere = rival, method, 1 - share, 1 - elsewhere
    figures = (
        f"{on(row.get('criterion', ''))}against {rival}, {method} wins {numbers.share(share)} in "
        f"{row['category']} and {numbers.share(elsewhere)} elsewhere (adjusted "
        f"{numbers.p_equals(row['difference_p_adjusted'])})"
    )
    surest = f" That is the surest of {count:,} such differences." if count > 1 else ""
    return Statement("Secondary: a lead differs between categories.", sentence(figures) + surest)


def statement(claim: Claim, scope: str = "") -> Statement:
    """Word a claim with its details. ``scope`` says for which queries it holds, and leads the sentence."""
    if claim.finding == "baseline":
        each = "; ".join(map(_detail, claim.details))
        return Statement(sentence(f"{on(claim.criterion)}against the baseline, {claim.method}: {each}"))
    clause, figures = _clause_and_figures(claim)
    before = [_detail(detail) for detail in claim.details if detail.finding == "wins"]
    after = [_detail(detail) for detail in claim.details if detail.finding != "wins"]
    return Statement(
        sentence(on(claim.criterion) + scope + clause),
        " ".join(filter(None, [*before, figures, *after])),
        claim.strength,
    )


def _clause_and_figures(claim: Claim) -> tuple[str, str]:
    leader, against = claim.method, claim.against
    if claim.finding == "preferred":
        finding = f"people prefer {leader} to {against[0]}"
        phrases = Phrases(f"whether people prefer {leader} or {against[0]}", finding, finding)
        return clause_of(phrases, claim.strength), f"{_wins(_first_pair(claim))}."
    if claim.finding == "beats all":
        closest = _first_pair(claim)
        return (
            f"people prefer {leader} to each of the other {len(against):,} methods",
            f"Against the runner-up, {against[0]}, it wins {numbers.share(closest['share'])} "
            f"{_sureness(closest)}.",
        )
    methods = len(claim.rows)
    if claim.finding == "ranks first":
        return (
            f"people rank {leader} first of {methods:,} methods",
            "Every other method ranks lower with 95% confidence, or lost when the two met. By their own "
            f"meetings alone, it is not shown to beat {numbers.listed(against)}.",
        )
    if len(against) <= _NAMED_RIVALS and len(against) < methods - 1:
        return f"the best of the {methods:,} methods is one of {numbers.listed([leader, *against])}", ""
    return (
        f"no method is shown to be best, though {leader} leads",
        f"First place is also open to {len(against):,} of the other {methods - 1:,} methods.",
    )


def _detail(claim: Claim) -> str:
    if claim.finding == "wins":
        return f"{claim.method} wins {numbers.share(claim.row['win_share'])} of its comparisons."
    if claim.finding == "last":
        return f"{claim.method} is last."
    if claim.finding == "clearest":
        decided = claim.rows["these_verdict" if claim.these else "verdict"].isin(COMPARED).sum()
        return (
            f"There is a verdict on {decided:,} of {counted(len(claim.rows), 'pair')}: most clearly, "
            f"{claim.method} wins {numbers.share(_first_pair(claim)['share'])} against {claim.against[0]}."
        )
    names = numbers.listed(claim.against)
    return (
        f"there is no verdict on {names}"
        if claim.finding == NOT_SIGNIFICANT
        else f"{names} did {claim.finding}"
    )


def _first_pair(claim: Claim) -> Row:
    """Return a claim's first row of the preference table, for the method that is ahead."""
    rows = on_these_queries(claim.rows[:1]) if claim.these else claim.rows
    return for_the_leader(rows.iloc[0].to_dict(), "share", 0.5)


def _sureness(row: Row) -> str:
    return sureness(numbers.share_interval(row["low"], row["high"]), row["p_adjusted"])


def _wins(row: Row) -> str:
    return f"{row['method']} wins {numbers.share(row['share'])} of the comparisons {_sureness(row)}"


def _to_settle(claim: Claim) -> str:
    """Say how large a difference is ruled out, and what it would take to settle the pair."""
    row = _first_pair(claim)
    if not row["votes"]:
        return f"{row['method']} and {row['baseline']} gave the same results, so no votes can part them."
    if row["largest_lead"] >= 0.5:
        return (
            f"Add {'groups' if 'groups' in row else 'queries'}, and spend their votes on the leading methods."
        )
    ruled_out = sentence(
        f"{on(claim.criterion)}between {row['method']} and {row['baseline']}, a win share above "
        f"{numbers.share(0.5 + row['largest_lead'])} is ruled out for either"
    )
    more = counted(row["more_votes"], "more vote")
    if row["more_queries"]:
        more = f"{counted(row['more_queries'], 'more query', 'more queries')} ({row['more_votes']:,} votes)"
    if row.get("more_groups"):
        more = f"{counted(row['more_groups'], 'more group')} of queries ({row['more_votes']:,} votes)"
    if row["more_votes"] >= (MOST_GROWTH - 1) * row["votes"]:
        return f"{ruled_out} A lead as small as this one would take over {more} to settle."
    return f"{ruled_out} If the lead is as it looks, about {more} would probably settle it."


def pair_in_full(row: Row) -> Statement:
    """Put one row of the preference table into words that can stand alone."""
    method, baseline, lead = row["method"], row["baseline"], on(row.get("criterion", ""))
    phrases = Phrases(
        f"whether people prefer {method} or {baseline}",
        f"people prefer the results of {method} to those of {baseline}",
        f"people prefer the results of {baseline} to those of {method}",
    )
    if row["verdict"] == NO_VOTES:
        return Statement(sentence(f"{lead}no votes bear on {phrases.question}"), strength="withheld")
    strength = strength_of(row["p_adjusted"], row["verdict"])
    figures = f"{over(row)}, {_wins(for_the_leader(row, 'share', 0.5))}. {row['note']}".strip()
    return Statement(
        sentence(lead + clause_of(phrases, strength, in_favour=row["share"] > 0.5)), figures, strength
    )
