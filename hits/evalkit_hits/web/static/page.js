// What the page's parts share: its sections, its buttons, waiting, and the banner that reports trouble.

// Nobody takes in something new this fast, so a press that comes sooner was meant for what came before.
const SETTLE_MS = 300;

export const $ = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const backoff = (failures) => pause(Math.min(5000, 200 * 2 ** failures) * (0.5 + Math.random() / 2));

let halted = false;

export function open(section) {
  if (halted) return;
  for (const other of document.querySelectorAll("main > section")) other.hidden = other.id !== section;
  $(section).querySelector("h1")?.focus();
}

// Show a section for good. Only a reload leads on from it.
export function halt(section) {
  open(section);
  halted = true;
}

export const isLive = (control) => !control.closest("[aria-disabled]");

export function disable(controls) {
  for (const control of controls) control.setAttribute("aria-disabled", "true");
}

// Keep controls that have just appeared from taking the second half of a double tap.
export async function settle(controls) {
  disable(controls);
  await pause(SETTLE_MS);
  for (const control of controls) control.removeAttribute("aria-disabled");
}

export async function pressed(id) {
  await settle([$(id)]);
  await new Promise((resolve) => $(id).addEventListener("click", resolve, { once: true }));
}

const troubles = new Map();

// Put up a sentence about `source`, or take it down with "". The banner shows the oldest that stands.
export function reportTrouble(source, sentence) {
  if (sentence) troubles.set(source, sentence);
  else troubles.delete(source);
  const [oldest = ""] = troubles.values();
  $("why").textContent = oldest;
  $("trouble").hidden = !oldest;
}
