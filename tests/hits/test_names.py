"""One name is one person to the statistics and the caps, and nobody sees what another entry of it did."""

import pytest

import evalkit
from evalkit.studies.loading import load_evidence
from evalkit.studies.project import load_project
from evalkit_hits.design import PracticePair
from evalkit_hits.progress import working
from evalkit_hits.progress.vote_table import vote_table
from evalkit_hits.quality import practice_side
from evalkit_hits.recruiters.names import folded, new_id
from evalkit_hits.settings import Terms
from evalkit_hits.store import batches, reading
from evalkit_hits.store.answers import earlier_work
from evalkit_hits.store.database import Store
from evalkit_hits.web.app import create_app
from tests.hits.test_arrival import finish_all
from tests.support.site import write_study
from tests.support.workers import complete, join, open_study, page_state, take

TURNED_AWAY = 'id="rename"'


def enter(client, name):
    return "/s/s" + client.post("/s/s", data={"name": name}).location


def people(store, study):
    return vote_table(store, study, "counted")["worker"].nunique()


def test_seven_entries_of_a_name_are_one_worker_and_close_no_study(tmp_path):
    file = write_study(tmp_path, targets=20, methods=2, task="compare", workers=30, pairs=10, quality=False)
    evalkit.launch("s", file=file)
    client, codes = evalkit.create_app(file).test_client(), []
    for _ in range(7):
        link = enter(client, "Ann")
        state = join(client, link)
        assert not any(code in client.get(link).text for code in codes)
        if state:
            codes.append(finish_all(client, state)["code"])
    assert len(codes) == 30 // 15
    votes = load_evidence("s", file=file)[0].votes.query("not automatic")
    assert votes["worker"].nunique() == 1
    assert evalkit.status(file=file)["s"].state == "open"
    assert TURNED_AWAY in client.get(link).text
    assert join(client, enter(client, "Ann Smith"))


def test_case_and_spacing_do_not_matter_in_any_script(database):
    spellings = [
        ("Ann Lee", " ann   LEE", "AnnLee", "Ann-Lee"),
        ("Élodie", "éLODIE", "E\u0301lodie"),
        ("Οδυσσέας", "ΟΔΥΣΣΈΑΣ"),
        ("Strauß", "STRAUSS"),
        ("李 明", "李明"),
        ("Ann",),
    ]
    with Store(database) as store:
        open_study(store, workers=20, pairs=2)
        client = create_app(store).test_client()
        for first, *others in spellings:
            assert join(client, enter(client, first))
            assert all(TURNED_AWAY in client.get(enter(client, other)).text for other in others)


def test_a_name_is_asked_nothing_twice_and_keeps_to_its_cap(store):
    study, batch = open_study(store, workers=3, queries=3, pairs=2, terms=Terms(hits_per_worker=2))
    first, second, third = (take(store, study, batch, new_id("Ann")) for _ in range(3))
    assert (first.block != second.block, third) == (True, None)
    for hit in (first, second):
        complete(store, study, hit)
    assert people(store, study) == 1
    with store.reading() as connection:  # whose missed checks count against the later HIT
        assert first.id in [hit.id for hit, _ in earlier_work(connection, batch, second.visitor)]


@pytest.mark.parametrize("fate", ["excluded", "screened"])
def test_a_name_that_was_shut_out_stays_out_and_is_not_told_why(store, client, fate):
    practice = [PracticePair(target="t", text="", better="good", worse="bad", feedback="")]
    study, batch = open_study(store, workers=3, queries=2, quality={}, practice=practice)
    hit = take(store, study, batch, new_id("Ann"))
    if fate == "excluded":
        hit = complete(store, study, hit, seconds=0.01, comment="private words")
    else:
        for step in range(2):
            wrong = "left" if practice_side(hit.id, step) == "right" else "right"
            hit = working.practise(store, study, hit.id, step=step, choice=wrong)
    assert hit.state == fate
    page = client.post(enter(client, "ann"), data={"answer": "agree"}).text
    assert TURNED_AWAY in page
    assert not any(private in page for private in (hit.code, "private words", "practice", hit.visitor.worker))


def test_a_lost_address_frees_the_name_once_its_hold_runs_out_and_cannot_finish_too(store, client):
    open_study(store, workers=3, pairs=2)
    lost, later = enter(client, "Ann"), enter(client, "Ann")
    join(client, lost)
    assert "again in\n20 minutes" in client.get(later).text
    store.clock.now += 21 * 60
    code = finish_all(client, join(client, later))["code"]
    page = client.get(lost).text
    assert (page_state(page), code in page) == ({}, False)


@pytest.mark.parametrize("recruit", [{"reward": 1}, {"completion_url": "https://panel.test/{code}"}])
def test_a_panels_ids_are_not_taken_for_names(store, recruit):
    study, unpaid = open_study(store, workers=1, pairs=2)
    complete(store, study, take(store, study, unpaid, new_id("p")))
    panel = batches.open_batch(store, study, Terms(recruit=recruit), workers=3)
    for worker in ("p-000000000001", "p-000000000002"):
        complete(store, study, take(store, study, panel, worker))
    assert people(store, study) == 3


def test_an_id_is_forgotten_alone_and_a_name_with_all_its_entries(tmp_path, caplog):
    file = write_study(tmp_path, targets=3, workers=2, pairs=2, quality=False)
    evalkit.launch("s", file=file)
    client = evalkit.create_app(file).test_client()
    for name in ("Ann Lee", "ann lee", "ANN LEE", "Ann"):
        finish_all(client, join(client, enter(client, name)))
    assert evalkit.forget(evalkit.workers("s", file=file)[-1][1], file=file) == 1
    assert 'evalkit forget "Ann Lee"' in caplog.text
    assert evalkit.forget("Ann Lee", file=file) == 2
    with load_project(file).store() as store:
        left = [each.visitor.worker[:-13] for each in reading.list_assignments(store, 1)]
    assert left == ["Ann", "", "", ""]


def test_apostrophes_and_hyphens_part_no_names_but_part_numbers():
    assert folded("Ann-Marie O'Neil.") == folded("ann marie o’neil")
    assert folded("p1-12") != folded("p11-2")
