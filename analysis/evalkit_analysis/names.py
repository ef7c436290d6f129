"""Put the names for display in the place of methods' own, so that a report needs to know only one."""

from collections.abc import Mapping
from dataclasses import replace

from evalkit_analysis.canonical import tables_of
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.settings import AnalysisSettings

_OF_METHODS = ("left", "right", "method")


def renamed(evidence: Evidence, settings: AnalysisSettings) -> tuple[Evidence, AnalysisSettings]:
    """Rename the methods of votes between methods, wherever they are named."""
    names = {method: name.strip() for method, name in settings.names.items()}

    def shown(method: str) -> str:
        return names.get(method, method)

    def chosen(given: Mapping[str, str]) -> dict[str, str]:
        return {key: shown(given[key]) for key in ("ours", "baseline") if given.get(key)}

    tables = {
        name: table.assign(**{column: table[column].map(shown) for column in _OF_METHODS if column in table})
        for name, table in tables_of(evidence).items()
    }
    if study := evidence.study:
        study = replace(
            study,
            ours=shown(study.ours),
            rounds=tuple(replace(each, methods=tuple(map(shown, each.methods))) for each in study.rounds),
            launch_settings={**study.launch_settings, **chosen(study.launch_settings)},
        )
    changes = {**chosen(settings.model_dump()), "names": {name: name for name in names.values()}}
    return replace(evidence, study=study, **tables), settings.model_copy(update=changes)  # type: ignore[arg-type]
