"""The claim ``ours`` in words, all from that method's side."""

from collections.abc import Iterator

from evalkit_analysis.claims import Claim
from evalkit_analysis.report.numbers import listed
from evalkit_analysis.statistics.verdicts import BETTER, COMPARED, NO_VOTES, NOT_SIGNIFICANT, WORSE


def ours_clause(claim: Claim) -> str:
    """Say whom ours beats and loses to. On one criterion, say what is undecided too."""
    return f"{claim.method} {'; '.join(_over_criteria(claim) if on_several(claim) else _on_one(claim))}"


def on_several(claim: Claim) -> bool:
    """Tell whether a claim spans several criteria."""
    return "criterion" in claim.rows and not claim.criterion


def _on_one(claim: Claim) -> Iterator[str]:
    found = {detail.finding: detail.against for detail in claim.details}
    it = "it " if BETTER in found else ""
    if BETTER in found:
        yield f"is preferred to {_how_many(found[BETTER], claim)}"
    if WORSE in found:
        yield f"{it}loses to {listed(found[WORSE])}"
    if not found.keys() & {BETTER, WORSE}:
        yield f"is not shown to be better or worse than {_anyone(claim)}"
    elif NOT_SIGNIFICANT in found:
        yield f"against {listed(found[NOT_SIGNIFICANT])} it is undecided"
    if NO_VOTES in found:
        yield f"it has not been compared with {listed(found[NO_VOTES])}"


def _over_criteria(claim: Claim) -> Iterator[str]:
    criteria = claim.rows["criterion"].nunique()

    def on_each(names: list[str]) -> str:
        if len(names) == criteria:
            return f"each of the {criteria:,} criteria"
        return names[0] if len(names) == 1 else f"each of {listed(names)}"

    def by_criteria(outcome: str) -> str:
        """Join the criteria of which the same is said."""
        said: dict[str, list[str]] = {}
        for detail in claim.details:
            if detail.finding == outcome:
                whom = _how_many(detail.against, claim) if outcome == BETTER else listed(detail.against)
                said.setdefault(whom, []).append(detail.criterion)
        parts = [f"to {whom} on {on_each(names)}" for whom, names in said.items()]
        return ", and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))

    decided = {detail.criterion for detail in claim.details if detail.finding in COMPARED}
    wins, losses = by_criteria(BETTER), by_criteria(WORSE)
    if wins:
        yield f"is preferred {wins}"
    if losses:
        yield f"{'it ' if wins else ''}loses {losses}"
    if not wins and not losses:
        yield f"is not shown to be better or worse than {_anyone(claim)} on any of the {criteria:,} criteria"
    elif open_ones := [name for name in claim.rows["criterion"].unique() if name not in decided]:
        yield f"on {listed(open_ones)} nothing is decided"


def _how_many(beaten: tuple[str, ...], claim: Claim) -> str:
    total = len(claim.against)
    if total <= 2:
        return listed(beaten)
    return f"all {total:,} baselines" if len(beaten) == total else f"{len(beaten):,} of {total:,} baselines"


def _anyone(claim: Claim) -> str:
    total = len(claim.against)
    return " or ".join(claim.against) if total <= 2 else f"any of the {total:,} baselines"
