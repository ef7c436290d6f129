"""Arithmetic on numbers that are known only by their logarithms, because they would underflow."""

import math
from dataclasses import dataclass

import numpy as np

from evalkit_analysis.base.arrays import Floats

_LEAST = np.finfo(np.float64).min


@dataclass(frozen=True)
class Parts:
    """Numbers taken apart as ``whole`` + Σ ``signs`` · exp(``logs``), summed over the first axis."""

    whole: Floats
    signs: Floats
    logs: Floats

    @classmethod
    def of(cls, log_value: Floats, log_complement: Floats) -> "Parts":
        """Take numbers from 0 to 1 apart as 0 plus a little, or as 1 minus a little."""
        high = log_complement < math.log(0.5)
        return cls(
            high.astype(np.float64),
            np.where(high, -1.0, 1.0)[None],
            np.where(high, log_complement, log_value)[None],
        )


def log(x: Floats) -> Floats:
    """Return the logarithm, with −∞ for zero and below."""
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(x, 0.0))


def log_sum(logs: Floats) -> Floats:
    """Return log(Σ exp) over the first axis."""
    peak = logs.max(axis=0)
    below = np.maximum(logs - np.maximum(peak, _LEAST), -700)  # exp is slow where it underflows
    return np.asarray(peak + np.log(np.exp(below).sum(axis=0)))


def log_difference(first: Floats, second: Floats) -> Floats:
    """Return log |exp(first) − exp(second)|."""
    larger = np.maximum(first, second)
    gap = np.minimum(first, second) - np.maximum(larger, _LEAST)
    return larger + log(-np.expm1(np.maximum(gap, -50)))


def sum_key(signs: Floats, logs: Floats) -> Floats:
    """Return numbers that sort as Σ signs · exp(logs) does, however small that is."""
    plus, minus = (log_sum(np.where(side, logs, -np.inf)) for side in (signs > 0, signs < 0))
    log_size = log_difference(plus, minus)
    size = np.where(log_size < 0, 1 / (1 - np.minimum(log_size, 0)), 1 + log_size)
    return np.where(plus > minus, size, -size)
