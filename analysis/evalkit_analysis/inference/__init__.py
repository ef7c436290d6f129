"""The tests of H1–H4: effects, intervals, p-values and verdicts. `run.infer` is the way in."""
