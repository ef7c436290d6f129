"""Analyse votes, score a new method against old ones, and move votes in and out of evalkit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import pandas as pd
from pydantic import ValidationError

from evalkit.files.alignment import aligned_queries_table, aligned_rankings, respelt, with_targets_as
from evalkit.files.bundle import INDEX, read_bundle, write_bundle
from evalkit.files.evidence import with_files, with_metrics, with_sources
from evalkit.files.queries import read_queries, shows_anything
from evalkit.files.rankings import read_rankings, read_truth
from evalkit.files.table import TableSource, listed, name_of
from evalkit.files.votes import decoded, read_coded_votes, read_votes, write_votes
from evalkit_analysis.base.csv_text import write_csv
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.base.output_files import writing
from evalkit_analysis.base.progress import Progress, silent
from evalkit_analysis.diagnostics.coverage import shortfalls
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.groups import find_groups
from evalkit_analysis.pooled.truth.comparing import KS
from evalkit_analysis.pooled.truth.crowd_columns import QUERY_GROUP, with_query_groups
from evalkit_analysis.pooled.truth.scoring import score_rankings
from evalkit_analysis.results import establish, evaluate, unused_inputs
from evalkit_analysis.results.common import Results, write_report
from evalkit_analysis.results.scores import ScoreResults
from evalkit_analysis.settings import AnalysisSettings
from evalkit_hits.settings import TaskName
from evalkit_hits.tasks import task_named

_FILE = "experiments.yaml"
_TRUTH = "the truth"


Tables = TableSource | Sequence[TableSource]
"""A file or a DataFrame, or several to be joined."""


def _collected(
    study: str, file: str | Path, simulated: bool | None, folder: str
) -> tuple[Evidence, AnalysisSettings, Path]:
    """Load a study's votes, and name its usual place under ``folder``."""
    from evalkit.studies.loading import load_evidence  # only a study needs the database
    from evalkit.studies.project import file_at

    evidence, settings = load_evidence(study, file=file, simulated=simulated)
    suffix = "-simulated" if evidence.study and evidence.study.simulated else ""
    return evidence, settings, file_at(file).parent / folder / f"{study}{suffix}"


def _changed(settings: AnalysisSettings, changes: Mapping[str, Any]) -> AnalysisSettings:
    try:
        return AnalysisSettings.model_validate({**settings.model_dump(), **changes})
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        raise EvalkitError(f"The setting {name} cannot be {problem['input']!r}: {problem['msg']}.") from None


def _bundle_among(sources: Sequence[TableSource]) -> Path | None:
    """Return the bundle that is named as the votes, by its folder or its votes.csv.

    On its own, a bundle's votes.csv would lose which candidates were random, and that it is simulated.
    """
    for path in (Path(source) for source in sources if isinstance(source, str | Path)):
        if path.is_dir() or (path.name == "votes.csv" and path.with_name(INDEX).exists()):
            if len(sources) > 1:
                raise EvalkitError(f"{path} is a bundle, which has one study's design. Analyse it alone.")
            return path if path.is_dir() else path.parent
    return None


