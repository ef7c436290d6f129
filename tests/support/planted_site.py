"""A compare study whose images are greys, and workers who reach it by HTTP and prefer the lighter one."""

import io
from functools import cache

import pandas as pd
import yaml
from PIL import Image
from scipy.special import expit

import evalkit
from tests.support.workers import join

LEVELS = range(0, 250, 10)


def write_greys(folder, lists, **settings):
    """Write a study in which ``lists[query][method]`` holds qualities from 0 to 24, best rank first."""
    (folder / "images").mkdir(parents=True)
    rows = [
        (query, method, f"{query}-{quality}", rank)
        for query, methods in lists.items()
        for method, qualities in methods.items()
        for rank, quality in enumerate(qualities, 1)
    ]
    for item in {row[2] for row in rows}:
        Image.new("L", (8, 8), LEVELS[int(item.split("-")[1])]).save(folder / f"images/{item}.png")
    pd.DataFrame(rows, columns=["query", "method", "item", "rank"]).to_csv(folder / "r.csv", index=False)
    study = {"task": "compare", "images": "images", "rankings": "r.csv", "quality": False} | settings
    (folder / "experiments.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}))
    return folder


def run_on_the_site(folder, rng, *, sharpness=1.0, side_bias=0.0, name="s", workers=None):
    """Let workers come until the study has no HIT left, and analyse it. They see nothing but the page.

    ``sharpness`` may be given for each question's words.
    """
    evalkit.launch(name, file=folder, workers=workers)
    client = evalkit.create_app(folder).test_client()

    @cache
    def quality(image):
        return Image.open(io.BytesIO(client.get(f"/i/{image}").data)).convert("L").getpixel((0, 0)) / 10

    def lead_on(screen):
        asked = state["questions"][screen.get("question", 0)]["ask"]
        keenness = sharpness[asked] if isinstance(sharpness, dict) else sharpness
        return keenness * (quality(*screen["left"]) - quality(*screen["right"]))

    for worker in range(200):
        if not (state := join(client, f"/s/{name}?worker={name}{workers}-{worker}")):
            break
        leads = list(map(lead_on, state["screens"]))
        choices = ["left" if rng.random() < expit(lead + side_bias) else "right" for lead in leads]
        votes = [{"position": at, "choice": choice, "seconds": 1} for at, choice in enumerate(choices)]
        assert client.post("/api/vote", json={"token": state["token"], "votes": votes}).status_code == 200
        assert client.post("/api/finish", json={"token": state["token"]}).status_code == 200
    return evalkit.analyze(name, file=folder)
