"""Take a table's cells apart for a spreadsheet, which needs each number alone in a column."""

import re
from decimal import Decimal

_NUMBER = r"−?[0-9]++(?:,[0-9]{3})*+(?:\.[0-9]+)?+%?+(?!\w)"
_VALUE = re.compile(rf"^(?:< )?({_NUMBER})")
_INTERVAL = re.compile(rf"[(\[]?({_NUMBER})(?: to |, )({_NUMBER})[)\]]?")


def number_columns(title: str, cells: list[str]) -> dict[str, list[str]]:
    """Split cells such as "61.0↑ [55, 67]" into a value, an interval's ends, and a note.

    Only the parts that some cell has get a column. A column of words stays as it is.
    """
    parts = [_parts(cell) for cell in cells]
    numberless = [part["note"] for part in parts if not (part["value"] or part["low"])]
    if len(numberless) == len(parts) or any(map(str.isalpha, "".join(numberless))):
        return {title: cells}
    if any(part["low"] for part in parts) and not any(part["low"] and part["value"] for part in parts):
        parts = [_as_range(part) if part["value"] else part for part in parts]
    titles = {"value": title, "low": f"{title} low", "high": f"{title} high", "note": f"{title} note"}
    columns = {titles[name]: [part[name] for part in parts] for name in titles}
    return {name: column for name, column in columns.items() if any(column)}


def _parts(cell: str) -> dict[str, str]:
    parts = dict.fromkeys(("value", "low", "high"), "")
    if interval := _INTERVAL.search(cell):
        parts["low"], parts["high"] = map(_plain, interval.groups())
        cell = cell.replace(interval[0], "", 1)
    if value := _VALUE.search(cell):
        parts["value"] = _plain(value[1])
        cell = cell.replace(value[1], "", 1)
    return parts | {"note": cell.strip(" –")}


def _as_range(part: dict[str, str]) -> dict[str, str]:
    """A range is written as one number where its ends are the same."""
    return part | {"value": "", "low": part["value"], "high": part["value"]}


def _plain(number: str) -> str:
    """Write a number as a program reads it, and a percentage as a share of 1."""
    value = Decimal(number.removesuffix("%").replace(",", "").replace("−", "-"))
    return f"{value.scaleb(-2) if number.endswith('%') else value:f}"
