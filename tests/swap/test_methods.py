from dataclasses import replace

import numpy as np
import pytest
import snowballstemmer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.svm import LinearSVC

from evalkit.files.features import unit_rows
from evalkit.swap import detectors, discovery
from evalkit.swap.attributes import attribute_table, fit_attributes
from evalkit.swap.baselines import fit_alignment
from evalkit.swap.corpus import Corpus, Images
from evalkit.swap.itml import caption_constraints, learn_metric
from evalkit.swap.methods import METHODS
from evalkit.swap.ratings import correlate_ratings
from evalkit.swap.text import STOP_WORDS, count_words, stems, tf_idf
from evalkit.swap.training import Training, tune
from tests.support.planted_corpus import objective


def test_stems_drop_stop_words_and_endings():
    assert stems("The 2 Dogs are running on a beach.") == ["dog", "run", "beach"]
    assert STOP_WORDS == ENGLISH_STOP_WORDS


def test_tf_idf_equals_scikit_learns_vectoriser():
    captions = [["Dogs running", "A dog runs in snow"], ["A cat in the snow"], ["Cats sleeping", "the"]]
    captions.append(["of the"])
    stem = snowballstemmer.stemmer("english").stemWords
    theirs = TfidfVectorizer(
        analyzer=lambda t: stem([w for w in t.lower().split() if w not in ENGLISH_STOP_WORDS])
    )
    expected = theirs.fit_transform(map(" ".join, captions)).toarray()
    assert tf_idf(count_words(captions)).toarray() == pytest.approx(expected, abs=1e-6)


def test_text_similarity_follows_peoples_ratings(data):
    found = correlate_ratings(
        captions=data / "coco-captions" / "captions_val2017.json",
        ratings=data / "coco-similarity-ratings" / "sis_val2017_subset.csv",
    )
    assert (found.pairs, found.skipped) == (1226, 0)
    assert found.spearman > 0.7


def test_subspace_alignment_is_the_papers_formula(corpus):
    cats, dogs = (corpus.images.take(corpus.rows_of(label)) for label in (0, 1))
    source, target = (PCA(8, svd_solver="full").fit(side.features).components_.T for side in (cats, dogs))
    expected = cats.features @ source @ source.T @ target @ target.T @ dogs.features.T
    scorer = fit_alignment(Training(corpus), dimensions=8, centred=False)
    assert scorer(cats, dogs) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_itml_reaches_the_metric_of_davis_bregman_projections(seed):
    rng = np.random.default_rng(seed)
    differences, similar = rng.normal(size=(30, 4)), rng.random(30) < 0.5
    metric, duals, bounds = np.eye(4), np.zeros(30), np.where(similar, 1.0, 8.0)
    for _ in range(300):
        for at, (row, sign) in enumerate(zip(differences, np.where(similar, 1, -1), strict=True)):
            distance = row @ metric @ row
            step = min(duals[at], sign / 2 * (1 / distance - 1 / bounds[at]))
            bounds[at] /= 1 + sign * step * bounds[at]
            duals[at] -= step
            metric += sign * step / (1 - sign * step * distance) * np.outer(metric @ row, metric @ row)
    assert learn_metric(differences, similar, near=1, far=8, slack=1) == pytest.approx(metric, abs=5e-3)


def test_constraints_are_the_other_classes_three_nearest_and_farthest_captions(corpus):
    pairs, text = caption_constraints(Training(corpus)), (corpus.text @ corpus.text.T).toarray()
    assert len(pairs.first) == 6 * 400
    for row in (0, 1, 77):
        others = np.sort(text[row, corpus.images.labels != corpus.images.labels[row]])
        for similar, expected in ((True, others[-3:]), (False, others[:3])):
            chosen = pairs.second[(pairs.first == row) & (pairs.similar == similar)]
            assert np.sort(text[row, chosen]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("count", "size", "share"), [(200, 300, 0.1), (300, 8, 0.3), (150, 40, 0.9), (90, 60, 0.03)]
)
@pytest.mark.parametrize("steps", [60, 0])
def test_detectors_equal_a_tightly_converged_linear_svc(count, size, share, steps, monkeypatch):
    monkeypatch.setattr(detectors, "_STEPS", steps)
    rng = np.random.default_rng(count)
    features = unit_rows(rng.normal(0.5, 1, (count, size)))
    features[-5:] = features[:5]
    hidden = features[:, 0] + rng.normal(0, 0.1, count)
    positive = hidden > np.quantile(hidden, 1 - share)
    svm = LinearSVC(C=100, class_weight="balanced", dual=False, tol=1e-10).fit(features, positive)
    best = objective(np.append(svm.coef_, svm.intercept_), features, positive)
    found = objective(detectors.Detectors(features).train(positive), features, positive)
    assert found == pytest.approx(best, rel=1e-3 if steps else 0.05)


