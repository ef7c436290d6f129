"""Check a study's table of metrics against its design, before there are votes."""

import pandas as pd

from evalkit.files.metrics import aligned_metrics, refuse_votes_on_items
from evalkit.studies.settings import Study
from evalkit_analysis.metric_values import lower_metrics
from evalkit_hits.design import Design


def check_metrics(study: Study, design: Design) -> list[str]:
    """Return the notes on a study's metrics, or raise what `analyze` would."""
    if not study.metrics:
        if not study.extends:  # a follow-up may have the metrics of the bundle that it extends
            lower_metrics(None, study.analysis.lower_is_better)
        return []
    refuse_votes_on_items(study.task_type.compares)
    rows = [
        (query.name, method, item)
        for query in design.queries
        for method, items in query.lists.items()
        for item in items
    ]
    shown = pd.DataFrame(rows, columns=["query", "method", "item"])
    metrics, notes = aligned_metrics(study.metrics, shown, other="the study")
    lower_metrics(metrics, study.analysis.lower_is_better)
    return notes
