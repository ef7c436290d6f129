"""One method against several, with the product's dealing, its test after each HIT, and its dealing again."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from evalkit_analysis.evidence import Evidence, StudyFacts
from evalkit_analysis.head_to_head.contests import contests_of
from evalkit_analysis.head_to_head.preference import preference_table
from evalkit_analysis.head_to_head.stopping import decided_pairs
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.statistics.verdicts import COMPARED
from evalkit_hits.design import Design, Query
from evalkit_hits.settings import Procedure
from evalkit_hits.tasks.compare import Compare
from tests.support.paths import DATA

Vote = Callable[[int, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Given a worker, and each pair's query and two methods, returns a row of answers for each criterion."""
_ANSWERS = ("right", "left")
_COLUMNS = ("query", "left", "right", "winner", "worker", "hit", "criterion")


def compare_task(methods: int, queries: int, ours: str | None, rng: np.random.Generator) -> Compare:
    names = tuple(map(str, range(methods)))
    asked = [Query(name=str(at), lists={name: (f"{name}/{at}",) for name in names}) for at in range(queries)]
    procedure = Procedure(
        task="compare", pairs=Compare.default_pairs, ours=ours, seed=int(rng.integers(2**31))
    )
    return Compare(Design(procedure=procedure, queries=asked, methods=names, fit_to_queries=True))


class GrowingStudy:
    """A study that grows HIT by HIT, each with a worker of its own."""

    def __init__(self, task: Compare, planned: int, vote: Vote, rng: np.random.Generator):
        self._task, self._vote, self._dealer = task, vote, task.deal("", rng)
        self._facts = StudyFacts("", "compare", planned_hits=planned, ours=task.procedure.ours or "")
        self._dealt, self._rows, self.decided = [], [], set()

    def add_hit(self) -> None:
        self._dealt.append(next(self._dealer).tolist())
        hit, shown = len(self._dealt), np.array(self._dealt[-1]).T[:3]
        for criterion, answers in enumerate(self._vote(hit, *shown)):
            self._rows.append(
                np.vstack([*shown, answers, np.tile([[hit], [hit], [criterion]], len(answers))])
            )

    def evidence(self) -> Evidence:
        codes = dict(zip(_COLUMNS, np.hstack(self._rows), strict=True))
        names = {
            name: _ANSWERS if name == "winner" else map(str, range(each.max() + 1))
            for name, each in codes.items()
        }
        votes = {name: pd.Categorical.from_codes(codes[name], list(names[name])) for name in codes}
        return Evidence(pd.DataFrame(votes), study=self._facts, compares="methods")

    def spare(self, decided: set) -> None:
        if decided != self.decided:
            self.decided, self._dealer = decided, self._task.deal_again(self._dealt, decided)


def deblurring(methods: int) -> list[list[list[Sequence[int]]]]:
    """Return the best methods' real answers by photo, left method and right method. 1 is for the left."""
    votes = pd.read_csv(DATA / "deblurring/votes_real_balance_all.csv").set_axis(
        ["photo", "a", "b", "won"], axis=1
    )
    winner, loser = np.where(votes["won"] == 1, [votes["a"], votes["b"]], [votes["b"], votes["a"]])
    best = {method: at for at, method in enumerate(pd.Series(winner).value_counts().index[:methods])}
    answers = [[[[] for _ in best] for _ in best] for _ in range(votes["photo"].nunique())]
    for photo, one, other in zip(pd.factorize(votes["photo"])[0], winner, loser, strict=True):
        if one in best and other in best:
            answers[photo][best[one]][best[other]].append(1)
            answers[photo][best[other]][best[one]].append(0)
    return answers


def evenly_spaced(methods: int) -> list[list[list[Sequence[int]]]]:
    """Simulate answers like those of `deblurring`, for methods that lie 0.6 log odds apart.

    Each has its luck, with a spread of 1, on each of 1,000 photos. No default was tuned on these.
    """
    rng = np.random.default_rng(0)
    quality = rng.normal(-0.6 * np.arange(methods), 1, (1000, methods))
    chance = expit(quality[:, :, None] - quality[:, None, :])
    return (rng.random((*chance.shape, 5)) < chance[..., None]).astype(int).tolist()


def votes_to_beat_all(answers, rng: np.random.Generator, *, ours: bool) -> int:
    """Replay a study of the default size until the best method has a verdict against each of the others.

    Its queries are photos drawn with replacement, as many as a study draws by default. A study that reaches
    its size first is extended, up to three times that.
    """
    photos = rng.integers(len(answers), size=Compare.default_targets)
    task = compare_task(len(answers[0]), len(photos), "0" if ours else None, rng)
    wanted = {frozenset(("0", other)) for other in task.design.methods[1:]}

    def real_answer(photo, left, right):
        while not answers[photo][left][right]:
            photo = rng.integers(len(answers))
        return rng.choice(answers[photo][left][right])

    def vote(worker, query, left, right):
        return [list(map(real_answer, photos[query], left, right))]

    study = GrowingStudy(task, task.default_workers(), vote, rng)
    while True:
        study.add_hit()
        evidence = study.evidence()
        study.spare(decided_pairs(evidence))
        if wanted <= study.decided or evidence.relative_size >= 3:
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
        return rng.random(lead.shape) < expit(lead)

    study = GrowingStudy(compare_task(5, 60, "0", rng), hits, vote, rng)
    for _ in range(hits):
        study.add_hit()
        evidence = study.evidence()
        table = preference_table(evidence, contests_of(evidence), AnalysisSettings())
        if table["verdict"].isin(COMPARED).any():
            return True
    return False