def analyze(
    study: str | None = None,
    *,
    votes: Tables | None = None,
    bundle: str | Path | None = None,
    out: str | Path | None = None,
    task: str | None = None,
    rankings: Tables | None = None,
    queries: TableSource | None = None,
    features: TableSource | None = None,
    images: TableSource | None = None,
    metrics: TableSource | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    answers: Mapping[str, str] | None = None,
    criteria: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    file: str | Path = _FILE,
    simulated: bool | None = None,
    all_figures: bool = False,
    progress: Progress = silent,
) -> Results:
    """Analyse a study, a votes file or an exported bundle, and write the report.

    Parameters
    ----------
    study
        A study of ``file``. Its real votes are used if it has any, else its simulated ones, unless
        ``simulated`` says which.
    votes
        One or more files or DataFrames in any format of `read_votes`, with their ``columns``, ``answers``
        and ``criteria``; or a bundle's folder.
    out
        The folder for report.html, tables/ and figures/. A study's goes to reports/STUDY beside ``file`` by
        default. For other votes, nothing is written without it.
    task
        What the sides of ``votes`` are: methods with ``compare``, and images with ``similarity``. Without it,
        sides that recur across queries are taken for methods.
    rankings, queries, features, images
        Tables to go with ``votes`` or ``bundle``: the methods under test, each query's target, text, group
        and categories, item features for the ranking SVM, and a folder or table of pictures to show. Several
        rankings are joined.
    metrics
        A table of ``query``, ``method`` and a column a metric, to score against votes between methods. It
        replaces a study's or a bundle's own. The setting ``lower_is_better`` gives directions.
    settings
        Changes to the `AnalysisSettings`, such as ``{"baseline": "cosine"}``.
    all_figures
        Draw every method, pair of methods and query, and not only the first few.
    """
    if sum(source is not None for source in (study, votes, bundle)) != 1:
        raise EvalkitError("Say what to analyse with one of: a study's name, --votes FILE or --bundle DIR.")
    if votes is not None and (folder := _bundle_among(listed(votes))):
        votes, bundle = None, folder
    if task is not None and task not in get_args(TaskName):
        raise EvalkitError(f"The task cannot be {task!r}. Write one of {', '.join(get_args(TaskName))}.")
    task = task or ("compare" if (settings or {}).get("ours") and votes is not None else None)
    compares = None if task is None else task_named(task).compares
    if votes is None and (columns or answers or criteria):
        raise EvalkitError(
            "--column, --answer and --criteria describe a votes file. Use them with --votes FILE."
        )
    if study is not None:
        if any(table is not None for table in (rankings, queries, features, images)):
            raise EvalkitError(
                "A study has its own rankings, queries, features and images. To try others, run "
                f"`evalkit export {study}` and analyse that bundle with them."
            )
        evidence, usual, place = _collected(study, file, simulated, "reports")
        out = place if out is None else out
    else:
        if simulated is not None or Path(file) != Path(_FILE):
            raise EvalkitError("--file, --simulated and --real choose a study's votes. Leave them out.")
        if votes is None:
            evidence, usual = read_bundle(bundle or "")
        else:
            evidence = read_coded_votes(
                votes, columns=columns, answers=answers, criteria=criteria, on_methods=compares == "methods"
            )
            # A leaderboard alone works on the codes. All else reads the names.
            alone = compares == "methods" and all(
                one is None for one in (out, rankings, queries, features, images)
            )
            evidence = with_sources(evidence if alone else decoded(evidence), listed(votes))
            usual = AnalysisSettings.model_validate({})
        evidence = with_files(
            evidence, rankings=rankings, queries=queries, features=features, images=images, compares=compares
        )
    if compares not in (None, evidence.compares):
        raise EvalkitError(
            f"These votes are from a study that compares {evidence.compares}. Leave out --task."
        )
    if metrics is not None:
        evidence = with_metrics(evidence, metrics)
    chosen = _changed(usual, settings or {})
    for name, reason in unused_inputs(evidence, chosen).items():
        given = features is not None if name == "features" else getattr(chosen, name) != getattr(usual, name)
        if given:
            raise EvalkitError(f"{name} would be ignored, because {reason}. Leave it out.")
    results = evaluate(evidence, chosen, progress=progress)
    if out is not None:
        results.report = write_report(results, Path(out), all_figures=all_figures, progress=progress)
    return results


def export(
    study: str, *, out: str | Path | None = None, file: str | Path = _FILE, simulated: bool | None = None
) -> Path:
    """Write a study's pseudonymous bundle, by default to exports/STUDY beside ``file``; return its folder."""
    evidence, settings, place = _collected(study, file, simulated, "exports")
    return write_bundle(evidence, settings, place if out is None else out)


def import_votes(
    path: Tables,
    *,
    out: str | Path = "votes.csv",
    columns: Mapping[str, str | Sequence[str]] | None = None,
    answers: Mapping[str, str] | None = None,
    criteria: str | Sequence[str] | None = None,
    overwrite: bool = False,
) -> Evidence:
    """Turn tables in any format of `read_votes` into one votes table, and return what was read.

    Worker ids stay as they are. A different file at ``out`` is replaced only with ``overwrite``.
    """
    _refuse_input_as_output(out := Path(out), listed(path))
    evidence = read_votes(path, columns=columns, answers=answers, criteria=criteria)
    write_votes(evidence, out, overwrite=overwrite)
    return evidence


