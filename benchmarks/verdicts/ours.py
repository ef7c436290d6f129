"""One method against several, with the product's dealing, its test after each HIT, and its dealing again."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.head_to_head.contests import contests_of
from evalkit_analysis.head_to_head.preference import preference_table
from evalkit_analysis.head_to_head.stopping import FEWEST_VOTERS, decided_pairs
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.statistics.verdicts import COMPARED
from evalkit_hits.design import Design, Query
from evalkit_hits.settings import Procedure
from evalkit_hits.tasks.compare import Compare
from tests.support.paths import DATA

Vote = Callable[[int, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Given a worker, and each pair's query and two methods, returns a row of answers for each criterion."""


def _task(methods: int, queries: int, ours: str | None, rng: np.random.Generator) -> Compare:
    names = tuple(map(str, range(methods)))
    asked = [Query(name=str(at), lists={name: (f"{name}/{at}",) for name in names}) for at in range(queries)]
    procedure = Procedure(
        task="compare", pairs=Compare.default_pairs, ours=ours, seed=int(rng.integers(2**31))
    )
    return Compare(Design(procedure=procedure, queries=asked, methods=names, fit_to_queries=True))


def _growing(
    task: Compare, planned: int, vote: Vote, rng: np.random.Generator
) -> Iterator[tuple[Evidence, set]]:
    """Yield a study's evidence and its decided pairs after each HIT, which has a worker of its own."""
    dealer, dealt, parts, decided = task.deal("", rng), [], [], set()
    facts = StudyFacts("", "compare", planned_hits=planned, ours=task.procedure.ours or "")
    while True:
        dealt.append(next(dealer).tolist())
        query, left, right = np.array(dealt[-1]).T[:3]
        shown = {"query": query, "left": left, "right": right, "worker": len(dealt), "hit": len(dealt)}
        for criterion, winner in enumerate(vote(len(dealt), query, left, right)):
            parts.append(pd.DataFrame(shown | {"winner": winner, "criterion": criterion}).astype("str"))
        parts = [pd.concat(parts, ignore_index=True)]
        evidence = Evidence(parts[0], study=facts, compares="methods")
        if (now := decided_pairs(evidence) if len(dealt) >= FEWEST_VOTERS else set()) != decided:
            decided, dealer = now, task.deal_again(dealt, now)
        yield evidence, decided


def deblurring(methods: int) -> list[list[list[Sequence[str]]]]:
    """Return the real answers by photo, left method and right method, for the methods that won most."""
    votes = pd.read_csv(DATA / "deblurring/votes_real_balance_all.csv").set_axis(
        ["photo", "a", "b", "won"], axis=1
    )
    winner, loser = np.where(votes["won"] == 1, [votes["a"], votes["b"]], [votes["b"], votes["a"]])
    best = {method: at for at, method in enumerate(pd.Series(winner).value_counts().index[:methods])}
    answers = [[[[] for _ in best] for _ in best] for _ in range(votes["photo"].nunique())]
    for photo, one, other in zip(pd.factorize(votes["photo"])[0], winner, loser, strict=True):
        if one in best and other in best:
            answers[photo][best[one]][best[other]].append("left")
            answers[photo][best[other]][best[one]].append("right")
    return answers


def votes_to_beat_all(answers, rng: np.random.Generator, *, ours: bool) -> int:
    """Replay a study of the default size until the best method has a verdict against each of the others.

    Its queries are photos drawn with replacement, as many as a study draws by default. A study that reaches
    its size first is extended, up to three times that.
    """
    photos = rng.integers(len(answers), size=Compare.default_targets)
    task = _task(len(answers[0]), len(photos), "0" if ours else None, rng)
    wanted = {frozenset(("0", other)) for other in task.design.methods[1:]}

    def real_answer(photo, left, right):
        while not answers[photo][left][right]:
            photo = rng.integers(len(answers))
        return rng.choice(answers[photo][left][right])

    def vote(worker, query, left, right):
        return [list(map(real_answer, photos[query], left, right))]

    planned = task.default_workers()
    for evidence, decided in _growing(task, planned, vote, rng):
        if wanted <= decided or evidence.relative_size >= 3:
            break
    return len(evidence.votes)


def cries_wolf(rng: np.random.Generator, *, alike: float, hits: int = 30) -> bool:
    """Set ours against four equal methods on three criteria, and tell whether any look has any verdict.

    Each method has its luck in each of 60 queries and with each worker. ``alike`` is that luck's correlation
    between criteria.
    """

    def luck(count, spread):
        shared, own = rng.normal(0, spread, (1, count, 5)), rng.normal(0, spread, (3, count, 5))
        return alike**0.5 * shared + (1 - alike) ** 0.5 * own

    quality, taste = luck(60, 1), luck(hits + 1, 0.4)

    def vote(worker, query, left, right):
        lead = (
            quality[:, query, left]
            - quality[:, query, right]
            + taste[:, worker, left]
            - taste[:, worker, right]
        )
        return np.where(rng.random(lead.shape) < expit(lead), "left", "right")

    for _, (evidence, _) in zip(range(hits), _growing(_task(5, 60, "0", rng), hits, vote, rng), strict=False):
        if (
            preference_table(evidence, contests_of(evidence), AnalysisSettings())["verdict"]
            .isin(COMPARED)
            .any()
        ):
            return True
    return False
