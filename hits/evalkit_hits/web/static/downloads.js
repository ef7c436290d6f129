// Fetches files in the order of their need, and keeps trying those that fail or hang.
//
// A file is asked for as { name, open, close }. `open` turns its blob into its content, and throws if it is damaged.
// `close`, if there is one, lets go of that content.

import { backoff, reportTrouble } from "./page.js";

const AT_ONCE = 5; // a browser opens six connections to a site, and votes need one
const AT_ONCE_AHEAD = 3; // so that what is suddenly needed finds the link nearly free
const BYTES_AHEAD = 10e6;
const FIRST_PATIENCE_MS = 8000;
const TROUBLE = "An image has not loaded. We are trying again.";

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// Resolves to the blob, and rejects if the request fails or is aborted.
function send(request, address) {
  return new Promise((resolve, reject) => {
    request.onloadend = () => (request.status === 200 ? resolve(request.response) : reject(new Error(address)));
    request.open("GET", address);
    request.responseType = "blob";
    request.send();
  });
}

export class Downloads {
  // A file's address is `base` followed by its name. `showProgress` is told what share of the needed has come.
  constructor(base, showProgress) {
    this.base = base;
    this.showProgress = showProgress;
    this.files = new Map();
    this.needed = [];
    this.expected = [];
    this.running = new Map();
    this.patience = FIRST_PATIENCE_MS;
  }

  // The files that are in, or on their way.
  get begun() {
    return [...this.files.values()].filter((file) => file.state === "loading" || file.state === "loaded");
  }

  // Fetch these files first, in place of those that were needed until now. Returns a promise of each one's content.
  need(files) {
    this.needed = files.map((file) => this.known(file));
    this.advance();
    return new Map(this.needed.map((file) => [file.name, file.content]));
  }

  // Say which files each screen will need, from the one that is due. All others are let go.
  expect(screens) {
    this.expected = screens.map((files) => files.map((file) => this.known(file)));
    const kept = new Set([...this.needed, ...this.expected.flat()]);
    for (const file of this.files.values()) {
      if (kept.has(file) || file.state === "loading") continue;
      file.content.then(file.close);
      this.files.delete(file.name);
    }
    this.advance();
  }

  // `state` is "queued", "loading", "resting" after a failure, or "loaded".
  known(file) {
    if (!this.files.has(file.name)) {
      const entry = { ...file, state: "queued", failures: 0, bytes: 0, share: 0 };
      entry.content = new Promise((resolve) => { entry.deliver = resolve; });
      this.files.set(file.name, entry);
    }
    return this.files.get(file.name);
  }

  // The files of the screen that is due and of those after it, until they weigh enough.
  get withinReach() {
    const [due = [], ...later] = this.expected;
    const ahead = new Set();
    let bytes = 0;
    for (const files of later) {
      if (bytes >= BYTES_AHEAD) break;
      bytes += sum(files.filter((file) => !ahead.has(file)).map((file) => file.bytes));
      for (const file of files) ahead.add(file);
    }
    return [...due, ...ahead];
  }

  // Start what there is room for. Nothing starts ahead while the worker waits.
  advance() {
    const missing = this.needed.filter((file) => file.state !== "loaded");
    const [queue, most] = missing.length ? [missing, AT_ONCE] : [this.withinReach, AT_ONCE_AHEAD];
    for (const file of queue) {
      if (file.state === "queued" && this.running.size < most) this.fetch(file);
    }
    this.report();
  }

  // Only what is needed now can raise an alarm.
  report() {
    const isFailing = (file) => !file.share && (file.hung || file.failures > 2);
    reportTrouble("images", this.needed.some(isFailing) ? TROUBLE : "");
    this.showProgress(sum(this.needed.map((file) => file.share)) / Math.max(1, this.needed.length));
  }

  async fetch(file) {
    const request = new XMLHttpRequest();
    request.onprogress = ({ loaded, total }) => {
      Object.assign(file, { bytes: Math.max(loaded, total), share: total ? loaded / total : 0 });
      this.watchForSilence();
      this.report();
    };
    file.state = "loading";
    this.running.set(file, request);
    this.watchForSilence();
    try {
      const pastCaches = file.failures ? `?try=${file.failures}` : "";
      const blob = await send(request, this.base + file.name + pastCaches);
      file.deliver(await file.open(blob));
      Object.assign(file, { state: "loaded", bytes: blob.size, share: 1 });
      this.patience = FIRST_PATIENCE_MS;
    } catch {
      Object.assign(file, { state: "resting", share: 0 });
      backoff(file.failures++).then(() => {
        file.state = "queued";
        this.advance();
      });
    }
    this.running.delete(file);
    this.advance();
  }

  // Give up on the running requests only when not one of them has brought a byte for a while.
  watchForSilence() {
    clearTimeout(this.silence);
    this.silence = setTimeout(() => {
      if (this.running.size) this.patience *= 2;
      for (const [file, request] of this.running) {
        file.hung = true;
        request.abort();
      }
    }, this.patience);
  }
}
