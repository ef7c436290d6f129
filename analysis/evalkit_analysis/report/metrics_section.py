"""The section on how often each metric picks what people pick."""

from collections.abc import Iterator
from functools import partial

from evalkit_analysis.figures.intervals import interval_plot
from evalkit_analysis.findings import Findings
from evalkit_analysis.report import numbers
from evalkit_analysis.report.parts import Featured, ReportFigure, Section, extent
from evalkit_analysis.report.sentences import forced_choice_statement
from evalkit_analysis.report.tables import Columns, ReportTable, label_columns


def forced_choice_section(found: Findings, featured: Featured) -> Iterator[Section]:
    """Score each metric by how often it picks what people pick."""
    metrics = found.forced_choice
    if metrics.empty:
        return
    rows = featured.plotted(metrics)
    names = rows["method"] + ", " + rows["criterion"] if "criterion" in rows else rows["method"]
    rows = rows.assign(name=names, value=rows["score"], text=rows["score"].map(numbers.share))
    guides = {"guessing": 0.5}
    columns: Columns = {
        "Method": metrics["method"],
        **label_columns(metrics),
        "2AFC score": metrics["score"].map(numbers.share),
        "95% interval": list(map(numbers.share_interval, metrics["low"], metrics["high"])),
        "Pairs": metrics["triplets"].map(numbers.count),
    }
    if metrics["repeated"].any():
        if len(found.evidence.criteria) < 2:  # each has a ceiling of its own
            guides["human ceiling"] = rows["human_ceiling"].iloc[0]
        columns["Human ceiling"] = metrics["human_ceiling"].map(numbers.share)
    draw = partial(
        interval_plot, rows, title="Choices predicted", axis="2AFC score", guides=guides, percent=True
    )
    caption = (
        f"How often each method picks what people picked. Lines are 95% intervals.{extent(rows, metrics)}"
    )
    yield Section(
        "Prediction",
        "How often does each method pick what people pick?",
        "2AFC",
        "The two-alternative forced choice (2AFC) score is the share of a pair's votes for the method's "
        "own pick, with every pair counting alike. Where pairs were judged more than once, the human ceiling "
        "is what one of the voters would score.",
        [forced_choice_statement(row) for row in metrics.to_dict("records")],
        [ReportFigure("forced_choice", caption, draw)],
        [ReportTable("forced_choice", "2AFC scores.", columns, 1 + len(label_columns(metrics)))],
    )
