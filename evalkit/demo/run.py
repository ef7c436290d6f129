"""Draw the pictures, have a simulated crowd vote, write the reports, and open a batch for real people."""

from importlib import resources
from pathlib import Path

from evalkit.analyzing import analyze
from evalkit.batches import launch
from evalkit.demo import faces, scenes
from evalkit.studies.project import FILE
from evalkit.studies.simulating import simulate
from evalkit.upkeep import status
from evalkit_analysis.errors import EvalkitError
from evalkit_analysis.progress import Progress, silent

_PLACES = 5  # HITs a query for whoever tries the site


def run_demo(folder: str | Path = "evalkit-demo", *, progress: Progress = silent) -> list[Path]:
    """Run the demo in ``folder`` and return its reports. A second run keeps any real votes."""
    folder = Path(folder)
    file, studies = folder / FILE, resources.files(__package__).joinpath(FILE).read_text("utf-8")
    pictures = folder / "demo"
    if file.read_text("utf-8", "replace") != studies if file.exists() else pictures.exists():
        raise EvalkitError(
            f"{folder} holds an {FILE} or a demo folder of your own. Name another: evalkit demo DIR"
        )
    pictures.mkdir(parents=True, exist_ok=True)
    if not file.exists():
        file.write_text(studies, "utf-8")
    if not (pictures / ".drawn").exists():
        faces.write_faces(pictures / "faces", seed=0, progress=progress)
        scenes.write_scenes(pictures / "scenes", seed=0, progress=progress)
        (pictures / ".drawn").touch()
    reports = []
    for name, state in status(file=file).items():
        eyes = (
            scenes.perceive(pictures / "scenes") if name == "pet-swap" else faces.perceive(pictures / "faces")
        )
        if state is None:
            launch(name, file=file, workers=_PLACES, progress=progress)
        simulate(name, file=file, perceive=eyes, progress=progress)
        out = folder / "reports" / f"{name}-simulated"
        analyze(name, file=file, simulated=True, out=out, progress=progress)
        reports.append(out / "report.html")
    return reports
