"""Each question's answer in full, which the first screen only sums up."""

from collections.abc import Iterator

from evalkit_analysis.pooled.findings import PooledFindings
from evalkit_analysis.report import numbers
from evalkit_analysis.report.pooled import ndcg_sentences
from evalkit_analysis.report.pooled.sentences import overall_statement
from evalkit_analysis.report.sentences import Statement, worth_wording


def overall_statements(found: PooledFindings, hypothesis: str) -> list[Statement]:
    """Word one hypothesis's tests across queries, the surest first."""
    rows = worth_wording(found.tests.overall_of(hypothesis))
    return [overall_statement(row) for row in rows.to_dict("records")]


def agreement_statements(found: PooledFindings) -> Iterator[Statement]:
    """Give each method's agreement over all votes, and why it is not the one that was tested."""
    if found.study.adaptive:
        return
    pools, rings = found.evidence.pools, found.tests.rings
    why = ""
    if pools is not None and not pools["retrieved"].all():
        why = "This also counts the easy pairs with a random image, which the test leaves out."
    elif len(rings) and found.audit.balance["items"].max() > rings["top"].max():
        why = f"This also counts the pairs outside its top {rings['top'].max()}, which the test leaves out."
    for method, rows in found.agreement.groupby("method"):
        share, votes = rows["consistent"].sum() / rows["votes"].sum(), round(rows["votes"].sum())
        which = f"all {votes:,} votes" if votes > 1 else "the one vote"
        if votes < found.votes:
            which += f" on the {numbers.queries(len(rows))} that it ranks"
        yield Statement(f"{method} agrees with {numbers.share(share)} of {which}.", why)


def all_statements(found: PooledFindings) -> Iterator[Statement]:
    """Word every result across queries."""
    for hypothesis in found.tests.overall["hypothesis"].unique():
        yield from overall_statements(found, hypothesis)
    yield from agreement_statements(found)
    yield from ndcg_sentences.ndcg_statements(found.truth)
    yield from ndcg_sentences.reliability_statements(found.truth)
    yield from ndcg_sentences.caption_statements(found.truth.text_mean)
