"""The places that the cartoon pets are drawn in. The picture is 100 units square."""

from collections.abc import Callable, Mapping

import numpy as np

from evalkit.demo.cartoons import Pen, mix

Backdrop = Callable[[Pen, np.random.Generator], None]

_SKIES = (("#62b6f0", "#dcf2ff"), ("#8f8fe0", "#ffd2a0"), ("#9db8d2", "#eef3f7"))
_WALLS = ("#f6e3c5", "#d6e8dc", "#dfe0f5", "#f7d9d4", "#d3e6f2")
_FABRICS = ("#d1604f", "#3f8f8b", "#5f76c2", "#d9a23c")


def _pick(rng: np.random.Generator, colours: tuple[str, ...]) -> str:
    return colours[rng.integers(len(colours))]


def _sky(pen: Pen, rng: np.random.Generator) -> None:
    top, bottom = _SKIES[rng.integers(len(_SKIES))]
    for y in range(0, 70, 2):
        pen.box(mix(top, bottom, min(1, y / 54)), 0, y, 100, y + 2)
    pen.oval("#ffe680", rng.uniform(10, 90), rng.uniform(10, 22), 7)
    for x, y in rng.uniform((0, 8), (100, 28), (2, 2)):
        pen.line("white", 6, x - 8, y, x + 8, y)
        pen.oval("white", x, y - 3, 5.5, 5)


def _beach(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, rng)
    pen.box("#2d9bc9", 0, rng.uniform(42, 50), 100, 70)
    for x, y in rng.uniform((0, 52), (100, 60), (6, 2)):
        pen.line("#bfe9f7", 0.8, x, y, x + 7, y)
    pen.oval("white", 50, 87, 110, 24)
    pen.oval("#f3d9a0", 50, 91, 110, 26)
    palm = pen.at(rng.choice([9, 18, 80, 88]), 72)
    palm.curve("#9a6b3f", 3.2, 0, 0, -2, -22, 3, -40)
    for x, y in ((-14, -34), (-10, -47), (15, -47), (19, -34)):
        palm.curve("#2f9a55", 3.6, 3, -40, (3 + x) / 2, y / 2 - 27, x, y)


def _park(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, rng)
    pen.oval("#9bd27c", rng.uniform(10, 90), 72, 70, 24)
    pen.box("#72bd5b", 0, 62, 100, 100)
    for x in rng.uniform(4, 26), rng.uniform(72, 96):
        tree = pen.at(x, 66, rng.uniform(0.8, 1.15))
        tree.box("#8a5f3b", -2, -22, 2, 0)
        for colour, across, down in (("#35884a", -7, -24), ("#35884a", 7, -24), ("#45a058", 0, -32)):
            tree.oval(colour, across, down, 10)
    for x, y in rng.uniform((0, 68), (100, 98), (10, 2)):
        pen.oval("white", x, y, 1.4)
        pen.oval("#ffc933", x, y, 0.6)


def _snow(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, rng)
    for x, y in rng.uniform((10, 22), (90, 36), (2, 2)):
        pen.shape("#8fa3c2", x - 36, y + 45, x, y, x + 36, y + 45)
        pen.shape("white", x - 8, y + 10, x, y, x + 8, y + 10, x + 2, y + 8, x - 2, y + 12)
    pen.oval("#e9f1fb", 50, 92, 110, 32)
    for x in rng.uniform(3, 22), rng.uniform(78, 97):
        for tier in range(3):
            y, half = 70 - 8 * tier, 10 - 2.2 * tier
            pen.shape("#2e6e5c", x - half, y, x, y - 14, x + half, y)
    for x, y in rng.uniform(0, 100, (36, 2)):
        pen.oval("white", x, y, 0.9)


def _street(pen: Pen, rng: np.random.Generator) -> None:
    _sky(pen, rng)
    for x in np.arange(-rng.uniform(0, 20), 100, 25):
        top = rng.uniform(14, 38)
        pen.box(_pick(rng, ("#b9695a", "#7f8ca3", "#d2a679", "#8c7a99")), x, top, x + 24, 66)
        for y in np.arange(top + 4, 56, 10):
            for left in (4, 14):
                pen.box("#fff0bd", x + left, y, x + left + 6, y + 6)
    pen.box("#c9c9cf", 0, 64, 100, 72)
    pen.box("#737885", 0, 72, 100, 100)
    for x in range(4, 100, 26):
        pen.box("#f4f4f4", x, 94, x + 14, 96)


def _room(pen: Pen, rng: np.random.Generator) -> None:
    pen.box(_pick(rng, _WALLS), 0, 0, 100, 66)
    pen.box("#c99b6b", 0, 66, 100, 100)
    pen.box("#fffaf0", 0, 63, 100, 66)
    for y in (73, 81, 91):
        pen.line("#b5875a", 0.5, 0, y, 100, y)
    window = pen.at(rng.uniform(18, 82), 17)
    window.box("white", -13, -11, 13, 11, radius=1)
    for x in (-11, 1):
        window.box("#a5d8f7", x, -9, x + 10, 9)


def _sofa(pen: Pen, rng: np.random.Generator) -> None:
    _room(pen, rng)
    fabric = _pick(rng, _FABRICS)
    pen.box(mix(fabric, "black", 0.12), 8, 38, 92, 90, radius=7)
    for x in (14, 51):
        pen.box(fabric, x, 42, x + 35, 72, radius=5)
        pen.box(mix(fabric, "white", 0.22), x - 1, 71, x + 36, 89, radius=4)
    for x in (1, 87):
        pen.box("#5d4230", x + 4, 90, x + 8, 98)
        pen.box(mix(fabric, "black", 0.22), x, 58, x + 12, 93, radius=5)


def _kitchen(pen: Pen, rng: np.random.Generator) -> None:
    _room(pen, rng)
    for row, y in enumerate(range(66, 100, 9)):
        for column, x in enumerate(range(0, 100, 13)):
            pen.box("#f4f1ea" if (row + column) % 2 else "#a9bcc6", x, y, x + 13, y + 9)
    side = pen if rng.random() < 0.5 else Pen(pen.canvas, 100 * pen.scale, 0, pen.scale, -1)
    side.box("#b9c4cc", 2, 16, 27, 68, radius=3)
    side.box("#fbfdff", 3, 17, 26, 33, radius=2)
    side.box("#fbfdff", 3, 34, 26, 67, radius=2)
    side.line("#77838d", 1.2, 22, 38, 22, 47)
    side.box(_pick(rng, _FABRICS), 29, 44, 100, 68)
    side.box("#55484a", 28, 41, 100, 44)
    side.box("#e8ecef", 72, 44, 96, 68)
    side.box("#39404a", 75, 51, 93, 64, radius=2)
    side.box("#cf4b3e", 78, 33, 91, 41, radius=2)
    side.line("#39404a", 1.2, 76, 33, 93, 33)


BACKDROPS: Mapping[str, Backdrop] = {
    "beach": _beach,
    "park": _park,
    "snow": _snow,
    "street": _street,
    "sofa": _sofa,
    "kitchen": _kitchen,
}
