"""Draw the pictures, have a simulated crowd vote, write the reports, and open a batch for real people."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

from evalkit.api.analysis import analyze
from evalkit.api.recruiting import launch
from evalkit.api.report_process import analyze_in_subprocess
from evalkit.api.simulation import simulate
from evalkit.api.upkeep import status
from evalkit.demo import faces, scenes, upscaling
from evalkit.simulation.crowd import Eyes
from evalkit.studies.project import FILE, load_project
from evalkit_analysis.base.errors import EvalkitError
from evalkit_analysis.base.progress import Progress, silent

_STUDIES = Path(__file__).with_name(FILE)
_HITS_TO_TRY = 5
_UPSCALED = 60
_SLOWEST = "pet-swap"  # its report is made by another process, while this one makes the rest


def run_demo(folder: str | Path = "evalkit-demo", *, progress: Progress = silent) -> list[Path]:
    """Run the demo in ``folder`` and return its reports. A second run keeps any real votes."""
    folder = Path(folder)
    file, pictures = folder / FILE, folder / "demo"
    names = _demo_studies(file, pictures)
    _draw(pictures, progress, with_outputs="upscalers" in names)
    states = status(file=file)
    reports = {name: folder / "reports" / f"{name}-simulated" for name in names}
    with ThreadPoolExecutor(1) as meanwhile:
        elsewhere = []
        for name in sorted(reports, key=lambda name: name != _SLOWEST):
            if states[name] is None:
                launch(name, file=file, workers=_HITS_TO_TRY, progress=progress)
            simulate(name, file=file, perceive=_eyes(name, pictures), progress=progress)
            if name == _SLOWEST:
                report = partial(analyze_in_subprocess, name, "--simulated", file=file, out=reports[name])
                elsewhere.append(meanwhile.submit(report))
            else:
                analyze(name, file=file, simulated=True, out=reports[name], progress=progress)
        for future in elsewhere:
            future.result()
    return [out / "report.html" for out in reports.values()]


def left_out(folder: str | Path) -> list[str]:
    """Name the demo's studies that a folder's file lacks, or holds with other settings."""
    try:
        found = load_project(Path(folder, FILE)).entries
    except EvalkitError:
        found = {}
    return [name for name, entry in load_project(_STUDIES).entries.items() if found.get(name) != entry]


def _demo_studies(file: Path, pictures: Path) -> list[str]:
    """Write the demo's file in a new folder. Name the studies that it holds as the demo wrote them."""
    if not (file.exists() or pictures.exists()):
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(_STUDIES, file)
    changed = left_out(file.parent)
    if names := [name for name in load_project(_STUDIES).entries if name not in changed]:
        return names
    raise EvalkitError(
        f"{file.parent} holds an {FILE} or a demo folder of your own. Name another: evalkit demo DIR"
    )


def _draw(pictures: Path, progress: Progress, *, with_outputs: bool) -> None:
    if not (pictures / ".drawn").exists():
        with ThreadPoolExecutor(1) as meanwhile:
            drawing = meanwhile.submit(faces.write_faces, pictures / "faces", seed=0)
            scenes.write_scenes(pictures / "scenes", seed=0, progress=progress)
            drawing.result()
        (pictures / ".drawn").touch()
    if with_outputs:
        labels = pd.read_csv(pictures / "scenes" / "labels.csv", nrows=_UPSCALED).to_numpy()
        categories = {pictures / "scenes" / "images" / item: f"{label}s" for item, label in labels}
        upscaling.write_upscaled(pictures / "upscaling", categories)


def _eyes(study: str, pictures: Path) -> Eyes:
    """Return how a study's simulated crowd sees its pictures."""
    if study == "upscalers":
        return upscaling.perceive(pictures / "upscaling")
    if study.startswith("face"):
        return faces.perceive(pictures / "faces")
    return scenes.perceive(pictures / "scenes")
