"""The tables that go into a paper: methods by criteria and by categories, with intervals and marks."""

import math

import numpy as np
import pandas as pd

from evalkit_analysis.base.wording import counted
from evalkit_analysis.head_to_head.findings import HeadToHeadFindings
from evalkit_analysis.head_to_head.first_place import winners
from evalkit_analysis.report import numbers
from evalkit_analysis.report.tables import Columns, Marked, ReportTable, tone_of
from evalkit_analysis.statistics.verdicts import COMPARED, LEVEL, NO_VOTES

MARKS = dict(zip(COMPARED, "↑↓", strict=True))
_MOST_ACROSS = 4


def about_marks(pairs: pd.DataFrame) -> str:
    """Explain for a caption the `MARKS` of one method's pairs."""
    method = pairs["method"].iloc[0]
    said = f"↑: {method} is preferred; ↓: the other is (adjusted p ≤ {LEVEL})."
    if pairs["forfeits"].any():
        said = f"↑: {method} wins, with missing results as losses; ↓: it loses (adjusted p ≤ {LEVEL})."
    if "confounded" in pairs and pairs["confounded"].any():
        said += " Some pairs were mostly shown one way round, so a lead there may be a side bias."
    return said


def sample_size(found: HeadToHeadFindings, method: str | None = None) -> str:
    """Count for a caption the votes, workers and queries behind all results, or those of one ``method``."""
    votes = found.evidence.votes
    if method is not None:
        votes = votes[votes["left"].eq(method) | votes["right"].eq(method)]
    is_automatic = votes.get("automatic", pd.Series(False, votes.index))
    cast, unasked = votes[~is_automatic], votes["winner"][is_automatic]
    workers = len(set(cast["worker"].unique()) - {""}) if "worker" in cast else 0
    who = f" by {counted(workers, 'worker')}" if workers else ""
    said = f"From {counted(len(cast), 'vote')}{who} on {numbers.queries(votes['query'].nunique())}"
    if ties := int(unasked.eq("tie").sum()):
        said += f", and {counted(ties, 'tie')} of identical results"
    if forfeits := len(unasked) - ties:
        said += f", and {counted(forfeits, 'comparison')} lost by a method that had no result"
    return f"{said}."


def capitalised(label: str) -> str:
    """Make a heading of a criterion or a category."""
    return label[:1].upper() + label[1:]


def shares_table(found: HeadToHeadFindings, pairs: pd.DataFrame, rivals: list[str]) -> ReportTable:
    """Give one method's share against each of its ``rivals``, from rows of `preference` or `categories`."""
    method, rows = pairs["method"].iloc[0], pairs[pairs["verdict"] != NO_VOTES]
    cells = [
        Marked(
            f"{100 * row['share']:.1f}{MARKS.get(row['verdict'], '')}",
            tone_of(row["p_adjusted"], row["verdict"], in_favour=row["share"] > 0.5),
            aside=f"[{math.floor(100 * row['low'])}, {math.ceil(100 * row['high'])}]",
        )
        for row in rows.to_dict("records")
    ]
    by_category = "category" in rows
    scope = " in each category" if by_category else " on each criterion" if "criterion" in rows else ""
    secondary = "This is a secondary analysis, with its own correction of p-values. " if by_category else ""
    rows = rows.assign(name=rows["baseline"], cell=np.array(cells))
    columns, names = _grid(rows, rivals, "Against", "Win share")
    return ReportTable(
        "by-category" if by_category else "by-criterion",
        f"Win share of {method} against each method{scope}.",
        columns,
        names=names,
        key="Values are percentages, with a tie as half a win and the 95% interval in brackets. "
        f"{about_marks(rows)} {secondary}{sample_size(found, method)}",
    )


def scores_table(found: HeadToHeadFindings, methods: list[str]) -> ReportTable:
    """Give every method's score on every criterion, where all pairs met."""
    board, pairs = found.board.leaderboard, found.pairs
    winner = winners(pairs)
    wins = pairs.loc[winner.index].groupby(["criterion", winner]).size()
    cells = []
    for row in board.to_dict("records"):
        score, low, high = (numbers.decimal(row[name], 2) for name in ("score", "low", "high"))
        beats_all = wins.get((row["criterion"], row["method"])) == len(methods) - 1
        text, tone = (f"{score}↑", "for") if beats_all else (score, "none")
        cells.append(Marked(text, tone, aside=f"[{low}, {high}]"))
    rows = board.assign(name=board["method"], cell=np.array(cells))
    columns, names = _grid(rows, methods, "Method", "Score")
    return ReportTable(
        "by-criterion",
        "Bradley–Terry score of each method on each criterion.",
        columns,
        names=names,
        key="Scores are log-odds, with the 95% interval in brackets; higher is better. ↑: preferred to every "
        f"other method (adjusted p ≤ {LEVEL}). {sample_size(found)}",
    )


def _grid(rows: pd.DataFrame, methods: list[str], heading: str, quantity: str) -> tuple[Columns, int]:
    """Lay out each ``cell`` by its labels and its method's ``name``, and count the columns that name a row.

    Categories, or else criteria, go across, unless they are many and the methods are fewer.
    """
    labels = {
        name.capitalize(): rows[name].map(capitalised) for name in ("criterion", "category") if name in rows
    }
    labels = labels or {"": pd.Series(quantity, rows.index)}
    keys = {name: pd.Categorical(cells, cells.unique()) for name, cells in labels.items()}
    across = list(keys)[-1]
    if labels[across].nunique() > max(_MOST_ACROSS, len(methods)):
        across = heading
    keys[heading] = pd.Categorical(rows["name"], methods).remove_unused_categories()
    table = pd.DataFrame(keys).assign(cell=rows["cell"].to_numpy())
    down = [name for name in keys if name != across]
    grid = table.pivot(index=down, columns=across, values="cell").sort_index().fillna("–")
    # A method or a label may have a heading's name.
    names = {name + " " * (name in grid): grid.index.get_level_values(name) for name in down}
    return {**names, **{str(name): grid[name] for name in grid}}, len(names)
