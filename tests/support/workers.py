"""Workers for tests: through the store, through HTTP and through a browser."""

from evalkit_hits.design import Answer, Design, Query
from evalkit_hits.progress import working
from evalkit_hits.records import Visitor
from evalkit_hits.settings import Procedure, Terms
from evalkit_hits.store import batches, studies
from evalkit_hits.store.votes import VoteWriter
from tests.support.site import page_state, running, write_study

__all__ = ["page_state", "running", "write_study"]


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


def open_study(store, *, workers, size=12, queries=1, terms=None, name="s", practice=(), **procedure):
    """Freeze a study of items `0`, `1`, … with no files behind it, and open a batch."""
    pool = tuple(map(str, range(size)))
    design = Design(
        procedure=Procedure(task="similarity", **{"pairs": 20, "quality": None} | procedure),
        queries=[Query(name=f"q{at}", target="t", pool=pool, retrieved=size) for at in range(queries)],
        methods=("m",),
        practice=practice,
    )
    study = studies.freeze(store, name, design, pictures=dict.fromkeys(design.items(), b"jpeg"), documents={})
    return study, batches.open_batch(store, study, terms or Terms(), workers=workers)


def honest(trial):
    return trial.correct or ("left" if int(trial.left) < int(trial.right) else "right")


def take(store, study, batch, worker, **options):
    return working.take(store, study, batch, Visitor(worker), consent="v1", **options)


def complete(store, study, hit, *, choose=honest, seconds=1.5, comment=""):
    """Answer all of an assignment through the store, and finish it."""
    with VoteWriter(store) as writer:
        while len(hit.trials) < hit.screens:
            writer.save(hit, [Answer(at, choose(trial), seconds) for at, trial in enumerate(hit.trials)])
            hit = working.extend(store, study, hit.id, have=len(hit.trials))
        writer.save(hit, [Answer(at, choose(trial), seconds) for at, trial in enumerate(hit.trials)])
    clock = store.clock
    store.clock = lambda: max(clock(), hit.started + seconds * hit.screens)  # the time that the answers took
    try:
        return working.finish(store, study, hit.id, comment=comment)
    finally:
        store.clock = clock


def join(client, link):
    """Consent through Flask's test client, and return the state of the HIT page."""
    return page_state(client.post(link, data={"answer": "agree"}, follow_redirects=True).text)


def vote(client, state, position, choice="left"):
    body = {"token": state["token"], "votes": [{"position": position, "choice": choice, "seconds": 1.25}]}
    return client.post("/api/vote", json=body)


def shown(page):
    """Wait for a whole pair in a page or frame, and return the images' names for target, left and right."""
    page.wait_for_selector("#choose-left:not([aria-disabled])")
    return page.evaluate(
        """['target', 'left', 'right'].map(
          id => [...document.querySelectorAll(`#${id} [data-name]`)].map(image => image.dataset.name))"""
    )


_FROM_TARGET = """() => {
  const [target, ...sides] = ['target', 'left', 'right'].map(id => {
    const image = document.querySelector(`#${id} img`);
    const canvas = document.createElement('canvas').getContext('2d');
    if (image) canvas.drawImage(image, 0, 0, 16, 16);
    return canvas.getImageData(0, 0, 16, 16).data;
  });
  return sides.map(side => side.reduce((sum, value, at) => sum + Math.abs(value - target[at]), 0));
}"""


def press_through(page, count):
    """Answer by key: the side whose pixels are nearer to the target's."""
    for _ in range(count):
        shown(page)
        left, right = page.evaluate(_FROM_TARGET)
        page.press("body", "ArrowLeft" if left < right else "ArrowRight")


def answer_in_browser(page, *, comment="", consent=True):
    """Go from the consent form to the thanks, in a page or frame. Too fast to pass `quality.min_seconds`."""
    if consent:
        page.click("#agree")
    page.click("#start")
    press_through(page, int(page.get_attribute("#bar", "max")))
    page.fill("#comment", comment)
    page.click("#finish")
    page.wait_for_selector("#farewell h1")
