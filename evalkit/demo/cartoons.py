"""Cartoon cats and dogs with their things."""

from dataclasses import dataclass, replace

from PIL import ImageColor, ImageDraw

Colour = str | tuple[int, ...]
INK = "#2b2430"


@dataclass(frozen=True)
class Pen:
    """Draws in units of ``scale`` pixels from (``x``, ``y``), mirrored if ``facing`` is −1. Down is +y."""

    canvas: ImageDraw.ImageDraw
    x: float
    y: float
    scale: float
    facing: int = 1

    def _points(self, flat: tuple[float, ...]) -> list[tuple[float, float]]:
        pairs = zip(flat[::2], flat[1::2], strict=True)
        return [(self.x + x * self.scale * self.facing, self.y + y * self.scale) for x, y in pairs]

    def _bounds(self, *corners: float) -> tuple[float, float, float, float]:
        (left, top), (right, bottom) = self._points(corners)
        return min(left, right), top, max(left, right), bottom

    def at(self, x: float, y: float, scale: float = 1) -> "Pen":
        ((x, y),) = self._points((x, y))
        return replace(self, x=x, y=y, scale=self.scale * scale)

    def oval(self, colour: Colour, x: float, y: float, across: float, down: float | None = None) -> None:
        down = down or across
        self.canvas.ellipse(self._bounds(x - across, y - down, x + across, y + down), colour)

    def ring(self, colour: Colour, x: float, y: float, radius: float, width: float) -> None:
        bounds = self._bounds(x - radius, y - radius, x + radius, y + radius)
        self.canvas.ellipse(bounds, outline=colour, width=round(width * self.scale))

    def box(self, colour: Colour, *corners: float, radius: float = 0) -> None:
        bounds = tuple(round(edge) for edge in self._bounds(*corners))
        self.canvas.rounded_rectangle(bounds, round(radius * self.scale), colour)

    def shape(self, colour: Colour, *points: float) -> None:
        self.canvas.polygon(self._points(points), colour)

    def line(self, colour: Colour, width: float, *points: float) -> None:
        self.canvas.line(self._points(points), colour, max(1, round(width * self.scale)))
        for x, y in zip(points[::2], points[1::2], strict=True):
            self.oval(colour, x, y, width / 2.1)

    def curve(self, colour: Colour, width: float, *controls: float) -> None:
        """Draw a quadratic Bézier curve from three control points."""
        steps = [step / 8 for step in range(9)]
        axes = controls[::2], controls[1::2]
        points = [(1 - t) ** 2 * a + 2 * t * (1 - t) * b + t**2 * c for t in steps for a, b, c in axes]
        self.line(colour, width, *points)


def mix(first: Colour, second: Colour, share: float) -> tuple[int, ...]:
    """Return the colour that lies ``share`` of the way from the first to the second."""
    one, other = (ImageColor.getrgb(end) if isinstance(end, str) else end for end in (first, second))
    return tuple(round(a + share * (b - a)) for a, b in zip(one, other, strict=True))


def draw_pet(pen: Pen, *, animal: str, fur: str, pose: str, wears: str, accent: str) -> None:
    """Draw an animal about 45 units tall, standing on the pen's origin."""
    dark, light = mix(fur, INK, 0.28), mix(fur, "white", 0.55)
    pen.oval((20, 20, 40, 45), 0, 0, 21, 3)

    def tail(x: float, y: float) -> None:
        if animal == "cat":
            pen.curve(dark, 3.2, x, y, x - 14, y - 1, x - 9, y - 17)
        else:
            pen.curve(dark, 3.8, x, y, x - 7, y - 1, x - 8, y - 8)

    if pose == "sitting":
        tail(-10, -4)
        pen.oval(dark, -5, -7, 9, 7.5)
        pen.oval(fur, 1, -13, 10, 13)
        pen.oval(light, 4, -14, 5, 8)
        for x in (0, 8):
            pen.line(fur, 4.6, x, -12, x, -2)
            pen.oval(light, x + 0.5, -1, 3.2, 2)
        head = pen.at(4, -31)
    elif pose == "sleeping":
        pen.oval(fur, -3, -8, 18, 9)
        pen.curve(dark, 3.6, -19, -5, -19, 2, -6 if animal == "dog" else 0, -0.5)
        pen.oval(light, 21, -1, 4.5, 2)
        for x, y, size in ((-8, -23, 3), (-14, -30, 4), (-21, -39, 5)):
            letter = replace(pen.at(x, y, size), facing=1)
            for colour, width in (("white", 0.55), ("#3d55a8", 0.26)):
                letter.line(colour, width, -0.5, -0.5, 0.5, -0.5, -0.5, 0.5, 0.5, 0.5)
        head = pen.at(11, -10)
    else:
        lift, reach = (7, 11) if pose == "running" else (0, 0)
        tail(-13, -18 - lift)
        for shade, x, way in ((dark, -6, -0.6), (dark, 5, 0.6), (fur, -11, -1), (fur, 10, 1)):
            foot = x + way * reach, -2 - lift - abs(way) * reach * 0.4
            pen.line(shade, 4.6, x, -15 - lift, *foot)
            pen.oval(light, *foot, 2.8, 2.4)
        pen.oval(fur, 0, -17 - lift, 16, 8)
        for y in (-25, -20, -15) if lift else ():
            pen.line("white", 0.9, -35 - y % 3 * 2, y, -27, y)
        head = pen.at(13, -27 - lift)
    if wears == "scarf":
        head.line(accent, 4, -5, 10, -8, 18)
        head.curve(accent, 4.6, -8, 7, 0, 13, 8, 7)
    _head(head, animal, fur, asleep=pose == "sleeping")
    if wears == "hat":
        head.shape(accent, -5.5, -7.5, 5.5, -7.5, 0, -23)
        head.line("white", 1.3, -3.4, -12, 2.8, -14)
        head.oval("#ffd84d", 0, -23, 2)
    elif wears == "glasses":
        for eye in (-4.6, 4.6):
            head.oval((255, 255, 255, 70), eye, -1.5, 4)
            head.ring(accent, eye, -1.5, 4.5, 1.3)


