"""What the browser is told about a HIT: pictures and words, never an item, rank, method or kind of pair."""

from collections.abc import Sequence
from typing import Any

from flask import render_template

from evalkit_hits import quality
from evalkit_hits.design import Trial
from evalkit_hits.records import Assignment, Batch, Launched, Visitor
from evalkit_hits.recruiters.base import Outcome
from evalkit_hits.recruiters.choose import recruiter_for
from evalkit_hits.store.assignments import standing
from evalkit_hits.store.database import Store

Screen = dict[str, Any]


def _screen(study: Launched, target: str, text: str, left: Sequence[str], right: Sequence[str]) -> Screen:
    groups = {"target": [target] if target else [], "left": left, "right": right}
    return {"text": text} | {place: [study.images[item] for item in items] for place, items in groups.items()}


def screens(study: Launched, trials: Sequence[Trial]) -> list[Screen]:
    """Describe trials for the page."""
    described = []
    for trial in trials:
        query = study.design.by_name[trial.query]
        lists = {} if trial.kind == "gold" else query.lists
        # With no target to copy, a search study's check says outright what to choose.
        text = f"This is a check: choose the {trial.correct} set" if lists and trial.correct else query.text
        left, right = (lists.get(side) or [side] for side in (trial.left, trial.right))
        described.append(_screen(study, query.target, text, left, right))
    return described


def practice_screen(study: Launched, assignment: Assignment) -> Screen | None:
    """Describe the practice pair that is due, if one is."""
    pairs, step = study.design.practice, len(assignment.practice)
    if quality.practice_result(len(pairs), assignment.practice) != "going":
        return None
    pair = pairs[step % len(pairs)]
    sides = [[pair.better], [pair.worse]][
        :: 1 if quality.practice_side(assignment.id, step) == "left" else -1
    ]
    label = f"Practice {step % len(pairs) + 1} of {len(pairs)}{', second try' * (step >= len(pairs))}"
    return _screen(study, pair.target, pair.text, *sides) | {"step": step, "label": label}


def farewell(
    store: Store, batch: Batch, visitor: Visitor, outcome: Outcome, done: Assignment | None = None
) -> str:
    """Render the last thing that a worker sees, with their way back to the recruiter."""
    way_out = recruiter_for(batch.terms.recruit).exit(batch, visitor, outcome, done.code if done else "")
    more = (
        outcome == "finished"
        and not way_out.url
        and not visitor.submission
        and standing(store, batch, visitor)[1]
    )
    return render_template(
        "farewell.html", outcome=outcome, exit=way_out, more=more, done=done, terms=batch.terms
    )
