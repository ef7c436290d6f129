"""Analyse votes, score a new method against old ones, and move votes in and out of evalkit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
from pydantic import ValidationError

from evalkit.files.bundle import INDEX, read_bundle, write_bundle
from evalkit.files.evidence import same_query, with_files, with_source
from evalkit.files.rankings import read_queries, read_rankings, read_truth
from evalkit.files.votes import read_votes, write_votes
from evalkit_analysis.errors import EvalkitError
from evalkit_analysis.evidence import Evidence
from evalkit_analysis.progress import Progress, silent
from evalkit_analysis.results import Results, evaluate
from evalkit_analysis.settings import AnalysisSettings
from evalkit_analysis.sheets import write_csv
from evalkit_analysis.truth.comparing import KS
from evalkit_analysis.truth.scoring import Scores, score_rankings

_FILE = "experiments.yaml"


def _collected(
    study: str, file: str | Path, simulated: bool | None, folder: str
) -> tuple[Evidence, AnalysisSettings, Path]:
    """Load a study's votes, and name its usual place under ``folder``."""
    from evalkit.studies.collected import load_evidence  # only a study needs the database

    evidence, settings = load_evidence(study, file=file, simulated=simulated)
    suffix = "-simulated" if evidence.study and evidence.study.simulated else ""
    return evidence, settings, Path(file).parent / folder / f"{study}{suffix}"


def _changed(settings: AnalysisSettings, changes: Mapping[str, Any]) -> AnalysisSettings:
    try:
        return AnalysisSettings.model_validate({**settings.model_dump(), **changes})
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        raise EvalkitError(f"The setting {name} cannot be {problem['input']!r}: {problem['msg']}.") from None


def analyze(
    study: str | None = None,
    *,
    votes: str | Path | None = None,
    bundle: str | Path | None = None,
    out: str | Path | None = None,
    rankings: str | Path | None = None,
    queries: str | Path | None = None,
    features: str | Path | None = None,
    images: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    answers: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
    file: str | Path = _FILE,
    simulated: bool | None = None,
    progress: Progress = silent,
) -> Results:
    """Analyse a study, a votes file or an exported bundle, and write the report.

    Parameters
    ----------
    study
        A study of ``file``. Its real votes are used if it has any, else its simulated ones, unless
        ``simulated`` says which.
    votes
        A file in any format of `read_votes`, with its ``columns`` and ``answers``; or a bundle's folder.
    out
        The folder for report.html, tables/ and figures/. A study's goes to reports/STUDY beside ``file`` by
        default. For other votes, nothing is written without it.
    rankings, queries, features, images
        Files to go with ``votes`` or ``bundle``: the methods under test, each query's target and text, item
        features for the ranking SVM, and a folder or table of pictures to show.
    settings
        Changes to the `AnalysisSettings`, such as ``{"baseline": "cosine"}``.
    """
    if sum(source is not None for source in (study, votes, bundle)) != 1:
        raise EvalkitError("Say what to analyse with one of: a study's name, --votes FILE or --bundle DIR.")
    if votes is not None and Path(votes).is_dir():
        votes, bundle = None, votes
    elif votes is not None and Path(votes).name == "votes.csv" and Path(votes).with_name(INDEX).exists():
        # On its own, a bundle's votes.csv would lose which candidates were random, and that it is simulated.
        bundle, votes = Path(votes).parent, None
    if votes is None and (columns or answers):
        raise EvalkitError("--column and --answer describe a votes file. Use them with --votes FILE.")
    if study is not None:
        if rankings or queries or features or images:
            raise EvalkitError(
                "A study has its own rankings, queries, features and images. To try others, run "
                f"`evalkit export {study}` and analyse that bundle with them."
            )
        evidence, usual, place = _collected(study, file, simulated, "reports")
        out = place if out is None else out
    elif votes is not None:
        evidence = with_source(read_votes(votes, columns=columns, answers=answers), votes)
        usual = AnalysisSettings.model_validate({})
    else:
        evidence, usual = read_bundle(bundle or "")
    evidence = with_files(evidence, rankings=rankings, queries=queries, features=features, images=images)
    results = evaluate(evidence, _changed(usual, settings or {}), progress=progress)
    if out is None:
        return results
    from evalkit_analysis.report.folder import write_report  # matplotlib is slow to import

    return replace(results, report=write_report(results, Path(out), progress=progress))


def export(
    study: str, *, out: str | Path | None = None, file: str | Path = _FILE, simulated: bool | None = None
) -> Path:
    """Write a study's pseudonymous bundle, by default to exports/STUDY beside ``file``; return its folder."""
    evidence, settings, place = _collected(study, file, simulated, "exports")
    return write_bundle(evidence, settings, place if out is None else out)


def import_votes(
    path: str | Path,
    *,
    out: str | Path = "votes.csv",
    columns: Mapping[str, str] | None = None,
    answers: Mapping[str, str] | None = None,
    overwrite: bool = False,
) -> Evidence:
    """Turn a file in any format of `read_votes` into the votes table, and return what was read.

    Worker ids stay as they are. A different file at ``out`` is replaced only with ``overwrite``.
    """
    evidence, out = read_votes(path, columns=columns, answers=answers), Path(out)
    if out.exists() and out.samefile(path):
        raise EvalkitError(f"{out} is the file being imported. Name another with --out.")
    write_votes(evidence, out, overwrite=overwrite)
    return evidence


def _spelt_as(ids: pd.Series, names: pd.Series) -> pd.Series:
    """Undo the %20 that stands for a space in qrels, unless the names hold it too, as a URL may."""
    known = set(names.unique())
    return ids.map(lambda name: plain if name not in known and (plain := unquote(name)) in known else name)


def score(
    truth: str | Path,
    rankings: str | Path,
    *,
    queries: str | Path | None = None,
    ks: Sequence[int] = KS,
    baseline: str | None = None,
    out: str | Path | None = None,
) -> Scores:
    """Judge rankings by NDCG@k against an earlier ground truth, with no new votes.

    Parameters
    ----------
    truth
        A report's folder or its ground_truth.csv, a table like it, or TREC qrels.
    queries
        The queries table, where queries are not named after their targets. A target is no candidate.
    out
        A CSV file for each query's NDCG.
    """
    truth = Path(truth, "tables", "ground_truth.csv") if Path(truth).is_dir() else truth
    judged = read_truth(truth)
    targets = dict(read_queries(queries)[["query", "target"]].to_numpy()) if queries else None
    ranked = same_query(read_rankings(rankings), judged)
    judged = judged.assign(**{name: _spelt_as(judged[name], ranked[name]) for name in ("query", "item")})
    if not ranked["item"].isin(judged["item"].unique()).any():
        raise EvalkitError(
            f"{rankings} shares no item with {truth}. It has names like {ranked['item'].iloc[0]!r}; "
            f"the truth has {judged['item'].iloc[0]!r}. Use the same names in both."
        )
    scores = score_rankings(judged, ranked, ks=ks, baseline=baseline, targets=targets)
    if out is not None:
        if Path(out).exists() and any(map(Path(out).samefile, filter(None, (truth, rankings, queries)))):
            raise EvalkitError(f"{out} is one of the inputs. Name another file with --out.")
        write_csv(scores.ndcg, Path(out))
    return scores
