"""Work out what each answer means: the left item, the right one, or a tie."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evalkit.files.header import is_number
from evalkit_analysis.base.categories import alike, as_text, coded, converted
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
# Whatever may stand for a side, though evalkit would not assume it.
_POSSIBLE_CODES = (
    *_CODES,
    {"left": "left", "right": "right"},
    *({low: "left", "1": "right"} for low in ("0", "-1")),
    *({"1": "left", low: "right"} for low in ("0", "-1")),
)
_LIST_OR_SHARE = re.compile(r"""\[['"\d-].*\]|0?[.,]\d*[1-9]\d*|[\d.,]+ ?%""")
RECIPES = "docs/recipes.md has a few lines of pandas for Google Forms, Qualtrics, votes in lists and shares."


def check_meanings(answers: Mapping[str, str]) -> None:
    """Refuse a mapping onto anything but a side, a tie, ``skip`` or ``name``."""
    for value, meaning in answers.items():
        if meaning not in (*MEANINGS, "skip", "name"):
            raise EvalkitError(
                f"The answer {value!r} cannot mean {meaning!r}. Write VALUE=left, right, tie, skip or name."
            )


def _plain(answer: str) -> str:
    """Spell an answer one way: in lower case, and a number as 1, -1 or 0.5."""
    answer = answer.lower().replace("−", "-")
    return f"{float(answer.replace(',', '.')) + 0.0:.15g}" if is_number(answer) else answer


def is_many_votes(answer: str) -> bool:
    """Tell whether a cell is a list or a share, which no ``--answer`` can make into one vote."""
    return _LIST_OR_SHARE.fullmatch(answer) is not None and _plain(answer) != "0.5"  # half is a tie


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


def _options(meanings: Mapping[str, str]) -> str:
    return " ".join(f"--answer {shlex.quote(f'{value}={meaning}')}" for value, meaning in meanings.items())


def _side_named(answers: pd.Series, votes: pd.DataFrame) -> NDArray[np.int8]:
    """Return 1 where the answer is the left item, 2 where it is the right one, and otherwise 0."""
    return np.where(alike(answers, votes["left"]), 1, 2 * alike(answers, votes["right"]).view(np.int8))


def decode(
    votes: pd.DataFrame,
    path: Path,
    stated: Mapping[str, str],
    codes: Sequence[Mapping[str, str]],
    *,
    words_are_sides: bool,
) -> tuple[pd.Series, tuple[str, ...]]:
    """Turn ``winner`` into ``left``, ``right``, ``tie`` or ``skip``, with a note on any code assumed.

    ``votes`` also has ``left``, ``right``, and the ``row`` and ``column`` of each answer. The ``stated``
    meanings come first; then the words left, right and tie; the winning item's name; and a common code, or
    one of the format's own ``codes``. Answers that could be names or sides are refused, except the words
    left and right where ``words_are_sides``.
    """
    items: dict[str, str] = {
        item.lower(): item for side in ("left", "right") for item in coded(votes[side])[1]
    }

    # A stands for Model A, where there are so few items that answers might be their names.
    spellings = {re.split("[ _-]", name)[-1]: item for name, item in items.items() if len(items) < 4} | items

    def as_item(answer: str) -> str:
        return spellings.get(answer.lower()) or spellings.get(_plain(answer), answer)

    answers = votes["winner"]
    respelt = converted(answers, lambda values: values.map(as_item))
    exact = _side_named(answers, votes)
    loose = exact if respelt is answers else np.where(exact, exact, _side_named(respelt, votes))
    # Rows that give the same answer and name the same side mean the same, so one of each kind is decoded.
    kind = coded(answers)[0].astype(np.int32) * 5 + (loose + 2 * (loose != exact).view(np.int8))
    first = np.flatnonzero(~pd.Series(kind).duplicated())
    examples = as_text(votes.iloc[first]).assign(
        rows=np.bincount(kind)[kind[first]], as_name=np.array(["", "left", "right"])[loose[first]]
    )
    examples["plain"] = converted(examples["winner"], lambda values: values.map(_plain)).astype("str")
    stated = {_plain(value): meaning for value, meaning in stated.items()}
    _refuse_names_or_sides(examples, path, stated, words_are_sides)
    meanings, notes = _decode(examples, set(items), path, stated, codes)
    by_kind = np.zeros(kind.max() + 1, np.int8)
    by_kind[kind[first]] = _OUTCOMES.get_indexer(pd.Index(meanings))
    return pd.Series(pd.Categorical.from_codes(by_kind.take(kind), _OUTCOMES), votes.index), notes


def _refuse_names_or_sides(
    votes: pd.DataFrame, path: Path, stated: Mapping[str, str], words_are_sides: bool
) -> None:
    """Ask if every answer names one of its pair, and a code for the sides fits too but gives other votes."""
    settled = {*stated, *MISSING, *_TIES, *(MEANINGS if words_are_sides else ())}
    votes = votes[~votes["plain"].isin(settled)]
    if votes["plain"].nunique() > 2 or (votes["as_name"] == "").any():
        return
    for code in _POSSIBLE_CODES:
        sides = _read_with(code, votes["plain"])
        differs = sides != votes["as_name"]
        if sides.notna().all() and differs.any():
            as_sides = dict(zip(votes["winner"], sides, strict=True))
            raise EvalkitError(
                f"{_first(votes[differs], path)} may be the name of the winner or the side that won, and "
                "the two give different votes. If the answers are names, add "
                f"{_options(dict.fromkeys(as_sides, 'name'))}. If they are sides, say which, as in "
                f"{_options(as_sides)}."
            )


def _read_with(code: Mapping[str, str], answers: pd.Series) -> pd.Series:
    """Look answers up in a code, in which ``Model A`` is ``model_a``."""
    sides = {re.sub("[ _]", "", value): side for value, side in code.items()}
    return answers.map(lambda answer: sides.get(re.sub("[ _]", "", answer)))


def _decode(
    votes: pd.DataFrame,
    items: set[str],
    path: Path,
    stated: Mapping[str, str],
    codes: Sequence[Mapping[str, str]],
) -> tuple[pd.Series, tuple[str, ...]]:
    answers, plain = votes["winner"], votes["plain"]
    meant = plain.map({"": "skip", **stated}).astype("str")
    meant = meant.mask(meant == "name", votes["as_name"])
    if (meant == "").any():
        raise EvalkitError(
            f"{_first(votes[meant == ''], path)} is neither of the two items, so it is no name. "
            "Correct the row, or have --answer say which side it means."
        )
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
    if not {"left", "right", "name"} & set(stated.values()) and (
        code := _code(items, used, (*codes, *_CODES))
    ):
        reading = ", ".join(f"{value} as {meaning}" for value, meaning in code.items())
        note = f"Its answers were read with {reading}; --answer VALUE=MEANING says otherwise."
        return worded.fillna(plain.map(code).astype("str")), (note,)
    unknown = votes[named.isna()]
    if (many := unknown["winner"].map(is_many_votes)).any():
        raise EvalkitError(f"{_first(unknown[many], path)} is a list or a share, and not one vote. {RECIPES}")
    raise EvalkitError(
        f"{_first(unknown, path)} is not left, right, tie or one of the two items. "
        f"{unknown['rows'].sum():,} of {votes['rows'].sum():,} answers are like it "
        f"({some(repr(value[:40]) for value in unknown['winner'].unique())}). Correct them, or say what each "
        f"value means, as in {_options({unknown['winner'].iloc[0][:80]: 'left'})} (or right, tie or skip)."
    )
