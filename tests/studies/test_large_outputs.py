"""Outputs that are stored in tiles: every pixel is kept, and workers are sent little."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import evalkit
from evalkit.studies.project import load_project
from evalkit_analysis.stills import checks
from evalkit_analysis.stills.encoding import as_one_file, to_lossless
from evalkit_analysis.stills.stored import layout_of, split, tiles_of
from evalkit_hits.design import Design, Query
from evalkit_hits.settings import Procedure
from evalkit_hits.store import studies, upkeep
from evalkit_hits.store.database import Store
from evalkit_hits.store.pictures import pictures
from tests.studies.test_outputs import noise, save, write
from tests.support.workers import join, vote

SIZE = (1501, 1003)
FOLDERS = ("results/ours", "results/theirs", "truth")


def pixels(file):
    return np.asarray(Image.open(io.BytesIO(file)))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    for at, place in enumerate(FOLDERS):
        save(noise(at, size=SIZE), folder / place / "ant.bmp")
    evalkit.launch(
        "s", file=(file := write(folder, references="truth", workers=9, quality={"min_seconds": 0}))
    )
    return file


@pytest.mark.parametrize("size", [SIZE, (1280, 1280), (16_383, 97), (129, 12_000)])
def test_a_pyramid_keeps_every_pixel_and_its_levels_are_averages(size):
    picture = noise(0, size=size)
    content, own = to_lossless(picture), np.asarray(picture)
    head, parts = split(content)
    assert b"".join([head, *parts.values()]) == content and max(pixels(head).shape) <= 640
    assert np.array_equal(pixels(as_one_file(content)), own)
    for level in layout_of(content)["levels"]:
        rows = [part for (each, _), part in parts.items() if each == level]
        joined = np.vstack([np.hstack([pixels(tile) for tile in tiles_of(row)]) for row in rows])
        height, width = size[1] // level, size[0] // level
        blocks = own[: height * level, : width * level].reshape(height, level, width, level, 3)
        assert np.abs(joined[:height, :width] - blocks.mean(axis=(1, 3))).max() <= 1


def test_a_megapixel_stays_one_file():
    content = to_lossless(noise(0, size=(1024, 1024)))
    assert (layout_of(content), split(content), as_one_file(content)) == (None, (content, {}), content)


def test_either_database_and_a_backup_give_back_what_was_stored(database, tmp_path):
    own = {"a": to_lossless(noise(0, size=SIZE)), "b": to_lossless(noise(1))}
    query = Query(name="q", lists={"x": ("a",), "y": ("b",)})
    design = Design(procedure=Procedure(task="compare"), queries=[query], methods=["x", "y"])
    with Store(database) as store:
        study = studies.freeze(store, "s", design, pictures=own, documents={})
        upkeep.backup(store, tmp_path / "copy.db")
        assert dict(pictures(store, study.id)) == own
    with Store(tmp_path / "copy.db") as copy:
        assert dict(pictures(copy, study.id)) == own


def test_a_strip_has_the_files_own_pixels_and_other_addresses_have_none(file):
    client = evalkit.create_app(file).test_client()
    with load_project(file).store() as store:
        name = studies.find_study(store, "s").images["ours/ant.bmp"]
    strip = np.hstack([pixels(tile) for tile in tiles_of(client.get(f"/i/1/2/22-23/{name}.jpg").data)])
    assert np.array_equal(strip, np.asarray(noise(0, size=SIZE))[128:192, 1408:])
    for place in "5/0/0-0", "1/16/0-0", "1/0/24-24", "1/0/3-2", f"{10**30}/0/0-0":
        assert client.get(f"/i/{place}/{name}.jpg").status_code == 404


def test_a_check_is_small_and_made_once_however_often_it_is_asked_for(file, monkeypatch):
    made, make = [], checks.check_images
    monkeypatch.setattr(checks, "check_images", lambda *given: made.append(given) or make(*given))
    app = evalkit.create_app(file)
    screens = join(app.test_client(), "/s/s?worker=checked")["screens"]
    check = next(screen for screen in screens if "levels" not in screen["layouts"][screen["left"][0]])
    addresses = [f"/i/{check[side][0]}?try={tries}" for tries in range(4) for side in ("left", "right")]
    with ThreadPoolExecutor(8) as threads:
        files = set(threads.map(lambda address: app.test_client().get(address).data, addresses))
    assert (len(made), len(files)) == (1, 2) and max(map(len, files)) < 100_000
    assert check["layouts"][check["left"][0]] == dict(zip(("width", "height"), SIZE, strict=True))


def test_the_report_has_the_files_own_pixels_and_says_how_they_were_sent(file, tmp_path):
    client = evalkit.create_app(file).test_client()
    state = join(client, "/s/s?worker=judge")
    for position, screen in enumerate(state["screens"]):
        spread = [pixels(client.get(f"/i/{screen[side][0]}").data).astype(int) for side in ("left", "right")]
        target = pixels(client.get(f"/i/{screen['target'][0]}").data)
        left, right = (np.abs(side - target).mean() for side in spread)
        vote(client, state, position, "left" if left < right else "right")
    client.post("/api/finish", json={"token": state["token"]})
    evalkit.analyze("s", file=file, out=tmp_path)
    written = {pixels(path.read_bytes()).tobytes() for path in (tmp_path / "pictures").iterdir()}
    assert written == {noise(at, size=SIZE).tobytes() for at in range(len(FOLDERS))}
    assert "zooming in loaded its own pixels" in (tmp_path / "report.html").read_text()
