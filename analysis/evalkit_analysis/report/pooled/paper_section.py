"""The section with the tests of Scheirer et al. (2012), which are shown and never concluded from."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import pandas as pd

from evalkit_analysis.figures.rings import MARKED_QUERIES, Words, levels, ring_plot
from evalkit_analysis.pooled.findings import PooledFindings
from evalkit_analysis.report import numbers
from evalkit_analysis.report.parts import Featured, ReportFigure, Section
from evalkit_analysis.report.pooled.order_sections import featured_contrasts, featured_rings
from evalkit_analysis.report.tables import MOST_ROWS, Columns, ReportTable, tested_names
from evalkit_analysis.statistics.verdicts import LEVEL, NO_VOTES

_SOURCE = (
    "The hypotheses H1 to H4 are those of Scheirer et al. (2012), whose own tests are here for comparison."
)


def paper_section(found: PooledFindings, featured: Featured) -> Iterator[Section]:
    """Set the paper's tests beside the ones that the verdicts rest on."""
    if len(found.tests.rings):
        caution = "They take votes as independent, and pass most random rankings. No verdict rests on them."
        yield Section(
            "Paper's tests",
            "What do the paper's own tests say?",
            "for comparison",
            f"{_SOURCE} {caution}",
            figures=list(_figures(found, featured)),
            tables=[_counts_table(found)],
        )


def _figures(found: PooledFindings, featured: Featured) -> Iterator[ReportFigure]:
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


def _counts_table(found: PooledFindings) -> ReportTable:
    families = {"H2, H3": found.tests.rings.assign(baseline=""), "H4": found.tests.contrasts}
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
    return ReportTable("paper-tests", caption, columns, 2, total=len(counts), sources=("rings", "contrasts"))
