"""A researcher with a small study, its site on loopback, and a platform's stand-in."""

import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from urllib.parse import parse_qsl, urlsplit

import yaml
from werkzeug.serving import make_server

import evalkit
from evalkit.studies.project import load_project
from evalkit_hits.payments.spending import spend
from evalkit_hits.progress import working
from evalkit_hits.recruiters import recruiter_for
from evalkit_hits.store import assignments, ledger, reading
from evalkit_hits.store.batches import list_batches
from evalkit_hits.store.studies import find_study
from evalkit_hits.web.app import create_app
from tests.support.workers import complete, write_study


class Lab:
    """The study `s` has one query, 3 places, and a HIT of about 2 minutes that pays 0.60 USD."""

    def __init__(self, folder, platform, database=None):
        self.platform, self.stack = platform, ExitStack()
        self.file = write_study(
            folder, items=9, workers=3, pairs=8, pool={"nearest": 6, "random": 2}, contact="lab@example.org"
        )
        if database:
            self.file.write_text(self.file.read_text() + f"database: {database}\n")
        self.store = self.stack.enter_context(load_project(self.file).store())
        self.url = self.stack.enter_context(serving(self.store))
        name = platform.name if platform else "local"
        self.edit(recruit={"recruiter": name, "reward": "0.60", "budget": "50", "public_url": self.url})
        for action in ("quote_launch", "pause", "resume", "close", "sync"):
            setattr(self, action, partial(getattr(evalkit, action), "s", file=self.file))
        self.quote_pay = partial(evalkit.quote_pay, "s", file=self.file)

    def edit(self, recruit=(), **settings):
        content = yaml.safe_load(self.file.read_text())
        study = content["studies"]["s"]
        study |= settings
        study["recruit"] = {
            k: v for k, v in (study.get("recruit", {}) | dict(recruit)).items() if v is not None
        }
        self.file.write_text(yaml.safe_dump(content))

    def launch(self, **options):
        return evalkit.launch("s", file=self.file, confirmation=lambda quote: True, **options)

    def pay(self, **options):
        bill = self.quote_pay(**options)
        return bill.confirmation and evalkit.pay(
            "s", file=self.file, confirmation=bill.confirmation, **options
        )

    @property
    def study(self):
        return find_study(self.store, "s")

    @property
    def batches(self):
        return list_batches(self.store, self.study.id)

    @property
    def spend(self):
        return spend(self.store, self.study.id)

    @property
    def assignments(self):
        return reading.list_assignments(self.store, self.study.id)[::-1]

    def begin(self, worker):
        """Accept on the platform and take a HIT."""
        link = self.platform.accept(worker)[1] if self.platform else f"?worker={worker}"
        batch = self.batches[-1]
        visitor = recruiter_for(batch.terms.recruit).visitor(batch, dict(parse_qsl(urlsplit(link).query)))
        return working.take(self.store, self.study, batch, visitor, consent="v1")

    def finish(self, hit, pace):
        """Answer a HIT at ``pace`` seconds a pair, and date it back so that it has ended by now."""
        hit = complete(self.store, self.study, hit, choose=lambda t: t.correct or "left", seconds=pace)
        ahead, table = max(0, hit.finished - self.store.clock()), assignments.assignments
        with self.store.writing() as connection:
            times = {"started": hit.started - ahead, "finished": hit.finished - ahead}
            connection.execute(table.update().filter_by(id=hit.id).values(times))
        return hit

    def work(self, worker, *, rushed=False, submit=True, seconds=60):
        """Finish a HIT, which is excluded if ``rushed``, and submit it after ``seconds``."""
        hit = self.finish(self.begin(worker), 0.1 if rushed else 1.5)
        if submit and self.platform:
            self.platform.submit(hit.visitor.submission, seconds=seconds)
        return hit

    def wait(self, hours):
        """Let time pass, by moving the platform's clock on and our records back."""
        self.platform.ahead += hours * 3600
        restored = ledger.restored(self.store)
        with self.store.writing() as connection:
            if restored:
                ledger.mark_restored(connection, restored - hours * 3600)
            for column in (ledger.ledger.c.intended, *assignments.assignments.c["started", "finished"]):
                connection.execute(column.table.update().values({column: column - hours * 3600}))


@contextmanager
def serving(store):
    server = make_server("127.0.0.1", 0, create_app(store), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        server.server_close()
