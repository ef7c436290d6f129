import io

import pandas as pd
import pytest

from evalkit.swap.search import parse_swap, search_swap


def test_search_by_cosine_equals_a_direct_calculation(cli, options, corpus):
    output = cli(
        "swap", "search", "00000", "- cat + dog", *options, "--method=cosine", "--format=csv", "--top=3"
    )
    dogs = corpus.images.take(corpus.rows_of(1))
    expected = dogs.items[(-dogs.features @ corpus.images.features[0]).argsort()[:3]]
    assert pd.read_csv(io.StringIO(output))["item"].tolist() == expected.tolist()


def test_search_needs_no_caption_for_the_target_or_the_candidates(files, tmp_path):
    captions = pd.read_csv(files["captions"])
    found = []
    for kept in ("item < '00200'", "'00001' < item < '00200'"):
        captions.query(kept).to_csv(tmp_path / "some.csv", index=False)
        some = {**files, "captions": tmp_path / "some.csv"}
        found.append(search_swap("00000.jpg", "cat,dog", **some, top=200))
    assert found[0]["item"].nunique() == 200
    pd.testing.assert_frame_equal(*found)


@pytest.mark.parametrize(
    "words", ["- Teddy bear + t-rex", "−teddy bear +t-rex", "+t-rex -teddy bear", "teddy bear, t-rex"]
)
def test_swaps_are_read_as_people_write_them(words):
    assert parse_swap(words) == ("teddy bear", "t-rex")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", "00000", "- horse + dog"], "No image is labelled 'horse'"),
        (["search", "00001", "- cat + dog"], "Write '- dog + cat'"),
        (["search", "nobody", "- cat + dog"], "neither an item"),
        (["search", "00000", "dog"], "is not a swap"),
        (["search", "00000", "- cat + cat"], "two different classes"),
        (["search", "00000", "cat,dog", "--method=itlm"], "Did you mean 'itml'"),
        (["search", "00000", "cat,dog", "--method=classemes"], "embed --classemes"),
    ],
)
def test_mistakes_are_named(cli, options, arguments, message):
    assert message in cli("swap", *arguments, *options, fails=True)


def test_attributes_are_listed_with_their_twins(cli, options):
    table = pd.read_csv(io.StringIO(cli("swap", "attributes", *options, "--format=csv")))
    specific = table[table["kind"] == "class-specific pair"]
    assert len(specific) and set(specific["attribute"]) == set(specific["swaps_with"])
    assert "single" in set(table["kind"])


def test_a_folder_without_photos_is_refused_before_training(cli, options, tmp_path, monkeypatch):
    monkeypatch.setattr("evalkit.swap.evaluation.evaluate_swap", lambda *_, **__: pytest.fail("It trained."))
    output = cli("swap", "evaluate", *options, f"--images={tmp_path}", f"--out={tmp_path}/out", fails=True)
    assert "no images" in output
