// Turns clicks, taps and keys into one choice a screen, and leaves no mark that could sway the next.

import { $, disable, isLive, settle } from "./page.js";
import { isReading } from "./prompt.js";

const KEYS = { ArrowLeft: "choose-left", ArrowRight: "choose-right", ArrowDown: "tie" };
const buttons = Object.values(KEYS).map($).filter(Boolean);

let choose = null;
let touching = false;

// Resolves to "left", "right" or "tie".
export async function nextChoice() {
  // The last choice's focus ring and hover outline would otherwise stay on that side.
  if (!isReading()) $("question").focus(); // they may have begun while the images loaded
  $("stage").classList.remove("pointing");
  await settle(buttons);
  const choice = await new Promise((resolve) => { choose = resolve; });
  disable(buttons);
  $("question").focus();
  return choice;
}

export const isPlainKey = (event) => !$("task").hidden && !event.altKey && !event.metaKey && !event.ctrlKey;

function press(button) {
  if (isLive(button)) choose?.(button.value);
}

disable(buttons);
for (const button of buttons) {
  button.addEventListener("mousedown", (event) => event.preventDefault()); // takes no focus
  button.addEventListener("pointerdown", (event) => { touching = event.pointerType === "touch"; });
  button.addEventListener("click", (event) => {
    const slowDoubleClick = !touching && event.detail === 2;
    if (!slowDoubleClick) press(button);
  });
}

addEventListener("keydown", (event) => {
  if (!isPlainKey(event) || event.shiftKey) return; // with Shift, an arrow selects text
  if (event.key === "ArrowDown" && isReading()) return;
  const button = buttons.find(({ id }) => id === KEYS[event.key]);
  if (button || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (button && !event.repeat) press(button);
});

// Browsers also report a move when the page changes under a resting pointer.
let lastPlace = "";
addEventListener("pointermove", (event) => {
  const place = `${event.screenX} ${event.screenY}`;
  if (event.pointerType === "mouse" && place !== lastPlace) $("stage").classList.add("pointing");
  lastPlace = place;
});
