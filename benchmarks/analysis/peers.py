"""The peers' side of the analysis benchmark, run in their own environment."""

import numpy as np

from benchmarks.analysis.inputs import KS, graded, serve, votes


def centred(logs):
    return logs - logs.mean(axis=-1, keepdims=True)


def as_lists(left, right, won):
    import evalica

    return left.tolist(), right.tolist(), [evalica.Winner.X if each else evalica.Winner.Y for each in won]


def strengths(groups):
    import choix
    import evalica

    drawn = votes(groups, 50, 10_000)
    lists = [as_lists(*group) for group in drawn]
    decided = [(np.where(won, left, right), np.where(won, right, left)) for left, right, won in drawn]

    def dense(winner, loser):
        wins = np.bincount(winner * 50 + loser, minlength=2500).reshape(50, 50).astype(float)
        return centred(choix.ilsr_pairwise_dense(wins))

    def listed(group):
        return centred(np.log(evalica.bradley_terry(*group).scores.sort_index().to_numpy()))

    return {
        "choix, dense": lambda: [dense(*group) for group in decided],
        "evalica": lambda: [listed(group) for group in lists],
    }


def svm(groups):
    from scipy import sparse
    from sklearn.svm import LinearSVC

    dense = [(np.eye(30)[left] - np.eye(30)[right], won) for left, right, won in votes(groups, 30, 2000)]
    rows = [(sparse.csr_matrix(differences), won) for differences, won in dense]

    def fits(problems):
        return [LinearSVC(C=1, fit_intercept=False).fit(*problem).coef_[0] for problem in problems]

    return {"LinearSVC, dense": lambda: fits(dense), "LinearSVC, CSR": lambda: fits(rows)}


def intervals(resamples):
    import evalica

    lists = as_lists(*votes(1, 50, 10_000)[0])

    def percentiles():
        found = evalica.bootstrap(
            evalica.bradley_terry,
            *lists,
            n_resamples=resamples,
            bootstrap_method="percentile",
            random_state=0,
        )
        logs = np.log(found.distribution.sort_index(axis="columns").to_numpy())
        return np.quantile(centred(logs), (0.025, 0.975), axis=0)

    return {"evalica, percentile": percentiles}


def with_ties(grades, scores):
    from sklearn.metrics import ndcg_score

    return {"scikit-learn": lambda: [ndcg_score(grades, scores, k=k) for k in KS]}


def scored(queries):
    import pytrec_eval
    import ranx

    grades, scores = graded(queries, tied=False)
    qrels, run = (
        {
            f"q{at}": {f"d{item}": value for item, value in enumerate(row)}
            for at, row in enumerate(table.tolist())
        }
        for table in (grades, scores)
    )
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut." + ",".join(map(str, KS))})
    judged, ranked = ranx.Qrels(qrels), ranx.Run(run)

    def trec():
        each = evaluator.evaluate(run).values()
        return [np.mean([query[f"ndcg_cut_{k}"] for query in each]) for k in KS]

    return with_ties(grades, scores) | {
        "pytrec_eval": trec,
        "ranx, warm": lambda: list(ranx.evaluate(judged, ranked, [f"ndcg@{k}" for k in KS]).values()),
    }


if __name__ == "__main__":
    serve(
        {
            "strengths": strengths,
            "svm": svm,
            "intervals": intervals,
            "ndcg": scored,
            "tied": lambda queries: with_ties(*graded(queries, tied=True)),
        }
    )
