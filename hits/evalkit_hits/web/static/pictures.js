// Gets a screen's pictures, and the detail that zooming calls for. Either comes to all panes at the same moment.

import { Downloads } from "./downloads.js";
import { $, backoff, pause } from "./page.js";
import { stillOf } from "./stills.js";

export const PLACES = ["target", "left", "right"];
const STEADY_MS = 40; // a view that lasts less is part of a gesture

// List a screen's stills by place. Its panes may not be laid out yet, so their room is judged from the window.
function stillsOf(screen) {
  const across = screen.target.length && innerWidth > innerHeight ? 3 : 2;
  const room = { width: innerWidth / across * devicePixelRatio, height: innerHeight * devicePixelRatio };
  return PLACES.map((place) => screen[place].map((name) => stillOf(name, screen.layouts[name], room)));
}

const filesOf = (stills) => stills.flat().flatMap((still) => still.files);

export class Pictures {
  constructor(base) {
    this.downloads = new Downloads(base, (share) => { $("loaded").value = share; });
    this.shown = [];
    this.wanted = null;
  }

  // Load ahead for these screens, the first of which is due.
  expect(screens) {
    this.downloads.expect(screens.map((screen) => filesOf(stillsOf(screen))));
  }

  // Be done with the screen that is shown, and with any detail that it still lacks.
  leave() {
    for (const still of this.shown) still.release();
    this.shown = [];
    this.wanted = null;
    this.downloads.need([]);
    $("stage").classList.remove("sharpening");
  }

  // Resolves to a list of elements for each place.
  async elements(screen) {
    this.leave();
    const stills = stillsOf(screen);
    const contents = this.downloads.need(filesOf(stills));
    const elements = await Promise.all(stills.map((some) => Promise.all(some.map((still) => still.element(contents)))));
    this.shown = stills.flat();
    return elements;
  }

  // Give the shown pictures all the detail that their `views` can show.
  async sharpen(views) {
    const parts = this.shown.map((still, at) => ({ still, patch: still.detailFor(views[at]) }));
    const key = JSON.stringify(parts.map(({ patch }) => patch));
    if (!parts.length || key === this.wanted?.key) return;
    const wanted = { key };
    this.wanted = wanted;

    const detailed = parts.filter(({ patch }) => patch);
    $("stage").classList.toggle("sharpening", detailed.length > 0);
    if (detailed.length) await pause(STEADY_MS);
    if (this.wanted !== wanted) return;
    for (const part of detailed) part.strips = part.still.stripsOf(part.patch, this.downloads.begun);
    const contents = this.downloads.need(detailed.flatMap(({ strips }) => strips));
    try {
      await Promise.all(detailed.map(({ still, patch, strips }) => still.paint(patch, strips, contents)));
    } catch { // memory was short
      await backoff(2);
      if (this.wanted !== wanted) return;
      this.wanted = null;
      return this.sharpen(views);
    }
    if (this.wanted !== wanted) return;
    for (const { still, patch } of parts) still.lay(patch);
    $("stage").classList.remove("sharpening");
  }
}
