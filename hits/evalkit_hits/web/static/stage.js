// Shows one screen: a target, words, both or neither, and one image or a list of them a side.

import { isPlainKey, nextChoice } from "./choices.js";
import { $ } from "./page.js";
import { PLACES } from "./pictures.js";
import { showPrompt } from "./prompt.js";
import { sizeOf, Viewer } from "./viewer.js";

// One for each of several questions. All are dark enough for white letters.
const COLOURS = ["#0b62b8", "#a04a00", "#6b3fa0", "#0d6b58", "#a3205c"];

const paneOf = (place) => $(place).querySelector(".pictures");

function fill(pane, images) {
  pane.replaceChildren(...images);
  // Columns for a side that is a little wider than tall, and for one three times as tall as wide.
  pane.style.setProperty("--wide", Math.max(1, Math.round(Math.sqrt(images.length * 1.4))));
  pane.style.setProperty("--tall", Math.max(1, Math.round(Math.sqrt(images.length / 3))));
}

export class Stage {
  constructor(pictures, questions) {
    this.pictures = pictures;
    this.questions = questions;
    const sharpen = (views) => pictures.sharpen(views);
    this.viewer = $("tools") ? new Viewer(PLACES.map(paneOf), isPlainKey, sharpen) : null;
  }

  wait() {
    $("stage").classList.add("waiting");
    $("reread").disabled = true; // a pair is timed and measured as it appears
  }

  // Show a screen once all its images are in, and wait for the answer. The timer starts then.
  // The `samePair` as before stays as it is, with its zoom.
  async ask(screen, label, samePair = false) {
    $("count").textContent = label;
    this.pose(screen.question ?? 0);
    showPrompt(screen);
    if (!samePair) await this.show(screen);
    const shown = performance.now();
    const choice = await nextChoice();
    return { choice, seconds: Math.round(performance.now() - shown) / 1000 };
  }

  // What a question hides keeps its room, so that nothing moves when the next one shows it.
  pose(number) {
    const { ask, hidden } = this.questions[number];
    $("question").textContent = ask;
    $("task").dataset.hidden = hidden.join(" ");
    if (this.viewer) this.viewer.hidesTarget = hidden.includes("reference");
    if (this.questions.length === 1) return;
    $("step").textContent = `Question ${number + 1} of ${this.questions.length}`;
    $("task").style.setProperty("--asked", COLOURS[number % COLOURS.length]);
    $("asked").animate({ opacity: [0, 1] }, 300);
  }

  async show(screen) {
    this.wait();
    const elements = await this.pictures.elements(screen);
    PLACES.forEach((place, at) => fill(paneOf(place), elements[at]));
    const [, [left], [right]] = elements;
    $("stage").classList.toggle("uneven", JSON.stringify(sizeOf(left)) !== JSON.stringify(sizeOf(right)));
    $("task").classList.toggle("with-target", screen.target.length > 0);
    $("task").classList.toggle("lists", screen.left.length > 1 || screen.right.length > 1);
    $("stage").classList.remove("waiting");
    $("reread").disabled = false;
    this.viewer?.reset();
  }

  // Say how the screen was shown, for the report. `scale` is screen pixels to an image pixel, before any zoom.
  conditions() {
    if (this.viewer) return this.viewer.conditions();
    const image = paneOf("left").firstChild;
    const own = sizeOf(image);
    const box = image.getBoundingClientRect();
    const shrink = Math.min(box.width / own.width, box.height / own.height);
    return { width: own.width * shrink, scale: shrink * devicePixelRatio, zoomed: false, flipped: false };
  }
}
