"""Hand a space's w-scores to other tools."""

from pathlib import Path

import pandas as pd

from evalkit.attributes.query import Clause, Query, parse_query
from evalkit.attributes.space import Space
from evalkit_analysis.atomic import replacing
from evalkit_analysis.errors import EvalkitError
from evalkit_analysis.sheets import write_csv


def w_score_table(space: Space, query: Query | None = None) -> pd.DataFrame:
    """Return `item` and a column of w-scores for each attribute in ``query``, or for all that have a fit."""
    if query is None:
        query = [clause for clause in map(Clause, space.attributes) if space.has_fit(clause)]
    clauses = parse_query(query, space.attributes)
    columns = {"not " * clause.negated + clause.attribute: space.w_scores(clause) for clause in clauses}
    return pd.DataFrame({"item": space.items.ids.to_pandas(), **columns}, copy=False)


def write_w_scores(space: Space, out: str | Path, *, query: Query | None = None) -> None:
    """Write `w_score_table` as CSV or Parquet."""
    out = Path(out)
    if out.suffix.lower() == ".csv":
        write_csv(w_score_table(space, query), out)
    elif out.suffix.lower() == ".parquet":
        with replacing(out) as scratch:
            w_score_table(space, query).to_parquet(scratch, index=False)
    else:
        raise EvalkitError(f"{out}: end the table's name with .csv or .parquet.")
