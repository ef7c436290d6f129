"""The loading side of `embed`, beside PyTorch's DataLoader: DINOv2's own processor, and a trivial network."""

import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

from benchmarks.measure import Comparison, higher, median_seconds
from evalkit.embedding import DEFAULT_MODEL, embed
from evalkit.image_model import load_network
from tests.support.paths import DATA


class Photos(torch.utils.data.Dataset):
    def __init__(self, folder: Path, processor: transformers.BaseImageProcessor) -> None:
        self.paths, self.processor = sorted(folder.iterdir()), processor

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, at: int) -> torch.Tensor:
        return self.processor(Image.open(self.paths[at]).convert("RGB"), return_tensors="pt").pixel_values[0]


def _write_photos(folder: Path, count: int) -> None:
    """Repeat the real photos, each with other bytes after its end, since `embed` does a copy only once."""
    folder.mkdir()
    real = sorted((DATA / "flickr-dog-man" / "images").iterdir())
    for at in range(count):
        (folder / f"{at:05}.jpg").write_bytes(real[at % len(real)].read_bytes() + str(at).encode())


def run(*, quick: bool) -> Iterator[Comparison]:
    count, cores = 400 if quick else 8000, os.cpu_count() or 1
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        _write_photos(scratch / "photos", count)
        processor = transformers.AutoImageProcessor.from_pretrained(DEFAULT_MODEL)
        trivial = {"hidden_size": 8, "num_hidden_layers": 0, "num_attention_heads": 1, "image_size": 224}
        model = transformers.Dinov2Model(transformers.Dinov2Config(**trivial)).eval()
        for part in (processor, model):
            part.save_pretrained(scratch / "model")
        network = load_network(str(scratch / "model"), float32=True)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        model.to(device)
        rows = {}

        def ours() -> None:
            (scratch / "f.npz").unlink(missing_ok=True)
            rows["ours"] = embed(
                scratch / "photos", scratch / "f.npz", load=lambda *_, **__: network
            ).features.values

        @torch.inference_mode()
        def peer() -> None:
            photos = Photos(scratch / "photos", processor)
            loader = torch.utils.data.DataLoader(photos, 64, num_workers=cores, pin_memory=device == "cuda")
            layers = (model(batch.to(device)).last_hidden_state.cpu() for batch in loader)
            rows["peer"] = np.vstack([np.hstack([each[:, 0], each[:, 1:].mean(1)]) for each in layers])

        turns = [[count / median_seconds(work, runs=1) for work in (ours, peer)] for _ in range(3)]
    note = (
        f"{cores} cores, {device}; features differ by at most {np.abs(rows['ours'] - rows['peer']).max():.1g}"
    )
    speeds = map(statistics.median, zip(*turns, strict=True))
    yield higher("loading photos", *speeds, target=2 if device == "cuda" else 1, unit="photos/s", note=note)