def test_algorithm_1_adds_merges_and_drops():
    places = np.array([0, 0.05, 0.15, 0.5, 0.58, 1.0])
    distances = np.abs(places[:, None] - places)
    assert discovery.select(distances, tau_min=0.2, tau_max=0.1) == {0: [1], 3: [4], 5: []}


def test_equation_2_and_compactness_by_hand():
    assert discovery.visual_distances(np.array([[1.0, 0], [3, 4]]))[0, 1] == pytest.approx(0.4)
    assert discovery.visual_variance(np.array([[0.0, 0], [2, 4]])) == pytest.approx(np.hypot(2, 8))


@pytest.fixture(scope="module")
def furnished():
    """Cats and dogs on four things. Each pairing has a look of its own, so only swapping can link them."""
    rng = np.random.default_rng(0)
    things = ["bed", "boat", "bench", "bike"]
    cell = np.repeat(np.arange(8), [50, 40, 30, 20, 20, 30, 40, 50])
    features = unit_rows(np.eye(8, 24)[cell] + rng.normal(0, 0.03, (len(cell), 24)))
    captions = tuple((f"A {('cat', 'dog')[at // 4]} on a {things[at % 4]}",) * 2 for at in cell)
    images = Images(np.array([f"{at:03d}" for at in range(len(cell))]), features, cell // 4)
    return Training(Corpus(images, captions, ("cat", "dog"))), cell


def test_equation_1_picks_the_words_that_tell_the_classes_apart(furnished, monkeypatch):
    monkeypatch.setattr(discovery, "COMPACT_SHARE", 1)
    training = Training(furnished[0].corpus)
    terms, _ = discovery._candidates(training, False, 4)
    assert {training.corpus.bags.stems[word] for (word,) in terms} == {"cat", "dog", "bed", "bike"}


def test_class_specific_pairs_are_symmetric_and_swapped_at_query_time(furnished):
    training, cell = furnished
    scorer = fit_attributes(training, top=100, merge=0, single=False, paired=True, normalised=False)
    table = attribute_table(training, scorer)
    assert set(table["kind"]) == {"class-specific pair"}
    assert set(table["attribute"]) == set(table["swaps_with"])
    things = [
        at
        for at, name in enumerate(["bed", "boat", "bench", "bike"])
        if f"{name} + cat" in set(table["attribute"])
    ]
    assert len(things) >= 2
    asking = np.flatnonzero(np.isin(cell, things))
    cats, dogs = training.corpus.images.take(asking), training.corpus.images.take(np.flatnonzero(cell >= 4))

    def hits(method):
        return np.mean(cell[cell >= 4][method(cats, dogs).argmax(axis=1)] - 4 == cell[asking])

    assert hits(scorer) == 1
    assert hits(replace(scorer, twins=np.arange(len(table)))) < 0.6


def test_a_pairs_words_must_share_one_caption():
    images = Images(np.array(["a", "b"]), np.eye(2, dtype=np.float32), np.array([0, 1]))
    training = Training(Corpus(images, (("a cat", "a bed"), ("a bed with a cat",)), ("cat", "dog")))
    assert discovery.positives(training, [(0, 1)]).tolist() == [False, True]


def test_tuning_picks_the_better_setting(corpus):
    def fit(training, *, sign):
        return lambda queries, candidates: sign * queries.features @ candidates.features.T

    assert tune(Training(corpus), fit, sign=(-1, 1, 0)).settings == {"sign": 1}


@pytest.mark.parametrize("name", ["subspace", "itml", "attributes-normalised", "caption-ridge"])
def test_a_score_does_not_depend_on_the_other_test_images(corpus, name):
    scorer = METHODS[name](Training(corpus.take(np.arange(100))))
    cats, dogs = corpus.images.take(np.arange(100, 140, 2)), corpus.images.take(np.arange(101, 141, 2))
    few = np.arange(3)
    assert scorer(cats.take(few), dogs.take(few)) == pytest.approx(
        scorer(cats, dogs)[:3, :3], rel=1e-3, abs=1e-5
    )


def test_itml_shrinks_a_single_dimension_to_its_closed_form():
    """The objective m − log m + (4m − log 4m − 1) is least at m = 2 / 5."""
    metric = learn_metric(np.array([[2.0]]), np.array([True]), near=1, far=8, slack=1)
    assert metric.item() == pytest.approx(0.4, abs=1e-3)
