"""Choose a size from the simulated ones, and say in plain words what helps and what cannot."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pandas as pd

from evalkit.planning.forecasts import ENDLESS
from evalkit_analysis.base.wording import counted
from evalkit_hits.budget import money

QUESTIONS = {
    "H1": "which method people prefer",
    "H2/H3": "whether people agree with its order",
    "retrieval": "whether its results beat random images",
    "H4": "which method orders better",
}
Size = Mapping[Any, Any]


@dataclass(frozen=True)
class Goal:
    """What a size should reach, by its column, and what it may cost. ``unit`` is what `workers` counts."""

    wanted: dict[str, float]
    power: float
    measure: str
    budget: Decimal | None
    currency: str
    unit: str


def recommend(sizes: pd.DataFrame, goal: Goal) -> Size | None:
    """Return the smallest affordable size that meets the goal, or else nearly the best that one can do."""
    affordable = sizes if goal.budget is None else sizes[sizes["cost"] <= float(goal.budget)]
    if affordable.empty:
        return None
    shortfall = (pd.Series(goal.wanted) - affordable[list(goal.wanted)]).clip(lower=0).sum(axis="columns")
    # Short of the goal, the last two points are not worth any price.
    near = affordable[shortfall <= (shortfall.min() + 0.02 if shortfall.min() else 0)]
    return near.sort_values(["votes", "queries"]).to_dict("records")[0]


def describe(size: Size, goal: Goal) -> str:
    """Put a size into words: what it takes and what it gives."""
    cost = f", {money(Decimal(str(size['cost'])), goal.currency)}" if size["cost"] else ""
    chances = [
        f"{size[name]:.0%} for {question} ({name})" for name, question in QUESTIONS.items() if name in size
    ]
    truth = f" The crowd's ranking scores {size['ndcg']:.2f} of 1 ({goal.measure})." if "ndcg" in size else ""
    groups = f" in {size['groups']:,} groups" if "groups" in size else ""
    return (
        f"{_queries(size['queries'])}{groups}, {size['workers']:,} {goal.unit}, "
        f"{counted(size['pairs'], 'pair')} a HIT ({size['votes']:,} votes, {size['hours']:,.1f} hours of "
        f"work{cost}). The chance of a verdict is {', '.join(chances)}.{truth}"
    )


def recommendation(size: Size | None, sizes: pd.DataFrame, written: Size, goal: Goal) -> str:
    """Word the choice of `recommend`."""
    if size is None:
        least = money(Decimal(str(sizes["cost"].min())), goal.currency)
        return f"The budget buys no study worth running: the smallest size considered costs {least}."
    aim = f"{goal.power:.0%} power" + (
        f" and {goal.measure} {goal.wanted['ndcg']:g}" if "ndcg" in size else ""
    )
    within = "" if goal.budget is None else f" within {money(goal.budget, goal.currency)}"
    opening = f"No size{within or ' considered'} reaches {aim}. The nearest is"
    if all(size[name] >= least for name, least in goal.wanted.items()):
        opening = f"Recommended, as the smallest size with {aim}{within}"
    more = size["queries"] - written["queries"]
    where = f", in {size['groups'] - written['groups']:,} new groups" if "groups" in size else ""
    return f"{opening}: {describe(size, goal)}" + (
        f" Add {_queries(more)} to the study{where}." if more > 0 else ""
    )


def limits(power: pd.DataFrame, queries: int, goal: Goal) -> Iterator[str]:
    """Say where more votes cannot help. ``power`` has the planned method's rows at the widest ring."""
    for name, rows in power[power["workers"] == ENDLESS].groupby("hypothesis", sort=False):
        best, enough = (
            rows[rows["queries"] == queries].iloc[0],
            rows["queries"][rows["overall"] >= goal.power],
        )
        if best["overall"] < goal.power:
            cure = f"The effect is too small even for {rows['queries'].max():,} queries."
            if len(enough):
                cure = f"More queries can: it takes about {enough.min():,}."
            yield (
                f"More votes cannot settle {QUESTIONS[str(name)]} ({name}). With any number of workers, "
                f"{_queries(queries)} would give at most a {best['overall']:.0%} chance. {cure}"
            )
        if best.get("each", 1) < goal.power:
            yield (
                f"With any number of workers, {best['each']:.0%} of single queries get their own verdict on "
                f"{name} (top {best['top']}). Their images are the limit, so only larger pools would help."
            )


def cheapest_task(sizes: pd.DataFrame, as_compare: Mapping[tuple[int, int], float], goal: Goal) -> str:
    """Say which task answers the study's question with the fewest votes."""
    if "H1" in sizes:
        return (
            "To learn which method people prefer, this head-to-head design takes the fewest votes. "
            "`task: similarity` takes many more; it tests a method's order and makes a ground truth."
        )
    pooled = "It takes this task to test a method's order, or to make a ground truth."
    if not as_compare:
        return f"{pooled} To learn only which of two methods is better, `task: compare` is usually cheaper."
    enough = [size for size, power in as_compare.items() if power >= goal.power]
    here = sizes["votes"][sizes["H4"] >= goal.power]
    if not enough:
        return f"The two methods' top results are too alike for `task: compare` to tell apart. {pooled}"
    queries, votes = enough[0]
    if len(here) and here.min() <= votes:
        return f"This task is also the cheapest way to learn which method is better: {here.min():,} votes."
    instead = f"this task takes {here.min():,}" if len(here) else "no size of this task does"
    return (
        f"To learn only which method is better, use `task: compare`. It has a {goal.power:.0%} chance with "
        f"about {votes:,} votes over {queries:,} queries, where {instead}. {pooled}"
    )


def _queries(count: int) -> str:
    return counted(count, "query", "queries")
