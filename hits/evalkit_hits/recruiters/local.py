"""Workers who arrive by a plain link: a lab's volunteers, CloudResearch, SONA."""

from collections.abc import Collection, Mapping
from urllib.parse import quote

from evalkit_hits.records import Batch, Visitor
from evalkit_hits.recruiters.base import Exit, Outcome, plain_id


class Local:
    """Takes the id in the address on trust, and shows a code or follows the completion URL."""

    def visitor(self, batch: Batch, parameters: Mapping[str, str]) -> Visitor | None:
        worker = plain_id(parameters.get(batch.terms.recruit.id_parameter))
        return Visitor(worker) if worker else None

    def vouches_for(self, batch: Batch, visitor: Visitor) -> bool:
        return True

    def departed(self, batch: Batch) -> Collection[str]:
        return ()

    def exit(self, batch: Batch, visitor: Visitor, outcome: Outcome, code: str) -> Exit:
        if outcome != "finished":
            return Exit()
        url = batch.terms.recruit.completion_url
        return Exit(code, url.replace("{worker}", quote(visitor.worker, safe="")).replace("{code}", code))
