"""evalkit's side of the analysis benchmark. Every job starts from one array entry a vote."""

import numpy as np

from benchmarks.analysis.inputs import KS, graded, serve, votes
from evalkit_analysis.ndcg import ndcg
from evalkit_analysis.pooled.truth.resample import Refit, bootstrap, voters_of
from evalkit_analysis.statistics.fit import bradley_terry, fit, ranking_svm
from evalkit_analysis.statistics.models import bradley_terry_model
from evalkit_analysis.statistics.pair_counts import win_matrix
from evalkit_analysis.tally import tally_of


def strengths(groups):
    drawn = [(left, right, won.astype(float)) for left, right, won in votes(groups, 50, 10_000)]
    return {"evalkit": lambda: [bradley_terry(win_matrix(*group, 50), prior=0) for group in drawn]}


def svm(groups):
    drawn = [(left, right, won.astype(float)) for left, right, won in votes(groups, 30, 2000)]
    return {"evalkit": lambda: [ranking_svm(win_matrix(*group, 30)) for group in drawn]}


def intervals(resamples):
    ((left, right, won),) = votes(1, 50, 10_000)

    def over(workers):
        names = np.arange(workers).astype(str)
        voters = voters_of(
            tally_of(np.arange(50), left, right, won * 1.0, names, np.arange(10_000) % workers)
        )
        groups = voters.pairs.groups()
        model = bradley_terry_model(groups, 0)
        scores = fit(voters.pairs, model, groups)
        fits = bootstrap(Refit(voters, model, scores), resamples=resamples, rng=np.random.default_rng(0))
        return np.quantile(fits, (0.025, 0.975), axis=0)

    return {"votes": lambda: over(1), "100 workers": lambda: over(100)}


def scored(queries, *, tied=False):
    grades, scores = graded(queries, tied=tied)
    gain = grades.astype(float)
    return {"evalkit": lambda: ndcg(gain, scores, KS).mean(axis=0)}


if __name__ == "__main__":
    serve(
        {
            "strengths": strengths,
            "svm": svm,
            "intervals": intervals,
            "ndcg": scored,
            "tied": lambda queries: scored(queries, tied=True),
        }
    )
