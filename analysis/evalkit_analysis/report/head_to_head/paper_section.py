"""The section with the test of Scheirer et al. (2012), which is shown and never concluded from."""

from collections.abc import Iterator

from evalkit_analysis.head_to_head.findings import HeadToHeadFindings
from evalkit_analysis.report import numbers
from evalkit_analysis.report.parts import Section
from evalkit_analysis.report.tables import MOST_ROWS, Columns, ReportTable, p_cells


def paper_section(found: HeadToHeadFindings) -> Iterator[Section]:
    """Set the test of the paper that a search study follows beside the one that the verdicts rest on."""
    if found.study.task != "search" or found.queries < 2:
        return
    pairs = found.pairs.sort_values("p_paper", kind="stable")
    rows = pairs.head(MOST_ROWS)
    columns: Columns = {
        "Method": rows["method"],
        "Against": rows["baseline"],
        "t": rows["t"].map(numbers.decimal),
        "Paper's p": rows["p_paper"].map(numbers.p_value),
        "Adjusted p": p_cells(rows),
    }
    caption = "The paper's paired t-test."
    yield Section(
        "Paper's test",
        "What does the test of Scheirer et al. (2012) say?",
        "for comparison",
        "Their paired t-test allows neither for workers nor for many pairs, so no conclusion rests on it.",
        tables=[ReportTable("paper-tests", caption, columns, 2, total=len(pairs), sources=("preference",))],
    )
