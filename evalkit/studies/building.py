"""Turn a study's settings and files into the design that `launch` freezes."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalkit.files.images import ImageIndex
from evalkit.files.patterns import root_of
from evalkit.files.queries import read_queries, unread_notes
from evalkit.studies.copier import Copier
from evalkit.studies.earlier import Earlier
from evalkit.studies.follow_up import FollowUp, unranked
from evalkit.studies.known_answers import practice_pairs, with_gold
from evalkit.studies.labels import groups_of, question_on_names, with_labels
from evalkit.studies.resizing import resize, shown_together
from evalkit.studies.setting_paths import paths_in
from evalkit.studies.settings import Study
from evalkit.studies.sources import images_of, ranked_queries
from evalkit.studies.sources.output_files import Context, Outputs
from evalkit.studies.sources.proposals import question_on_identical
from evalkit.studies.weight import megabytes
from evalkit_analysis.base.errors import EvalkitError, some
from evalkit_analysis.base.progress import Progress, silent
from evalkit_analysis.base.seeds import generator
from evalkit_analysis.evidence import ImageFacts
from evalkit_analysis.groups import QUERY_LABELS, relabel
from evalkit_analysis.settings import check_names
from evalkit_analysis.stills.encoding import JPEG_QUALITY, MAX_WHOLE_SIDE
from evalkit_hits.design import Design, Query
from evalkit_hits.pools import nearest_with_ties
from evalkit_hits.progress.vote_table import query_table
from evalkit_hits.ranked import RankedQuery
from evalkit_hits.tasks import task_of

KEPT_RANKS = 100
"""How far down each method's ranking is kept for NDCG, besides its scores for the pool."""
_LARGEST_TIE = 10_000  # items, of a tie at the last kept rank


@dataclass
class Draft:
    """A design with its rankings and pictures, and everything that is wrong with it."""

    design: Design | None = None
    rankings: list[tuple[str, str, str, float]] = field(default_factory=list)
    text_truth: list[tuple[str, str, float]] = field(default_factory=list)
    pictures: Mapping[str, bytes] = field(default_factory=dict)
    image_hashes: dict[str, str] = field(default_factory=dict)
    image_facts: ImageFacts | None = None
    images: ImageIndex = field(default_factory=lambda: ImageIndex({}))
    earlier: Earlier | None = None
    problems: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """Problems that stop a launch, and nothing after it."""
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Record a problem and carry on."""
        try:
            yield
        except EvalkitError as error:
            self.problems.append(str(error))


def build(
    study: Study,
    *,
    cache: Path,
    context: Context,
    earlier: Earlier | None = None,
    legacy: Collection[str] = (),
    progress: Progress = silent,
) -> Draft:
    """Draw a study's pools and resize its images, collecting problems instead of stopping at the first."""
    draft = Draft(earlier=earlier)
    draft.problems += [
        f"{key}: there is nothing at {root_of(path)}. Check the path."
        for key, path in paths_in(study)
        if not root_of(path).exists()
    ]
    if draft.problems:
        return draft
    with draft.noting():
        images = draft.images = images_of(study, context)
        draft.notes += images.notes
        follow_up = FollowUp(study, earlier, images) if earlier else None
        asked = read_queries(study.queries) if study.queries else None
        if study.queries and asked is not None:
            draft.notes += unread_notes(asked, study.queries, QUERY_LABELS)
        if follow_up:
            study, asked = follow_up.study, follow_up.queries(asked)
        if study.only_carries_on and asked is not None:
            ranked = unranked(asked)
        else:
            ranked = ranked_queries(
                study, asked, images, cache=cache, progress=progress, notes=draft.notes, legacy=legacy
            )
        design = draft.design = _checked(study, _draw(study, ranked, draft, follow_up), draft)
        draft.design = _with_pictures(study, design, draft, progress)
        table = query_table(design)
        question, must_be_answered = question_on_names(table, groups_of(table, draft.image_hashes))
        if question:
            (draft.questions if must_be_answered else draft.notes).append(question)
        if follow_up:
            draft.problems += follow_up.changed_images(draft.image_hashes, draft.pictures)
    return draft


def _checked(study: Study, design: Design, draft: Draft) -> Design:
    """Add the labels, gold and practice pairs to a design, and note in the draft what is wrong with it."""
    task = task_of(design)
    draft.problems += task.problems()
    draft.notes += task.notes()
    if isinstance(draft.images, Outputs):
        draft.questions += question_on_identical(draft.images, design.queries)
    queries, practice = design.queries, design.practice
    with draft.noting():
        queries = _with_labels(study, design, draft.earlier)
    with draft.noting():
        queries = with_gold(study, queries, task.questions)
    with draft.noting():
        practice = practice_pairs(study, queries, task.questions)
    draft.problems += study.unknown_methods(design.methods)
    with draft.noting():
        check_names(study.analysis.names, design.methods)
    return Design.model_validate(dict(design) | {"queries": queries, "practice": practice})


