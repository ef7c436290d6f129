"""Workers who judge large outputs in Chromium, each behind a slow link of their own."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

import evalkit
from benchmarks.measure import Comparison, lower
from evalkit.files.images import in_parallel
from evalkit.studies.project import load_project
from evalkit_hits.store.studies import find_study
from tests.support.site import Server, chromium, running
from tests.support.slow_link import slow_link

SECONDS_A_PAIR = 5
FOLDERS = ("references", "outputs/a", "outputs/b")


class Setting(NamedTuple):
    name: str
    size: tuple[int, int]
    megabits: float
    window: tuple[int, int]
    density: float = 1


MAIN = Setting("12 megapixels, 10 Mbit/s", (4000, 3000), 10, (1920, 950))
DEVICES = (
    MAIN._replace(name="a laptop", window=(1366, 650)),
    MAIN._replace(name="a dense laptop", window=(1440, 790), density=2),
    MAIN._replace(name="a phone", window=(390, 660), density=3),
)
SLOWER = Setting("1600 × 1200, 2 Mbit/s", (1600, 1200), 2, (1366, 650))

# A second into each pair that is no check, the worker goes to 1:1 at some place.
_WORK = """async ([milliseconds, outputs]) => {
  const $ = (id) => document.getElementById(id);
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const press = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
  const secondsUntilNot = async (state) => {
    const start = performance.now();
    do await pause(10); while ($("stage").classList.contains(state));
    await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
  };
  const seen = { waits: [], zooms: [], alarms: 0 };
  const countAlarms = () => { seen.alarms += !$("trouble").hidden; };
  new MutationObserver(countAlarms).observe($("trouble"), { attributes: true });
  while ($("ending").hidden) {
    const looked = pause(milliseconds);
    await pause(1000);
    if (outputs.includes(document.querySelector("#left [data-name]").dataset.name)) {
      press("1");
      for (let step = 0; step < 30; step++) press("wasd"[Math.floor(4 * Math.random())]);
      seen.zooms.push(await secondsUntilNot("sharpening"));
    }
    await looked;
    press("ArrowLeft");
    seen.waits.push(await secondsUntilNot("waiting"));
  }
  seen.waits.pop();
  const images = performance.getEntriesByType("resource").filter(({ name }) => name.includes("/i/"));
  const megabytes = (some) => some.reduce((sum, { transferSize }) => sum + transferSize / 1e6, 0);
  const checks = images.filter(({ name }) => !outputs.some((output) => name.includes(output)));
  const retries = images.filter(({ name }) => name.includes("?")).length;
  window.seen = { ...seen, retries, megabytes: megabytes(images), checks: megabytes(checks) };
}"""


def write_outputs(folder: Path, size: tuple[int, int], queries: int) -> Path:
    """Write a reference and two outputs a query: a photograph repeated at twice its size, with grain."""
    photos = [Image.fromarray(photo).resize((1280, 854)) for photo in load_sample_images().images]
    width, height = size

    def write(name: str) -> None:
        query = int(Path(name).stem)
        repeated = np.tile(photos[query % 2], (5, 5, 1))[30 * query :, 40 * query :][:height, :width]
        grain = np.random.default_rng(list(name.encode())).integers(0, 2, (height, width, 1), np.int16)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((repeated + grain).clip(0, 255).astype(np.uint8)).save(
            folder / name, compress_level=0
        )

    list(in_parallel(write, [f"{place}/{query}.png" for place in FOLDERS for query in range(queries)]))
    study = "{task: compare, outputs: outputs, references: references, workers: 30, stop_early: false}"
    (folder / "experiments.yaml").write_text(f"studies:\n  s: {study}\n")
    return folder / "experiments.yaml"


def judge(browser, server: Server, settings: Sequence[Setting], seconds: float) -> list[dict]:
    """Have a worker in each setting do a HIT, all at once, and return what each saw."""
    with load_project(server.folder).store() as store:
        outputs = [f"{name}.jpg" for name in find_study(store, "s").images.values()]
    with ExitStack() as stack:
        started = []
        for setting in settings:
            url = stack.enter_context(slow_link(server.port, megabits=setting.megabits))
            window = dict(zip(("width", "height"), setting.window, strict=True))
            page = stack.enter_context(browser.new_page(viewport=window, device_scale_factor=setting.density))
            page.add_init_script("performance.setResourceTimingBufferSize(1e5)")
            page.goto(f"{url}/s/s?worker={uuid4().hex}")
            agreed = time.perf_counter()
            page.click("#agree")
            page.click("#start")
            page.wait_for_selector("#stage:not(.waiting) #left [data-name]")
            started.append((page, time.perf_counter() - agreed))
            page.evaluate(f"(given) => void ({_WORK})(given)", [1000 * seconds, outputs])
        return [
            page.wait_for_function("() => window.seen", polling=500, timeout=600_000).json_value()
            | {"first": first}
            for page, first in started
        ]


def peak_megabytes(server: Server) -> float:
    """Add up the peak memory of the server's processes. It needs Linux."""
    pid = server.process.pid
    children = "".join(file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")).split()
    statuses = [Path(f"/proc/{each}/status").read_text() for each in (pid, *children)]
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) * 1024 / 1e6


def rows(setting: Setting, seen: dict) -> Iterator[Comparison]:
    def row(what: str, figure: float, limit: float, unit: str, note: str = "") -> Comparison:
        return lower(
            f"{setting.name}: {what}", figure, limit, target=int(setting == MAIN), unit=unit, note=note
        )

    troubles = f"{seen['retries']} retries, {seen['alarms']} alarms"
    yield row("first pair", seen["first"], 5, "s")
    yield row(
        "median wait", np.median(seen["waits"]), 0.5, "s", f"longest {max(seen['waits']):.2f}; {troubles}"
    )
    yield row("slowest zoom", max(seen["zooms"]), 2, "s", f"median {np.median(seen['zooms']):.2f}")
    yield row("checks' share", seen["checks"] / seen["megabytes"], 0.2, "", f"of {seen['megabytes']:.0f} MB")


def run(*, quick: bool) -> Iterator[Comparison]:
    crowd, queries, seconds = (2, 2, 1) if quick else (20, 20, SECONDS_A_PAIR)
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        for size, sittings in (MAIN.size, [[MAIN], DEVICES]), (SLOWER.size, [[SLOWER]]):
            file = write_outputs(Path(scratch, str(size)), SLOWER.size if quick else size, queries)
            evalkit.launch("s", file=file)
            with running(file) as server:
                for settings in sittings:
                    for setting, seen in zip(
                        settings, judge(browser, server, settings, seconds), strict=True
                    ):
                        yield from rows(setting, seen)
                if size == MAIN.size:
                    judge(browser, server, [MAIN] * crowd, seconds)
                    yield lower(
                        f"the server's memory, {crowd} workers", peak_megabytes(server), 1000, unit="MB"
                    )
