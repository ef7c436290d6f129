"""Studies of the images that methods made."""

import io

import httpx
import numpy as np
import pytest
import yaml
from PIL import Image, PngImagePlugin

import evalkit
from evalkit.studies.loading import load_evidence
from evalkit.studies.project import load_project
from evalkit_hits.store import studies
from evalkit_hits.store.pictures import pictures
from tests.support.researcher import Researcher
from tests.support.workers import join, running, shown

NAMES = ("ant", "bee", "sub/cat")


def noise(*seed, size=(700, 20)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), np.uint8))


def save(picture, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, **options)


def write(folder, **settings):
    study = {"task": "compare", "outputs": "results", "workers": 2} | settings
    (folder / "experiments.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}))
    return folder / "experiments.yaml"


@pytest.fixture
def folder(tmp_path):
    """Two methods with other formats and the references beside them. Both made the same ant."""
    label = PngImagePlugin.PngInfo()
    label.add_text("Software", "made by ours")
    for at, name in enumerate(NAMES):
        save(noise(0, at), tmp_path / "results" / "ours" / f"{name}.png", pnginfo=label)
        save(noise(bool(at), at), tmp_path / "results" / "theirs" / f"{name}.bmp")
        save(noise(2, at), tmp_path / "truth" / f"{name}.tif")
    return tmp_path


def launched(file):
    evalkit.launch("s", file=file)
    with load_project(file).store() as store:
        study = studies.find_study(store, "s")
        return study.design, dict(pictures(store, study.id))


def problems(file):
    return "\n".join(evalkit.check(file=file)[0].problems)


def test_outputs_keep_every_pixel_in_one_encoding_with_no_metadata(folder):
    design, pictures = launched(write(folder, references="truth"))
    assert design.by_name["bee"].target == "reference/bee.tif"
    assert len(pictures) == 8
    for item, content in pictures.items():
        original = Image.open(folder / item.replace("reference/", "../truth/").join(["results/", ""]))
        assert np.array_equal(Image.open(io.BytesIO(content)), original)
        assert content[8:16] == b"WEBPVP8L"  # the simple form, which has no room for metadata


def test_outputs_of_equal_pixels_are_one_item(folder):
    design, _ = launched(write(folder))
    assert design.by_name["ant"].lists == {"ours": ("ours/ant.png",), "theirs": ("ours/ant.png",)}
    assert design.by_name["bee"].lists == {"ours": ("ours/bee.png",), "theirs": ("theirs/bee.bmp",)}


def test_a_mapping_names_the_methods_and_a_table_gives_the_prompts(folder):
    (folder / "prompts.csv").write_text("query,text\nbee.png,a bee\ncat,a cat\n")
    file = write(folder, outputs={"A": "results/ours", "B": "results/theirs"}, queries="prompts.csv")
    assert "does not list them: ant" in " ".join(evalkit.check(file=file)[0].notes)
    design, _ = launched(file)
    assert [(query.text, query.lists["B"]) for query in design.queries] == [
        ("a bee", ("B/bee.bmp",)),
        ("a cat", ("B/sub/cat.bmp",)),
    ]


def test_references_among_the_outputs_are_no_method(folder):
    (folder / "truth").rename(folder / "results" / "truth")
    assert launched(write(folder, references="results/truth"))[0].methods == ("ours", "theirs")


def test_check_names_missing_and_unmatched_files(folder):
    (folder / "results/theirs/bee.bmp").rename(folder / "results/theirs/bee_x4.bmp")
    (folder / "truth/ant.tif").unlink()
    said = problems(write(folder, references="truth"))
    assert "theirs has no output for bee, and no other method has theirs/bee_x4.bmp" in said
    assert "has no reference for ant" in said


def test_check_names_broken_doubled_and_uneven_outputs(folder):
    save(noise(5, size=(30, 30)), folder / "results/ours/ant.png")
    (folder / "results/ours/bee.png").write_bytes(b"half a file")
    (checked,) = evalkit.check(file=write(folder))
    assert "bee.png: the image is truncated" in checked.problems[0]
    assert "one size: ours against theirs, in ant." in " ".join(checked.notes)
    save(noise(5), folder / "results/ours/ant.jpg")
    assert "ours/ant.jpg and ours/ant.png differ only in their suffix" in problems(write(folder))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": "similarity"}, "task: compare"),
        ({"image_size": 100}, "image_size: this would be ignored"),
        ({"outputs": "results/ours"}, "a folder for each of two or more methods"),
        ({"outputs": None}, "images"),
        ({"outputs": ["results/ours", "results/ours"]}, "would both be named 'ours'"),
    ],
)
def test_a_wrong_setting_is_explained(folder, settings, message):
    assert message in problems(write(folder, **settings))


def test_a_launched_study_notices_a_changed_output_even_one_that_tied(folder):
    file = write(folder)
    launched(file)
    assert not problems(file)
    save(noise(9), folder / "results/theirs/ant.bmp")
    assert "differ (ant)" in problems(file)


def test_the_dashboard_previews_outputs_before_launch(folder):
    file = write(folder, references="truth")
    researcher = Researcher(evalkit.create_app(file), evalkit.dashboard_path(file=file))
    state = join(researcher.client, researcher.press("preview").request.url)
    for screen in state["screens"]:  # checks too
        for name in (*screen["target"], *screen["left"], *screen["right"]):
            reply = researcher.client.get(state["images"] + name)
            assert Image.open(io.BytesIO(reply.data)).size == (700, 20)


def test_jpeg_qualities_of_the_flowers_are_answered_in_a_browser_and_analysed(tmp_path, data, page):
    for path in sorted((data / "flowers" / "images").rglob("*.jpg"))[:8]:
        flower = Image.open(path)
        save(flower, tmp_path / "originals" / f"{path.stem}.png")
        for quality in 5, 30, 90:
            save(flower, tmp_path / "results" / f"q{quality}" / path.name, quality=quality)
    file = write(tmp_path, references="originals", pairs=12, quality={"min_seconds": 0, "copies": 2})
    evalkit.launch("s", file=file)
    with running(file) as server, httpx.Client(trust_env=False) as client:
        kinds = []

        def pixels(name):
            reply = client.get(f"{server.url}/i/{name}")
            kinds.append(reply.headers["Content-Type"])
            return np.asarray(Image.open(io.BytesIO(reply.content)), float)

        for worker in "ab":
            page.goto(f"{server.url}/s/s?worker={worker}")
            page.click("#agree")
            page.click("#start")
            for _ in range(int(page.get_attribute("#bar", "max"))):
                reference, left, right = (pixels(name) for (name,) in shown(page))
                assert kinds[-3] == "image/webp" and kinds[-2] == kinds[-1]  # a check's sides are JPEGs
                closer = np.square(left - reference).sum() < np.square(right - reference).sum()
                page.click("#choose-left" if closer else "#choose-right")
            page.click("#finish")
            page.wait_for_selector("#farewell h1")
            page.context.clear_cookies()
    study = load_evidence("s", file=file)[0].study
    assert (study.display.zoomable, study.images.jpeg_quality, study.flow["Analysed"]) == (True, None, 2)
    bundle = evalkit.export("s", file=file, out=tmp_path / "bundle")
    evalkit.analyze(bundle=bundle, out=tmp_path / "report")
    board = (tmp_path / "report" / "tables" / "leaderboard.csv").read_text().splitlines()
    assert [row.split(",")[0] for row in board[1:]] == ["q90", "q30", "q5"]