def _head(pen: Pen, animal: str, fur: str, *, asleep: bool) -> None:
    dark, light = mix(fur, INK, 0.4), mix(fur, "white", 0.7)
    for side in (-1, 1) if animal == "cat" else ():
        pen.shape(fur, side * 10.5, -2, side * 10, -15, side * 2, -8)
        pen.shape("#f2a7b0", side * 8.8, -5, side * 8.8, -12, side * 4.5, -8)
    pen.oval(fur, 0, 0, 11 if animal == "cat" else 10, 9.5)
    if animal == "cat":
        pen.oval(light, 0, 4, 4.2, 3)
        pen.shape("#e2707f", -1.4, 1.8, 1.4, 1.8, 0, 3.6)
        for x in (-2.4, 0, 2.4):
            pen.line(dark, 0.9, x, -8.6, x * 0.8, -6)
    else:
        pen.oval(light, 0, 4.4, 5.8, 4.8)
        if not asleep:
            pen.oval("#ee6f7f", 0, 8, 1.9, 2.8)
        pen.oval(INK, 0, 2.4, 2.4, 1.7)
    for side in (-1, 1):
        pen.line(INK, 0.5, 0, 4, side * 1.2, 5.4, side * 2.8, 4.8)
        if animal == "cat":
            pen.line(dark, 0.45, side * 15, 1.5, side * 6, 3.6, side * 15, 5.5)
        else:
            pen.line(dark, 5.6, side * 8.5, -6, side * 11, -2, side * 11.5, 4)
        if asleep:
            pen.line(INK, 0.8, side * 2.8, -1.6, side * 4.4, -0.5, side * 6, -1.6)
        else:
            pen.oval("white", side * 4.4, -1.6, 2.3, 2.5)
            pen.oval(INK, side * 4.4 + 0.4, -1.5, 1.5, 1.8)
            pen.oval("white", side * 4.4 + 0.9, -2.2, 0.5)


def draw_prop(pen: Pen, prop: str) -> None:
    """Draw a thing that stands on the pen's origin."""
    if prop:
        pen.oval((20, 20, 40, 45), 0, 0, 9, 1.8)
    if prop == "ball":
        pen.oval("#e5403a", 0, -7.5, 8)
        pen.curve("white", 2.2, -6.6, -9.5, 0, -3, 6.6, -9.5)
        pen.oval("#ff9d94", -2.5, -12, 2, 1.2)
    elif prop == "bowl":
        for x, y in ((-4, -8), (4, -8), (0, -9.5), (-1.5, -7), (2, -7)):
            pen.oval("#8a5528" if y < -7 else "#b07438", x, y, 2.6)
        pen.shape("#2468d6", -8, -7, 8, -7, 10.5, 0, -10.5, 0)
        pen.line("#8fbcff", 1.6, -8, -7, 8, -7)
    elif prop == "present":
        pen.box("#9b45d1", -7.5, -13, 7.5, 0, radius=1)
        pen.box("#b56ae6", -8.5, -15, 8.5, -11, radius=1)
        pen.box("#ffd84d", -1.4, -15, 1.4, 0)
        for x in (-2.8, 2.8):
            pen.ring("#ffd84d", x, -17, 2.9, 1.3)
    elif prop == "balloon":
        pen.curve(INK, 0.5, 0, 0, 5, -20, 0, -40)
        pen.shape("#ff4fa3", -1.8, -38, 1.8, -38, 0, -42)
        pen.oval("#ff4fa3", 0, -50, 8, 10)
        pen.oval("#ffb3d8", -3, -54, 1.6, 2.8)
