"""Estimate what a worker downloads for one HIT."""

from collections.abc import Mapping

from evalkit_analysis.base.seeds import generator
from evalkit_analysis.stills.checks import check_images
from evalkit_analysis.stills.stored import usual_bytes
from evalkit_hits.tasks.base import Task


def megabytes(task: Task, pictures: Mapping[str, bytes]) -> float:
    """Weigh a sample HIT's images, each once, and its checks. A worker who zooms needs more."""
    block = max(task.blocks, key=task.screens_in)
    trials = task.trials(block, next(task.deal(block, generator(0, "weight"))).tolist())
    screens = [task.screen(trial) for trial in trials]
    items = {item for screen in screens for item in (screen.target, *screen.left, *screen.right)}
    items |= {item for pair in task.design.practice for item in (pair.target, pair.better, pair.worse)}
    checks = task.checks_in(block)
    items |= {item for pair in checks.gold[: checks.golds] for item in (pair.better, pair.worse)}
    first = screens[0]
    total = sum(usual_bytes(pictures[item], panes=3 if first.target else 2) for item in items - {""})

    if checks.copies:
        sources = task.checked_items(first)
        total += checks.copies * len(sources) * sum(map(len, check_images(pictures[sources[0]], seed=0)))
    return total / 1e6