def score(
    truth: TableSource,
    rankings: Tables | None = None,
    *,
    features: Tables | Mapping[str, TableSource] | None = None,
    model: str | Path | Sequence[str | Path] | Mapping[str, str | Path] | None = None,
    images: TableSource | None = None,
    labels: str | Path | None = None,
    classes: Sequence[str] | None = None,
    queries: TableSource | None = None,
    ks: Sequence[int] = KS,
    baseline: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> ScoreResults:
    """Judge rankings, features or models by NDCG@k against an earlier ground truth, with no new votes.

    Parameters
    ----------
    truth
        A report's folder or its ground_truth.csv, a table like it, TREC qrels, or a bundle's folder.
    rankings
        A file or a DataFrame, or several, which are joined.
    features, model, images
        Methods that rank by the cosine to each query's target, as in a study: tables of features, and
        models that embed ``images``. Each is one, a list, or a mapping from the methods' names.
    labels, classes
        Those settings of a swap study, so that cosines rank only the other class than the target's.
    queries
        The queries table, where queries are not named after their targets. A target is no candidate.
        A group counts once.
    out
        A CSV file for each query's NDCG. Only earlier scores are replaced, unless ``overwrite`` is set.
    """
    files = _by_method(features, lambda source: name_of(source).stem)
    models = _by_method(model, lambda name: Path(name).name)
    by_cosine = bool(files or models)
    if rankings is None and not by_cosine:
        raise EvalkitError("Say what to score with --rankings, --features or --model.")
    if bool(models) != (images is not None):
        raise EvalkitError("--model embeds --images. Give both, or neither.")
    if (labels and not by_cosine) or (classes and not labels):
        raise EvalkitError("--labels goes with --features or --model, and --classes with --labels.")
    if isinstance(truth, str | Path) and Path(truth).is_dir():
        if by_cosine and (Path(truth) / INDEX).exists() and queries is None:
            queries = Path(truth) / "queries.csv"
        truth = _truth_in(Path(truth), any_class=by_cosine and not labels)
    if out is not None:
        given = [] if rankings is None else listed(rankings)
        _refuse_input_as_output(Path(out), [truth, *given, *files.values(), images, labels, queries])
    judged, notes = read_truth(truth), list[str]()
    ranked = None if rankings is None else read_rankings(rankings)
    if ranked is not None:  # qrels write a space as %20
        judged["query"] = respelt(judged["query"], ranked["query"].unique().tolist())
    asked = None if queries is None else aligned_queries_table(read_queries(queries), judged, other=_TRUTH)
    if asked is not None:
        judged = _with_groups_of(asked, judged)
        asked = asked if shows_anything(asked) else None
    if by_cosine:
        from evalkit.api.cosine_methods import cosine_rankings, embedded, with_targets

        _refuse_same_name([*files, *models, *([] if ranked is None else ranked["method"].unique())])
        asked = with_targets(judged, asked)
        with embedded(models, images, notes, progress) as computed:
            cosines = cosine_rankings(
                judged, asked, files | computed, images, labels=labels, classes=classes, ks=ks, notes=notes
            )
        ranked = pd.concat([ranked, cosines], ignore_index=True)
    assert ranked is not None
    named = judged["query"] if asked is None else asked["target"]
    ranked = aligned_rankings(ranked, judged, targets=named.unique().tolist(), other=_TRUTH)
    targets = None
    if asked is not None:
        targets = dict(with_targets_as(asked, ranked["item"])[["query", "target"]].to_numpy())
    scores = score_rankings(judged, ranked, ks=ks, baseline=baseline, targets=targets)
    if out is not None:
        with writing(Path(out), kind="scores", overwrite=overwrite) as scratch:
            write_csv(scores.ndcg, scratch)
    return ScoreResults(
        **vars(scores), shortfalls=shortfalls(ranked, judged), ranking_notes=tuple(dict.fromkeys(notes))
    )


def _by_method(given: Any, name_for: Callable[[Any], str]) -> dict[str, Any]:
    """Return one entry, a list or a mapping by the methods' names."""
    several = given if isinstance(given, list | tuple | Mapping) else [] if given is None else [given]
    entries = list(several.values() if isinstance(several, Mapping) else several)
    if not all(isinstance(entry, TableSource) for entry in entries):
        raise EvalkitError("Give features as a file or a DataFrame with ids, and a model by name or folder.")
    names = list(map(str, several) if isinstance(several, Mapping) else map(name_for, entries))
    _refuse_same_name(names)
    return dict(zip(names, entries, strict=True))


def _refuse_same_name(methods: Sequence[str]) -> None:
    if twice := [name for name in methods if methods.count(name) > 1]:
        raise EvalkitError(
            f"Two methods would be named {twice[0]!r}. Rename a file, or in Python give a dict by name."
        )


def _with_groups_of(queries: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Add a queries table's groups to any that a ground truth has."""
    own = truth.filter(["query", QUERY_GROUP]).rename(columns={QUERY_GROUP: "group"})
    return with_query_groups(truth, find_groups(truth["query"], [own, queries], {}))


def _truth_in(folder: Path, *, any_class: bool) -> TableSource:
    """Return a report's ground truth, or the one that a bundle's votes give."""
    if not (folder / INDEX).exists():
        return folder / "tables" / "ground_truth.csv"
    evidence, settings = read_bundle(folder)
    if any_class and evidence.study and task_named(evidence.study.task).across_classes:
        raise EvalkitError(f"{folder} is a swap study, whose candidates are of one class. Add its --labels.")
    return establish(replace(evidence, rankings=None, text_truth=None), settings).ground_truth


def _refuse_input_as_output(out: Path, inputs: Iterable[TableSource | None]) -> None:
    files = [Path(source) for source in inputs if isinstance(source, str | Path)]
    if out.exists() and any(file.exists() and out.samefile(file) for file in files):
        raise EvalkitError(f"{out} is one of the inputs. Name another file with --out.")
