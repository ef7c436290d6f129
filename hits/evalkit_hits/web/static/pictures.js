// Loads and decodes a screen's images ahead of time, and keeps trying those that fail or hang.

import { backoff, reportTrouble } from "./page.js";

// Doubled after each wait in vain, so that a large image on a slow link gets through in the end.
const FIRST_PATIENCE_MS = 8000;

const namesOf = (screen) => [...screen.target, ...screen.left, ...screen.right];

// Resolves to "loaded", "failed" or "late".
function request(image, address, patience) {
  return new Promise((resolve) => {
    image.onload = () => resolve("loaded");
    image.onerror = () => resolve("failed");
    setTimeout(() => resolve("late"), patience);
    image.src = address;
  });
}

export class Pictures {
  // An image's address is `base` followed by its name.
  constructor(base) {
    this.base = base;
    this.loading = new Map();
    this.loaded = new Map();
  }

  has(screen) {
    return namesOf(screen).every((name) => this.loaded.has(name));
  }

  load(screen) {
    return Promise.all(namesOf(screen).map((name) => {
      if (!this.loading.has(name)) this.loading.set(name, this.fetch(name));
      return this.loading.get(name);
    }));
  }

  // Load these screens one after another, so that a slow link serves the next pair first. Let go of all others.
  async prepare(screens) {
    const needed = new Set(screens.flatMap(namesOf));
    for (const name of this.loaded.keys()) {
      if (needed.has(name)) continue;
      this.loaded.delete(name);
      this.loading.delete(name);
    }
    for (const screen of screens) await this.load(screen);
  }

  async fetch(name) {
    const address = new URL(this.base + name, location.href);
    let patience = FIRST_PATIENCE_MS;
    for (let failures = 0; ; failures++) {
      const image = new Image();
      image.alt = "";
      image.decoding = "sync";
      const outcome = await request(image, address.href, patience);
      if (outcome === "loaded") {
        await image.decode().catch(() => {}); // refused when memory is short; it is then decoded as it is drawn
        reportTrouble(address, "");
        this.loaded.set(name, image);
        return;
      }
      image.removeAttribute("src"); // frees the connection
      if (outcome === "late") patience *= 2;
      if (outcome === "late" || failures >= 2) reportTrouble(address, "An image has not loaded. We are trying again.");
      address.searchParams.set("try", failures + 1);
      await backoff(failures);
    }
  }

  // Return new elements, since one image may stand in two places. Each states its own size.
  elements(names) {
    return names.map((name) => {
      const image = this.loaded.get(name);
      const copy = image.cloneNode();
      copy.dataset.width = image.naturalWidth;
      copy.dataset.height = image.naturalHeight;
      return copy;
    });
  }
}
