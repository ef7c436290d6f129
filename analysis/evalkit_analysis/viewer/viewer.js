// Zooms and pans a screen's images together, and flips between them in place. The worker's page and the report
// both use it, and each has an element #stage and the buttons of tools.html.
//
// All images lie centred in one frame, as wide as the widest and as tall as the tallest, and a smaller one is
// enlarged to fit it. `scale` counts the screen's own pixels to one of the frame's, so 1 shows an image as it is.

import { watchGestures } from "./gestures.js";

const CLOSEST = 16;
const KEY_PAN = 60;
const NUDGE = 0.0001; // under a transform that only scales, Chromium may lay a canvas between screen pixels
const PHONE = matchMedia("(max-width: 500px), (max-height: 500px)");

export const $ = (id) => document.getElementById(id);
export const sizeOf = (image) => ({ width: Number(image.dataset.width), height: Number(image.dataset.height) });
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Viewer {
  // The first pane is the target's. The id of a pane's parent names its place. `takesKey` may turn a key down.
  // `onDraw` is told which part of each image is in view.
  constructor(panes, takesKey, onDraw = () => {}) {
    this.panes = panes;
    this.takesKey = takesKey;
    this.onDraw = onDraw;
    this.frame = null;
    this.hidesTarget = false;
    this.listen();
  }

  // Start a new screen: side by side, and whole.
  reset() {
    this.images = this.panes.map((pane) => pane.firstChild).filter(Boolean);
    const sizes = this.images.map(sizeOf);
    this.frame = {
      width: Math.max(...sizes.map((size) => size.width)),
      height: Math.max(...sizes.map((size) => size.height)),
    };
    this.centre = { x: this.frame.width / 2, y: this.frame.height / 2 };
    this.chosenScale = null; // null follows the window
    this.sides = this.panes.slice(1).filter((pane) => pane.firstChild).map((pane) => pane.parentNode.id);
    this.side = this.sides[0];
    this.used = { zoomed: false, flipped: false };
    this.show("all");
    this.opening = { width: this.frame.width * this.scale / devicePixelRatio, scale: this.scale };
  }

  conditions() {
    return { ...this.opening, ...this.used };
  }

  // The room in the smallest pane, in screen pixels.
  get room() {
    const boxes = this.images.map((image) => image.parentNode.getBoundingClientRect());
    return {
      width: Math.min(...boxes.map((box) => box.width)) * devicePixelRatio,
      height: Math.min(...boxes.map((box) => box.height)) * devicePixelRatio,
    };
  }

  // The scale that shows all of the frame. It enlarges only by whole numbers, which alter no pixel, except on a
  // phone, which has no room to spare.
  get whole() {
    const { room, frame } = this;
    const fits = Math.min(room.width / frame.width, room.height / frame.height);
    return fits < 1 || PHONE.matches ? fits : Math.floor(fits);
  }

  get scale() {
    return this.chosenScale ?? this.whole;
  }

  // `view` is "all", or the one place to show alone.
  show(view) {
    if (view === "target" && (this.hidesTarget || !this.panes[0].firstChild)) return;
    this.view = view;
    if (this.sides.includes(view)) this.side = view;
    if (view !== "all") this.used.flipped = true;
    $("stage").dataset.view = view;
    for (const { parentNode: place } of this.panes) place.classList.toggle("alone", place.id === view);
    $("side-by-side").setAttribute("aria-pressed", view === "all");
    this.draw();
  }

  flip() {
    this.show(this.sides[(this.sides.indexOf(this.view) + 1) % this.sides.length]);
  }

  flipToTarget() {
    this.show(this.view === "target" ? this.side : "target");
  }

  // `at` is the point that stays still, in CSS pixels from the middle of a pane.
  zoomTo(scale, at = { x: 0, y: 0 }) {
    const { whole, scale: before } = this;
    const after = clamp(scale, Math.min(whole, 1), Math.max(CLOSEST, whole));
    const shift = devicePixelRatio * (1 / before - 1 / after);
    this.centre = { x: this.centre.x + at.x * shift, y: this.centre.y + at.y * shift };
    this.chosenScale = after === whole && after !== 1 ? null : after;
    if (after > whole) this.used.zoomed = true;
    this.draw();
  }

  // Steps fall on powers of two, so that they pass through 1.
  zoomIn() {
    this.zoomTo(2 ** (Math.floor(Math.log2(this.scale)) + 1));
  }

  zoomOut() {
    this.zoomTo(2 ** (Math.ceil(Math.log2(this.scale)) - 1));
  }

  showWhole() {
    this.chosenScale = null;
    this.draw();
  }

  pan(x, y) {
    const step = devicePixelRatio / this.scale;
    this.centre = { x: this.centre.x - x * step, y: this.centre.y - y * step };
    this.draw();
  }

  // The second tap of a double tap must not undo the first one's zoom.
  tap(at, isSecond) {
    if (this.view === "all" && isSecond) return;
    if (this.view !== "all") this.flip();
    else if (this.scale > this.whole) this.showWhole();
    else this.zoomTo(Math.ceil(1.5 * this.whole), at);
  }

  draw() {
    const { room, frame, scale } = this;
    if (!room.width || !room.height) return;
    const inside = (middle, length, space) => {
      const margin = Math.min(length, space / scale) / 2;
      return clamp(middle, margin, length - margin);
    };
    this.centre = {
      x: inside(this.centre.x, frame.width, room.width),
      y: inside(this.centre.y, frame.height, room.height),
    };
    this.onDraw(this.images.map((image) => this.place(image, scale, room)));
    $("scale").textContent = `${Math.round(scale * 100)}%`;
  }

  // Lay an image on whole screen pixels, so that at a whole scale none is blended with its neighbour. Return its view.
  // A transform does it, because browsers round a width that ends in part of a CSS pixel.
  place(image, scale, room) {
    const { frame, centre } = this;
    const own = sizeOf(image);
    const enlarged = scale * Math.min(frame.width / own.width, frame.height / own.height);
    const left = Math.round((room.width - own.width * enlarged) / 2 + (frame.width / 2 - centre.x) * scale);
    const top = Math.round((room.height - own.height * enlarged) / 2 + (frame.height / 2 - centre.y) * scale);
    image.style.transform = `scale(${1 / devicePixelRatio}) translate(${left}px, ${top || NUDGE}px) scale(${enlarged})`;
    image.style.imageRendering = Number.isInteger(enlarged) ? "pixelated" : "auto";
    return {
      left: -left / enlarged,
      top: -top / enlarged,
      right: (room.width - left) / enlarged,
      bottom: (room.height - top) / enlarged,
      scale: enlarged,
    };
  }

  listen() {
    const actions = {
      "+": () => this.zoomIn(),
      "=": () => this.zoomIn(),
      "-": () => this.zoomOut(),
      0: () => this.showWhole(),
      1: () => this.zoomTo(1),
      w: () => this.pan(0, KEY_PAN),
      a: () => this.pan(KEY_PAN, 0),
      s: () => this.pan(0, -KEY_PAN),
      d: () => this.pan(-KEY_PAN, 0),
      f: () => this.flip(),
      r: () => this.flipToTarget(),
      escape: () => this.show("all"),
    };
    const act = (key) => this.frame && actions[key.toLowerCase()]?.();
    for (const button of $("tools").querySelectorAll("button")) {
      button.addEventListener("click", () => act(button.value));
    }
    addEventListener("keydown", (event) => {
      if (!this.takesKey(event) || !(event.key.toLowerCase() in actions)) return;
      event.preventDefault();
      act(event.key);
    });
    const resizing = new ResizeObserver(() => this.frame && this.draw());
    for (const pane of this.panes) resizing.observe(pane);
    watchGestures(this.panes, {
      pan: (x, y) => this.pan(x, y),
      zoom: (factor, at) => this.zoomTo(this.scale * factor, at),
      tap: (at, isSecond) => this.tap(at, isSecond),
    });
  }
}
