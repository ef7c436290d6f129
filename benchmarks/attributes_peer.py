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
    seconds = {"libMR": 0, "SciPy": 0}
    for column in np.load(path, mmap_mode="r"):
        scores = column.astype(np.float64)
        for name, calibrate in (("libMR", with_libmr), ("SciPy", with_scipy)):
            start = time.perf_counter()
            negatives = np.count_nonzero(scores < 0)
            size = int(tail if tail > 1 else tail * negatives)
            opposite = np.partition(scores, negatives - 1)[:negatives]
            opposite.partition(-size)
            w = calibrate(scores, opposite[-size:].copy())
            seconds[name] += time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "w": w[::97].tolist()}))


if __name__ == "__main__":
    np.seterr(over="ignore")
    main(sys.argv[1], float(sys.argv[2]))
