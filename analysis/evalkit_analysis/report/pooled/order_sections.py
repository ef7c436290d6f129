"""The sections on each method's finding and ordering, which are tested ring by ring."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from evalkit_analysis.figures.intervals import interval_plot
from evalkit_analysis.figures.labels import labels
from evalkit_analysis.figures.rings import (
    MARKED_QUERIES,
    MOST_SECTORS,
    TITLE_LETTERS,
    Words,
    levels,
    ring_plot,
)
from evalkit_analysis.pooled.findings import PooledFindings
from evalkit_analysis.report import numbers
from evalkit_analysis.report.parts import Featured, ReportFigure, Section, extent, in_natural_order
from evalkit_analysis.report.pooled.conclusions import agreement_statements, overall_statements
from evalkit_analysis.report.tables import (
    MOST_ROWS,
    Columns,
    Marked,
    ReportTable,
    pair_columns,
    tone_of,
    verdict_columns,
)
from evalkit_analysis.statistics.verdicts import NO_VERDICT, NO_VOTES

MARKS = {"for": "**", "for-weak": "*", "against": "××", "against-weak": "×", "none": ""}
MARKS_KEY = "** is a verdict for the method and ×× one against it; * and × are suggestive."
_ADAPTIVE_KEY = "Pairs were chosen adaptively, so these shares lie nearer 50% than they would on all pairs."


def order_sections(found: PooledFindings, featured: Featured) -> Iterator[Section]:
    """Ask whether each method finds the right images, whether it orders them well, and which does better."""
    tests = found.tests
    if len(tests.retrieval):
        yield Section(
            "Finding",
            "Does each method find closer images than chance?",
            "People voted on pairs from each query's pool: the candidates that were retrieved, and a few "
            "drawn at random. A method can find the right images and still put them in no useful order.",
            tag="retrieval",
            statements=overall_statements(found, "retrieval"),
            tables=[_overall_table(found, "retrieval", "finding", "Votes won against random images.")],
        )
    if len(tests.rings):
        yield Section(
            "Order",
            "Do people agree with each method's order?",
            "A vote is consistent with a method if it goes to the candidate that the method ranks higher. "
            "Agreement is the share of such votes, and guessing gets 50%. It is tested on a method's "
            "top 5, top 10 and so on, which the plots draw as rings. The verdict over all queries is for the "
            "outermost ring.",
            tag="H2 and H3 of Scheirer et al.",
            statements=[
                *overall_statements(found, "H2/H3"),
                *(one for one in agreement_statements(found) if one.figures),
            ],
            figures=[*_agreement_figure(found, featured), *_ring_figures(found, featured)],
            tables=[
                _overall_table(found, "H2/H3", "order", "Agreement among retrieved candidates."),
                _rings_table(found),
            ],
        )
    if len(tests.contrasts):
        yield Section(
            "Better order",
            "Which method orders better?",
            "This compares two methods' agreement on the same candidates, in percentage points. A lead can "
            "hold over all queries and yet be too small to show in any one.",
            tag="H4 of Scheirer et al.",
            statements=overall_statements(found, "H4"),
            figures=list(_contrast_figures(found, featured)),
            tables=[_differences_table(found)],
        )


def featured_rings(found: PooledFindings, featured: Featured) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield the name, the title and the rows of each method's ring plot."""
    short = dict(zip(featured.methods, labels(featured.methods, TITLE_LETTERS), strict=True))
    rings = found.tests.rings
    for method in filter(featured.has_method, featured.methods):
        yield f"rings-{method}", short[method], _lined_up(found, rings[rings["method"] == method])


