"""MTurk batch files: one row an assignment, with one pair or many."""

import re
from collections import defaultdict
from collections.abc import Mapping

from evalkit.files.table import Table
from evalkit.files.vote_formats.columns import expand
from evalkit.files.vote_formats.labels import MOST_NAMED
from evalkit.files.vote_formats.source import Source, present, with_columns
from evalkit_analysis.base.errors import EvalkitError, some

HEADERS = ("HITId", "AssignmentId", "AssignmentStatus")
_QUERY = re.compile("target|query|anchor|head|ref(erence)?(?![a-z])", re.IGNORECASE)
_FREE_TEXT = re.compile("comment|feedback", re.IGNORECASE)
_SCALE = {"-1": "left", "0": "tie", "1": "right"}  # a form's buttons, from left to right
_SIDES = (("left", "right"), ("first", "second"), ("1", "2"), ("0", "1"), ("a", "b"), ("l", "r"))


def _patterns(table: Table, prefix: str) -> dict[str, frozenset[str]]:
    """Map each column to no numbers, and each run of columns such as ``Answer.q#`` to its numbers."""
    numbers: dict[str, set[str]] = defaultdict(set)
    for name in table.columns:
        if name.lower().startswith(prefix) and not _FREE_TEXT.search(name):
            numbers[name] = set()
            for run in re.finditer(r"\d+", name):
                numbers[f"{name[: run.start()]}#{name[run.end() :]}"].add(run[0])
    return {pattern: frozenset(found) for pattern, found in numbers.items() if len(found) != 1}


def _are_sides(left: str, right: str) -> bool:
    """Two names are a pair's sides if one word, letter or digit turns the first into the second."""
    left, right = left.lower(), right.lower()
    return any(
        left[: found.start()] + second + left[found.end() :] == right
        for first, second in _SIDES
        for found in re.finditer(first, left)
    )


def _guess(table: Table, columns: Mapping[str, str]) -> dict[str, str]:
    inputs, answers = _patterns(table, "input."), _patterns(table, "answer.")
    if "winner" in columns:
        answers = {name: run for name, run in answers.items() if name.lower() == columns["winner"].lower()}
    runs = {name: run for name, run in answers.items() if run}
    guesses = []
    for answer, run in (runs or answers).items():
        names = [name for name, numbers in inputs.items() if numbers == run]
        pairs = [(left, right) for left in names for right in names if _are_sides(left, right)]
        guesses += [{"left": left, "right": right, "winner": answer} for left, right in pairs]
    if len(guesses) != 1:
        raise EvalkitError(
            f"{table.path}: this is an MTurk batch file, but it is not clear which columns hold the pairs. "
            f"It has {some([name for name in table.columns if '.' in name], most=MOST_NAMED)}. "
            "Name them, with # for a pair's number: "
            "--column left=Input.a# --column right=Input.b# --column winner=Answer.pick#. "
            "If the answers are to several questions on one pair, give --criteria Answer.NAME,Answer.NAME in "
            "place of the winner."
        )
    guess = guesses[0]
    others = {name: run for name, run in inputs.items() if name not in guess.values() and _QUERY.search(name)}
    own = [name for name, run in others.items() if run and run == answers[guess["winner"]]]
    queries = own or [name for name, run in others.items() if not run]
    if len(queries) > 1 and "query" not in columns:
        raise EvalkitError(f"{table.path}: {some(queries)} could each be the query. Add --column query=NAME.")
    return {**guess, "query": queries[0]} if queries else guess


def recognise(table: Table, columns: Mapping[str, str]) -> Source | None:
    """Pair each ``Answer.`` column with its two ``Input.`` columns. Rejected assignments are excluded."""
    roles = present(table, worker="WorkerId", hit="AssignmentId")
    if len(roles) < 2 or not any(name.lower().startswith("answer.") for name in table.columns):
        return None
    table.refuse(table.text("AssignmentId").duplicated(), "AssignmentId", "is listed twice. Keep one row.")
    if table.find("AssignmentStatus"):
        rejected = table.text("AssignmentStatus", gaps=True).str.lower() == "rejected"
        table, roles["excluded"] = with_columns(table, excluded=rejected), "excluded"
    pairs = {} if {"left", "right", "winner"} <= columns.keys() else _guess(table, columns)
    slots = expand(table, {**roles, **pairs, **columns})
    found = ", ".join(f"{role} from {name}" for role, name in pairs.items())
    notes = (f"It gives {found}.",) if found else ()
    return Source(
        "an MTurk batch file", table, slots, codes=(_SCALE,), notes=notes, also_read=("AssignmentStatus",)
    )
