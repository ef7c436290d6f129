"""H4 in one query: does a method order the pool better than its baseline?"""

from functools import partial

from evalkit_analysis.base.arrays import Floats, Mask
from evalkit_analysis.pooled.inference.fast_statistics import ContrastStatistic
from evalkit_analysis.pooled.inference.monte_carlo import MonteCarloP, coin_flips
from evalkit_analysis.pooled.inference.query_votes import QueryVotes
from evalkit_analysis.pooled.inference.rings import Places, ring_tops
from evalkit_analysis.pooled.inference.shared_pool import TILT_NOTE, ZScore, directional_p
from evalkit_analysis.pooled.inference.shares import WIDE_NOTE, Effect
from evalkit_analysis.settings import AnalysisSettings

_SINGLE_PRECISION = 2e-6


def contrast_test(
    votes: QueryVotes,
    method: Places,
    baseline: Places,
    difference: Effect,
    guard: ZScore | None,
    settings: AnalysisSettings,
) -> MonteCarloP:
    """Return each ring's two-sided p-value for a method against its baseline, by a paired permutation test.

    Statistic: the method's share of consistent votes less the baseline's, each in its own ring, between
    retrieved candidates.

    Null: the two methods are exchangeable. Each candidate's two ranks are swapped at random and the pool is
    ranked again, as Venkatraman and Begg (1996) do to compare two ROC curves.

    The effect must also pass two checks, as in an intersection-union test (Berger, 1982). The p-value is
    above 0.05 wherever the interval of ``difference`` holds zero, and never below that of ``guard``:
    the `sure_picks_contrast_z` of a pool that further methods helped to fill.
    """
    tops = ring_tops(settings)
    statistic = ContrastStatistic(votes.wins, votes.retrieved, method, baseline, settings.ring_rule)
    swapped = partial(_swapped, statistic, tops, settings.seed)
    floors = {WIDE_NOTE: difference.p_floor}
    if guard is not None:
        floors[TILT_NOTE] = directional_p(guard.score, difference.value)
    return MonteCarloP(difference.value, swapped, floors, rounding=_SINGLE_PRECISION)


def _swapped(statistic: ContrastStatistic, tops: Floats, seed: int, block: int, rings: Mask) -> Floats:
    return statistic.redrawn(coin_flips(seed, len(statistic.wins), block), tops[rings])
