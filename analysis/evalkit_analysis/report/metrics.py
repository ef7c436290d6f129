"""How well metrics predict the votes, in words."""

from evalkit_analysis.claims import Row
from evalkit_analysis.report import numbers
from evalkit_analysis.report.sentences import Statement


def forced_choice_statement(row: Row) -> Statement:
    """Say how often a metric picks what people pick."""
    figures = f"The 95% interval of this 2AFC score is {numbers.share_interval(row['low'], row['high'])}. "
    figures += "Guessing gets 50%"
    if row["repeated"]:
        figures += f", and one of the voters {numbers.share(row['human_ceiling'])}"
    criterion = f" on {row['criterion']}" if "criterion" in row else ""
    return Statement(
        f"{row['method']} predicts {numbers.share(row['score'])} of people's choices{criterion}.",
        f"{figures}.",
    )
