"""The section with the tests of Scheirer et al. (2012), which are shown and never concluded from."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import pandas as pd

from evalkit_analysis.figures.rings import MARKED_QUERIES, Words, levels, ring_plot
from evalkit_analysis.findings import Findings
from evalkit_analysis.report import numbers
from evalkit_analysis.report.answers.head_to_head import pairs_that_met
from evalkit_analysis.report.parts import Featured, ReportFigure, Section
from evalkit_analysis.report.sections.orders import featured_contrasts, featured_rings
from evalkit_analysis.report.tables import MOST_ROWS, Columns, ReportTable, p_cells, tested_names
from evalkit_analysis.statistics.verdicts import LEVEL, NO_VOTES

_SOURCE = (
    "The hypotheses H1 to H4 are those of Scheirer et al. (2012), whose own tests are here for comparison."
)


def paper_sections(found: Findings, featured: Featured) -> Iterator[Section]:
    """Set the paper's tests beside the ones that the verdicts rest on."""
    section = partial(Section, "Paper's tests", "What do the paper's own tests say?", "for comparison")
    if found.board and found.queries > 1:
        caution = (
            "Its test of H1 allows neither for workers nor for many pairs, so no conclusion rests on it."
        )
        yield section(f"{_SOURCE} {caution}", tables=[_preference_table(found)])
    elif len(found.inference.rings):
        caution = "They take votes as independent, and pass most random rankings. No verdict rests on them."
        yield section(f"{_SOURCE} {caution}", (), list(_figures(found, featured)), [_counts_table(found)])


def _figures(found: Findings, featured: Featured) -> Iterator[ReportFigure]:
    plot = partial(ring_plot, named=MARKED_QUERIES)
    for name, title, rows in islice(featured_rings(found, featured), None if featured.everything else 2):
        cells = rows.assign(level=levels(rows["p_paper"], rows["share"] - 0.5, blank=rows["votes"] == 0))
        words = Words("H2, H3 by the paper's χ² test, for comparison only", "consistent", "contradicted")
        caption = f"{title} by the paper's χ² test."
        yield ReportFigure(f"{name}-paper", caption, partial(plot, cells, title=title, words=words))
    for name, title, rows in featured_contrasts(found, featured):
        unvoted = (rows["verdict"] == NO_VOTES) & (rows["difference"] == 0)
        cells = rows.assign(level=levels(rows["p_paper"], rows["difference"].clip(0), blank=unvoted))
        words = Words("H4 by the paper's one-sided t-test, for comparison only", "better")
        caption = (
            f"{title} by the paper's t-test. It is one-sided, and asks only whether the first is better."
        )
        yield ReportFigure(f"{name}-paper", caption, partial(plot, cells, title=title, words=words))


def _counts_table(found: Findings) -> ReportTable:
    inference = found.inference
    families = {"H2, H3": inference.rings.assign(baseline=""), "H4": inference.contrasts}
    tests = pd.concat(
        rows[["method", "baseline"]].assign(
            test=test, rings=1, paper=rows["p_paper"] <= LEVEL, verdicts=rows["p_adjusted"] <= LEVEL
        )
        for test, rows in families.items()
    )
    counts = tests.groupby(["test", "method", "baseline"], as_index=False).sum()
    rows = counts.head(MOST_ROWS)
    columns: Columns = {
        "Test": rows["test"],
        "Method": tested_names(rows),
        "Rings": rows["rings"].map(numbers.count),
        "Passed by the paper's test": rows["paper"].map(numbers.count),
        "With a verdict": rows["verdicts"].map(numbers.count),
    }
    caption = "How many rings, over all queries, reach p = 0.01 by each test."
    return ReportTable("paper-tests", caption, columns, names=2, total=len(counts))


def _preference_table(found: Findings) -> ReportTable:
    pairs = pairs_that_met(found).sort_values("p_paper", kind="stable")
    rows = pairs.head(MOST_ROWS)
    columns: Columns = {
        "Method": rows["method"],
        "Against": rows["baseline"],
        "t": rows["t"].map(numbers.decimal),
        "Paper's p": rows["p_paper"].map(numbers.p_value),
        "Adjusted p": p_cells(rows),
    }
    return ReportTable("paper-tests", "H1 by the paper's paired t-test.", columns, names=2, total=len(pairs))
