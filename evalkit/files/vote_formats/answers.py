"""Work out what each answer means: the left item, the right one, or a tie."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from evalkit.files.header import is_number
from evalkit_analysis.base.categories import alike, as_text, coded
from evalkit_analysis.base.errors import EvalkitError, some

MEANINGS = ("left", "right", "tie")
_OUTCOMES = pd.Index([*MEANINGS, "skip"])
_TIES = ("tie", "draw", "equal", "same", "similar", "can't tell", "tie (bothbad)", "both_bad")
MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
"""How R, pandas and jsPsych write an empty cell."""
_WORDS = {"left": "left", "right": "right", **dict.fromkeys(_TIES, "tie")}
# Codes that run from the first side to the second. 0/1 and −1/1 are used both ways round, so are not here.
_CODES = tuple(
    {first: "left", second: "right"}
    for first, second in (
        *(("1", "2"), ("a", "b"), ("x", "y"), ("l", "r"), ("first", "second"), ("model_a", "model_b")),
        *(("image1", "image2"), ("image 1", "image 2"), ("image a", "image b"), ("optiona", "optionb")),
    )
)


def check_meanings(answers: Mapping[str, str]) -> None:
    """Refuse a mapping onto anything but a side, a tie or ``skip``."""
    for value, meaning in answers.items():
        if meaning not in (*MEANINGS, "skip"):
            raise EvalkitError(
                f"The answer {value!r} cannot mean {meaning!r}. Write VALUE=left, right, tie or skip."
            )


def _plain(answer: str) -> str:
    """Spell an answer one way: in lower case, and a number as 1, -1 or 0.5."""
    answer = answer.lower().replace("−", "-")
    return f"{float(answer.replace(',', '.')) + 0.0:.15g}" if is_number(answer) else answer


def _code(items: set[str], used: set[str], codes: Sequence[Mapping[str, str]]) -> Mapping[str, str]:
    """Return the code that these answers are in. One that uses items' own names is too unsure to guess."""
    for code in codes:
        sides = {value for value, meaning in code.items() if meaning != "tie"}
        if used <= code.keys() and used - {"0", "1"} and not sides <= items:
            return code
    return {}


def _first(votes: pd.DataFrame, path: Path) -> str:
    first = votes.iloc[0]
    return f"{path}, row {first['row']}, column {first['column']!r}: {first['winner'][:80]!r}"


def decode(
    votes: pd.DataFrame, path: Path, stated: Mapping[str, str], codes: Sequence[Mapping[str, str]]
) -> tuple[pd.Series, tuple[str, ...]]:
    """Turn ``winner`` into ``left``, ``right``, ``tie`` or ``skip``, with a note on any code assumed.

    ``votes`` also has ``left``, ``right``, and the ``row`` and ``column`` of each answer. The ``stated``
    meanings come first; then the words left, right and tie; the winning item's name; and a common code, or
    one of the format's own ``codes``.
    """
    # Rows that give the same answer and name the same side mean the same, so one of each kind is decoded.
    names_left, names_right = (alike(votes["winner"], votes[side]) for side in ("left", "right"))
    kind = coded(votes["winner"])[0].astype(np.int32) * 3 + np.where(
        names_left, 1, 2 * names_right.view("i1")
    )
    first = np.flatnonzero(~pd.Series(kind).duplicated())
    examples = as_text(votes.iloc[first]).assign(rows=np.bincount(kind)[kind[first]])
    items = {item.lower() for side in ("left", "right") for item in coded(votes[side])[1]}
    meanings, notes = _decode(examples, items, path, stated, codes)
    by_kind = np.zeros(kind.max() + 1, np.int8)
    by_kind[kind[first]] = _OUTCOMES.get_indexer(pd.Index(meanings))
    return pd.Series(pd.Categorical.from_codes(by_kind.take(kind), _OUTCOMES), votes.index), notes


def _decode(
    votes: pd.DataFrame,
    items: set[str],
    path: Path,
    stated: Mapping[str, str],
    codes: Sequence[Mapping[str, str]],
) -> tuple[pd.Series, tuple[str, ...]]:
    answers = votes["winner"]
    plain = answers.map({answer: _plain(answer) for answer in answers.unique()}).astype("str")
    given = {_plain(value): meaning for value, meaning in stated.items()}
    meant = plain.map({"": "skip", **given}).astype("str")
    worded = meant.fillna(plain.map(_WORDS).astype("str"))
    if (meant.notna() | plain.isin(MEANINGS)).all():
        return worded, ()
    named = meant.mask(meant.isna() & (answers == votes["left"]), "left")
    named = named.mask(named.isna() & (answers == votes["right"]), "right")
    clashes = named.notna() & worded.notna() & (named != worded)
    if clashes.any() and (named.isna() & worded.notna()).any():
        raise EvalkitError(
            f"{_first(votes[clashes], path)} is one of the two items, but other rows use such words for a "
            "side or a tie. Rename the item, or write every answer as left, right or tie."
        )
    blank = plain.isin(MISSING) & named.isna()
    named, worded = named.fillna(worded).mask(blank, "skip"), worded.mask(blank, "skip")
    if named.notna().all():
        return named, ()
    used = set(plain[worded.isna()].unique())
    if votes["rows"][named.isna()].sum() > votes["rows"].sum() / 2:
        items = set()  # most answers name neither side of their pair, so the rest do so by chance
    if not {"left", "right"} & set(stated.values()) and (code := _code(items, used, (*codes, *_CODES))):
        reading = ", ".join(f"{value} as {meaning}" for value, meaning in code.items())
        note = f"Its answers were read with {reading}; --answer VALUE=MEANING says otherwise."
        return worded.fillna(plain.map(code).astype("str")), (note,)
    unknown = votes[named.isna()]
    raise EvalkitError(
        f"{_first(unknown, path)} is not left, right, tie or one of the two items. "
        f"{unknown['rows'].sum():,} of {votes['rows'].sum():,} answers are like it "
        f"({some(repr(value[:40]) for value in unknown['winner'].unique())}). Correct them, or say what each "
        "value means, as in --answer 1=left --answer 0=right (or tie, or skip)."
    )
