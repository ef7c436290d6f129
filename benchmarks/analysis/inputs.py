"""The synthetic inputs that evalkit and its peers both get, and how each side reports a job."""

import json
import resource
import sys

import numpy as np

from benchmarks.measure import median_seconds

KS = (10, 30)


def votes(groups, items, count):
    """Return (left, right, left won) for each group: uniform pairs, decided by a logistic model."""
    rng = np.random.default_rng(0)
    drawn = []
    for _ in range(groups):
        strength = rng.normal(size=items)
        left = rng.integers(items, size=count)
        right = (left + rng.integers(1, items, count)) % items
        drawn.append((left, right, strength[left] - strength[right] > rng.logistic(size=count)))
    return drawn


def graded(queries, *, tied):
    """Return grades from 0 to 3 and noisy scores for 700 candidates; ``tied`` rounds the scores."""
    rng = np.random.default_rng(0)
    grades = rng.integers(0, 4, (queries, 700))
    scores = grades + rng.normal(0, 2, grades.shape)
    return grades, scores.round(1) if tied else scores


def serve(jobs):
    """Time the job named on the command line, after one run to warm it, and print JSON.

    A job takes a size, builds its input untimed, and returns the work to time by library.
    """
    name, size, runs = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    found = {}
    for library, work in jobs[name](size).items():
        result = np.ravel(work()).tolist()
        found[library] = {"result": result, "seconds": median_seconds(work, runs=runs)}
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        found[library]["megabytes"] = peak / (1e6 if sys.platform == "darwin" else 1e3)
    print(json.dumps(found))
