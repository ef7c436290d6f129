"""Write tables as CSV that a spreadsheet cannot mistake for formulas."""

from pathlib import Path

import pandas as pd

from evalkit_analysis.atomic import replacing

# A cell that already starts with apostrophes gets one more, so that reading back is exact.
_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = r"[+-]?\d+(\.\d+)?"


def _guard(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    text = cells.astype("str")
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER), "'" + text)


def unguard(cells: pd.Series) -> pd.Series:
    """Take off the apostrophe that `csv_text` puts before a would-be formula."""
    guarded = cells.str.match("'" + _FORMULA)
    return cells.mask(guarded, cells.str.slice(1)) if guarded.any() else cells


def csv_text(table: pd.DataFrame) -> str:
    """Render a table as CSV, with an apostrophe before text that starts like a formula."""
    header = _guard(pd.Series(table.columns, dtype="str")).tolist()
    safe = pd.DataFrame({at: _guard(table.iloc[:, at]) for at in range(table.shape[1])})
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `csv_text` to a file, replacing it in one step."""
    with replacing(path) as scratch:
        scratch.write_text(csv_text(table), encoding="utf-8", newline="")
