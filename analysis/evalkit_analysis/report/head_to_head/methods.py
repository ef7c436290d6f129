"""The methods paragraph for votes between methods."""

from collections.abc import Iterator

from evalkit_analysis.head_to_head.findings import HeadToHeadFindings
from evalkit_analysis.report import methods
from evalkit_analysis.report.numbers import listed


def methods_paragraph(found: HeadToHeadFindings) -> str:
    """Describe the study and its analysis in prose that can go into a paper."""
    rounds = (
        f"Round {number} set {listed(facts.methods)} against the other methods in {judgments}."
        for number, facts, judgments in methods.later_rounds(found)
    )
    return " ".join(
        [
            *methods.collection(found, rounds),
            *_analysis(found),
            f"The analysis used evalkit {methods.own_version()}.",
        ]
    )


def _analysis(found: HeadToHeadFindings) -> Iterator[str]:
    factors = listed(factor.name for factor in found.contests.factors)
    variance = f"clustered by {factors}" if factors else "that takes judgments as independent"
    yield f"Methods were scored by Bradley–Terry maximum likelihood, with a sandwich variance {variance}."
    several = len(found.criteria) > 1
    split = ", with the level split among the criteria" if several else ""
    yield f"Ranges of ranks hold jointly at 95%, by Holm's method{split}."
    yield "Each pair's win share was tested by Wilson's score test at the effective sample size."
    yield methods.correction("over all pairs tested" + (" and all criteria together" if several else ""))
    if len(found.categories):
        yield (
            "Results by category were secondary, and corrected among themselves. A share within a category "
            "was compared with that elsewhere by a t-test with the same clustering."
        )
    if found.evidence.relative_size is not None:
        yield methods.GUARDED
    if len(found.forced_choice):
        yield methods.FORCED_CHOICE
