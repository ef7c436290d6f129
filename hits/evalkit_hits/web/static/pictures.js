// Loads and decodes a screen's images ahead of time, and keeps trying those that fail.

import { backoff } from "./outbox.js";

const namesOf = (screen) => [...screen.target, ...screen.left, ...screen.right];

export class Pictures {
  constructor(base, report) {
    this.base = base;
    this.report = report;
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

  async fetch(name) {
    for (let failures = 0; ; failures++) {
      const image = new Image();
      image.alt = "";
      image.decoding = "sync";
      image.src = `${this.base}${name}.jpg${failures ? `?try=${failures}` : ""}`;
      try {
        await image.decode();
        if (failures > 2) this.report("");
        this.loaded.set(name, image);
        return;
      } catch {
        if (failures >= 2) this.report("An image will not load. We are trying again.");
        await backoff(failures);
      }
    }
  }

  elements(names) {
    return names.map((name) => this.loaded.get(name).cloneNode());
  }
}
