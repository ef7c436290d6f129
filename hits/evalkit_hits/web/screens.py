"""What the browser is told about a HIT: pictures and words, never an item, rank, method or right answer."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any

from flask import current_app

from evalkit_hits import quality
from evalkit_hits.design import Trial
from evalkit_hits.records import Assignment, Launched
from evalkit_hits.tasks.base import Screen
from evalkit_hits.web.check_names import CheckImage, name_of


def _for_page(study: Launched, screen: Screen, criterion: str) -> dict[str, Any]:
    """Put in place of each item the name under which its image is served."""
    places = {"target": [screen.target] if screen.target else [], "left": screen.left, "right": screen.right}
    served = {place: [f"{study.images[item]}.jpg" for item in items] for place, items in places.items()}
    asked = {"question": study.task.question_number(criterion)} if criterion else {}
    explained = {"legend": legend} if (legend := study.task.legend(screen.text)) else {}
    large = [item for items in places.values() for item in items if item in study.design.layouts]
    layouts = {f"{study.images[item]}.jpg": study.design.layouts[item] for item in large}
    return {"text": screen.text, **served, **asked, **explained, "layouts": layouts}


def _check_for_page(study: Launched, check: Trial, used: Counter[str]) -> dict[str, Any]:
    """Show the target, or else a result, on both sides. ``used`` counts the HIT's checks by their items."""
    screen = study.task.screen(check._replace(kind="pair", correct=""))
    items = study.task.checked_items(screen)
    used.update(items)
    shown = _for_page(study, screen._replace(left=[], right=[]), check.criterion)
    for side, item in product(("left", "right"), items):
        image = CheckImage(study.images[item], used[item], side != check.correct)
        name = f"{name_of(image, current_app.config['IMAGE_KEY'])}.jpg"
        shown[side].append(name)
        if layout := study.design.layouts.get(item):  # it is one small file, shown as large as its source
            shown["layouts"][name] = {"width": layout["width"], "height": layout["height"]}
    return shown


def screens(study: Launched, trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """Describe trials for the page."""
    used: Counter[str] = Counter()
    return [
        _check_for_page(study, trial, used)
        if trial.kind == "scrambled"
        else _for_page(study, study.task.screen(trial), trial.criterion)
        for trial in trials
    ]


def practice_screen(study: Launched, assignment: Assignment) -> dict[str, Any] | None:
    """Describe the practice pair that is due, if one is."""
    pairs, step = study.design.practice, len(assignment.practice)
    if quality.practice_result(len(pairs), assignment.practice) != "going":
        return None
    pair = pairs[step % len(pairs)]
    left, right = [pair.better], [pair.worse]
    if quality.practice_side(assignment.id, step) == "right":
        left, right = right, left
    label = f"Practice {step % len(pairs) + 1} of {len(pairs)}"
    if step >= len(pairs):
        label += ", second try"
    stage = {"step": step, "label": label, "starts_again": step == len(pairs)}
    return _for_page(study, Screen(pair.target, pair.text, left, right), pair.criterion) | stage
