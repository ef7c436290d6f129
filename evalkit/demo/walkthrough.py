"""Draw the pictures, have a simulated crowd vote, write the reports, and open a batch for real people."""

from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path

import pandas as pd

from evalkit.api.analysis import analyze
from evalkit.api.recruiting import launch
from evalkit.api.report_process import analyze_in_subprocess
from evalkit.api.simulation import simulate
from evalkit.api.upkeep import status
from evalkit.demo import faces, scenes, upscaling
from evalkit.simulation.crowd import Eyes
from evalkit.studies.project import FILE
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.base.progress import Progress, silent

_WORKERS = 5  # for whoever tries the site
_UPSCALED = 60
_LAST = "  # A paper's user study"


def _write_studies(file: Path, studies: str, pictures: Path) -> None:
    """Write the demo's file, or bring an earlier demo's up to date where that changes no launched study."""
    found = file.read_text("utf-8", "replace") if file.exists() else ""
    is_new, is_drawn = not (file.exists() or pictures.exists()), (pictures / ".drawn").exists()
    if is_new or (is_drawn and found and studies.startswith(found)):
        pictures.mkdir(parents=True, exist_ok=True)
        file.write_text(studies, "utf-8")
    elif found != studies and not (is_drawn and found.startswith(studies.partition(_LAST)[0])):
        raise EvalkitError(
            f"{file.parent} holds an {FILE} or a demo folder of your own. Name another: evalkit demo DIR"
        )


def run_demo(folder: str | Path = "evalkit-demo", *, progress: Progress = silent) -> list[Path]:
    """Run the demo in ``folder`` and return its reports. A second run keeps any real votes."""
    folder = Path(folder)
    file, studies = folder / FILE, resources.files(__package__).joinpath(FILE).read_text("utf-8")
    pictures = folder / "demo"
    _write_studies(file, studies, pictures)
    if not (pictures / ".drawn").exists():
        with ThreadPoolExecutor(1) as meanwhile:
            drawing = meanwhile.submit(faces.write_faces, pictures / "faces", seed=0)
            scenes.write_scenes(pictures / "scenes", seed=0, progress=progress)
            drawing.result()
        (pictures / ".drawn").touch()
    states, for_outputs = status(file=file), upscaling.perceive(pictures / "upscaling")
    if is_current := file.read_text("utf-8", "replace").startswith(studies):
        labels = pd.read_csv(pictures / "scenes" / "labels.csv", nrows=_UPSCALED).to_numpy()
        categories = {pictures / "scenes" / "images" / item: f"{label}s" for item, label in labels}
        upscaling.write_upscaled(pictures / "upscaling", categories)
    eyes: dict[str, Eyes] = {
        **dict.fromkeys(("face-search", "face-similarity"), faces.perceive(pictures / "faces")),
        **dict.fromkeys(("pet-swap", "pet-compare"), scenes.perceive(pictures / "scenes")),
        "upscalers": for_outputs if is_current else for_outputs["fidelity"],
    }

    def vote(name: str) -> Path:
        if states[name] is None:
            launch(name, file=file, workers=_WORKERS, progress=progress)
        simulate(name, file=file, perceive=eyes[name], progress=progress)
        return folder / "reports" / f"{name}-simulated"

    with ThreadPoolExecutor(1) as meanwhile:  # the swap study's report is the slowest by far
        outs = [vote("pet-swap")]
        slowest = meanwhile.submit(analyze_in_subprocess, "pet-swap", "--simulated", file=file, out=outs[0])
        for name in "upscalers", "pet-compare", "face-search", "face-similarity":
            outs.append(vote(name))
            analyze(name, file=file, simulated=True, out=outs[-1], progress=progress)
        slowest.result()
    return [out / "report.html" for out in reversed(outs)]