def _draw(study: Study, source: Iterable[RankedQuery], draft: Draft, follow_up: FollowUp | None) -> Design:
    """Have the task draw each query, and keep in the draft as much of the rankings as an analysis needs."""
    task, procedure, queries = study.task_type, study.procedure, []
    full_name = lru_cache(maxsize=None)(draft.images.full_name)
    for ranked in map(follow_up.with_earlier_methods, source) if follow_up else source:
        if ranked.target:  # it is never its own candidate
            target = full_name(ranked.target)
            is_other = [full_name(item) != target for item in ranked.items.tolist()]
            ranked = ranked.among(np.array(is_other, bool))
        query = follow_up.draw_query(ranked) if follow_up else task.draw_query(ranked, procedure)
        queries.append(query)
        shown = np.flatnonzero(list(map(set(query.items).__contains__, ranked.items.tolist())))
        for method, scores in ranked.scores.items():
            draft.rankings += [(query.name, method, *row) for row in kept_rows(scores, ranked.items, shown)]
        if ranked.text_similarity is not None:
            kept = kept_rows(ranked.text_similarity, ranked.items, shown)
            draft.text_truth += [(query.name, *row) for row in kept]
    if not queries:
        raise EvalkitError("the study has no queries. Add some.")
    methods = tuple(ranked.scores)
    if follow_up:
        procedure = procedure.model_copy(update={"ours": follow_up.ours(methods)})
    return Design(
        procedure=procedure,
        queries=tuple(queries),
        methods=methods,
        pool_from=task.pool_from(ranked, procedure),
        earlier=follow_up.rounds(queries, methods, procedure.ours) if follow_up else None,
        fit_to_queries="pairs" not in study.model_fields_set,
    )


def kept_rows(
    scores: NDArray[np.floating], items: NDArray[Any], shown: NDArray[np.intp], depth: int = KEPT_RANKS
) -> list[tuple[str, float]]:
    """Return the scores of the best items and of those that are shown, best first."""
    # A tie at the edge is kept whole: cutting it would leave the shown items over-represented in it.
    best = nearest_with_ties(scores, depth, generator(0, "kept"), most=max(depth, _LARGEST_TIE))
    places = np.union1d(best, shown)
    places = places[~np.isnan(scores[places])]
    places = places[np.argsort(-scores[places], kind="stable")]
    finite = np.nan_to_num(scores[places].astype(float))
    return list(zip(map(str, items[places]), finite.tolist(), strict=True))


def _with_labels(study: Study, design: Design, earlier: Earlier | None) -> tuple[Query, ...]:
    table = with_labels(relabel(query_table(design), earlier.evidence.queries if earlier else None), study)
    labels = {name: table[name].tolist() for name in QUERY_LABELS if name in table}
    return tuple(
        query.model_copy(update={name: cells[at] for name, cells in labels.items()})
        for at, query in enumerate(design.queries)
    )


def _with_pictures(study: Study, design: Design, draft: Draft, progress: Progress) -> Design:
    """Put the workers' copies of the images in the draft, and their layouts and megabytes in the design."""
    images, items, place = draft.images, design.items(), study.images or "outputs"
    for item in items:
        if len(matches := images.matches(item)) > 1:
            problem = f"{item!r} could be {some(list(map(str, matches)))}. Give its full name."
            draft.problems.append(f"{place}: the image {problem}")
        elif not matches:
            draft.problems.append(f"{place}: the image {item!r} is missing. Add it, or correct its id.")
    copier = images.copier if isinstance(images, Outputs) else Copier(images, size=study.image_size)
    together = shown_together(design) if study.outputs else []
    found = [item for item in items if item in images]
    resized = resize(copier, found, together=together, progress=progress)
    draft.pictures, draft.image_hashes = resized.copies, resized.hashes
    draft.problems += resized.problems
    draft.notes += resized.notes
    draft.image_facts = ImageFacts(
        size=copier.size or MAX_WHOLE_SIDE,
        jpeg_quality=JPEG_QUALITY if copier.size else None,
        chroma="4:4:4",
        brightened=len(resized.treated.get("brightened", ())),
        on_grey=len(resized.treated.get("on_grey", ())),
        tiled=len(resized.layouts),
    )
    if draft.problems:
        return design
    weight = megabytes(task_of(design), draft.pictures)
    return design.model_copy(update={"layouts": resized.layouts, "megabytes": weight})