def featured_contrasts(found: PooledFindings, featured: Featured) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield the name, the title and the rows of each pair's ring plot."""
    short = dict(zip(featured.methods, labels(featured.methods, TITLE_LETTERS // 2 - 2), strict=True))
    for pair, rows in found.tests.contrasts.groupby(["method", "baseline"]):
        if featured.has_pair(pair):
            method, baseline = map(str, pair)
            title = f"{method} vs {baseline}"
            if len(title) > TITLE_LETTERS:
                title = f"{short[method]} vs {short[baseline]}"
            yield f"contrasts-{method}-vs-{baseline}", title, _lined_up(found, rows)


def _lined_up(found: PooledFindings, rows: pd.DataFrame) -> pd.DataFrame:
    return in_natural_order(found.tests.by_study_ring(rows))


def _ring_figure(name: str, title: str, rows: pd.DataFrame, leads: pd.Series, words: Words) -> ReportFigure:
    cells = rows.assign(
        level=levels(rows["p_adjusted"], leads, blank=rows["verdict"].isin([NO_VOTES, NO_VERDICT]))
    )
    caption = f"{title}: each slice is a query, and each ring a longer top n, from the centre outwards. "
    caption += "Dark cells are verdicts, and pale ones suggestive."
    if rows["query"].nunique() > MARKED_QUERIES:
        caption += " Queries are sorted by their evidence."
    if rows["query"].nunique() > MOST_SECTORS:
        caption += f" The {MOST_SECTORS} that are drawn are evenly spaced in that order."
    return ReportFigure(name, caption, partial(ring_plot, cells, title=title, words=words))


def _ring_figures(found: PooledFindings, featured: Featured) -> Iterator[ReportFigure]:
    words = Words("Do people agree with its order?", "consistent", "contradicted")
    for name, title, rows in featured_rings(found, featured):
        yield _ring_figure(name, title, rows, rows["tested_share"] - 0.5, words)


def _contrast_figures(found: PooledFindings, featured: Featured) -> Iterator[ReportFigure]:
    words = Words("Does the first order better than the second?", "better", "worse")
    for name, title, rows in featured_contrasts(found, featured):
        yield _ring_figure(name, title, rows, rows["tested_difference"], words)


def _overall(found: PooledFindings, hypothesis: str) -> pd.DataFrame:
    return found.tests.overall_of(hypothesis).sort_values("effect", ascending=False, kind="stable")


def _agreement_figure(found: PooledFindings, featured: Featured) -> Iterator[ReportFigure]:
    if featured.figure != "agreement":
        return
    methods = _overall(found, "H2/H3")
    rows = featured.plotted(methods)
    rows = rows.assign(name=rows["method"], value=rows["effect"], text=rows["effect"].map(numbers.share))
    title, axis = "Votes that go the method's way", f"Agreement in the top {rows['top'].max()}"
    caption = f"Agreement is a mean over queries. Lines are 95% intervals.{extent(rows, methods)}"
    if found.study.adaptive:
        caption += f" {_ADAPTIVE_KEY}"
    draw = partial(interval_plot, rows, title=title, axis=axis, guides={"guessing": 0.5}, percent=True)
    yield ReportFigure("agreement", caption, draw)


def _overall_table(found: PooledFindings, hypothesis: str, name: str, caption: str) -> ReportTable:
    rows = _overall(found, hypothesis)
    columns: Columns = {
        "Method": rows["method"],
        **verdict_columns(rows, "effect", numbers.TESTED[hypothesis]),
        "Queries": rows["queries"].map(numbers.count),
    }
    return ReportTable(name, caption, columns, key=_ADAPTIVE_KEY if found.study.adaptive else "")


def _differences_table(found: PooledFindings) -> ReportTable:
    pairs = _overall(found, "H4").sort_values("p_adjusted", kind="stable")
    columns = pair_columns(pairs.head(MOST_ROWS), "effect", numbers.TESTED["H4"])
    caption = "Differences in agreement, in percentage points."
    return ReportTable("order-differences", caption, columns, names=2, total=len(pairs), sources=("overall",))


def _rings_table(found: PooledFindings) -> ReportTable:
    """Lay out a row for each query and method, and a column a ring."""
    rings = _lined_up(found, found.tests.rings)
    number = rings.groupby(["query", "method"], sort=False).ngroup()
    cells: dict[tuple[str, str], dict[int, Marked]] = {}
    for row in rings[number < MOST_ROWS].to_dict("records"):
        tone = tone_of(row["p_adjusted"], row["verdict"], in_favour=row["tested_share"] > 0.5)
        share = (
            "" if found.study.adaptive or row["verdict"] == NO_VOTES else numbers.share(row["tested_share"])
        )
        cell = Marked(f"{share} {MARKS[tone]}".strip() or "–", tone)
        cells.setdefault((row["query"], row["method"]), {})[row["top"]] = cell
    columns: Columns = {"Query": [query for query, _ in cells], "Method": [method for _, method in cells]}
    for top in sorted(rings["top"].unique()):
        columns[f"Top {top}"] = [row.get(top, "") for row in cells.values()]
    key = MARKS_KEY
    if rings.groupby("query")["top"].max().nunique() > 1:
        key += " A smaller pool's last figure is for all of that pool."
    caption = "Agreement among retrieved candidates, query by query."
    return ReportTable(
        "order-by-query", caption, columns, names=2, key=key, total=number.max() + 1, sources=("rings",)
    )
