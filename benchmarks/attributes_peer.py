"""Time libMR and SciPy on Algorithm 1. Arguments: SCORES.npy, one row an attribute, and TAIL."""

import json
import sys
import time

import libmr
import numpy as np
from scipy.stats import weibull_min


def with_libmr(scores, tail):
    model = libmr.MR()
    model.fit_high(tail, len(tail))
    return model.w_score_vector(scores)


def with_scipy(scores, tail):
    shape, _, scale = weibull_min.fit(tail - tail.min() + 1, floc=0)
    return weibull_min.cdf(scores - tail.min() + 1, shape, scale=scale)


def main(path, tail):
    table, seconds = np.load(path, mmap_mode="r"), {"libMR": [], "SciPy": []}
    # SciPy is several times the slower, so it is timed on every eighth attribute, ending with the last.
    for name, calibrate, step in (("libMR", with_libmr, 1), ("SciPy", with_scipy, 8)):
        for column in table[(len(table) - 1) % step :: step]:
            scores = column.astype(np.float64)
            start = time.perf_counter()
            negatives = np.count_nonzero(scores < 0)
            size = int(tail if tail > 1 else tail * negatives)
            opposite = np.partition(scores, negatives - 1)[:negatives]
            opposite.partition(-size)
            w = calibrate(scores, opposite[-size:].copy())
            seconds[name].append(time.perf_counter() - start)
    totals = {name: np.mean(times) * len(table) for name, times in seconds.items()}
    print(json.dumps({"seconds": totals, "w": w[::97].tolist()}))


if __name__ == "__main__":
    np.seterr(over="ignore")
    main(sys.argv[1], float(sys.argv[2]))
