// Shows a screen's words. Those that outgrow their room can be scrolled, or opened at the pictures' expense.

import { $ } from "./page.js";

const words = $("words");
const isOpen = () => $("read-all").getAttribute("aria-expanded") === "true";

// Whether ↓ is meant for the words.
export const isReading = () => !$("read-all").hidden && $("prompt").contains(document.activeElement);

function markIfCut() {
  const isLong = isOpen() || words.scrollHeight > words.clientHeight + 1;
  $("read-all").hidden = !isLong;
  words.tabIndex = isLong ? 0 : -1;
}

function setOpen(open) {
  $("read-all").setAttribute("aria-expanded", open);
  $("read-all").textContent = open ? "Show less" : "Read all";
  $("read-all").hidden = true; // the words may fit without it
  words.classList.toggle("open", open);
  words.scrollTop = 0;
  markIfCut();
}

export function showPrompt({ text, legend = "" }) {
  $("text").textContent = text;
  $("legend").textContent = legend;
  $("prompt").hidden = !text;
  setOpen(false);
}

$("read-all").addEventListener("click", () => {
  setOpen(!isOpen());
  words.focus();
});
words.addEventListener("wheel", () => words.focus(), { passive: true });
new ResizeObserver(() => requestAnimationFrame(markIfCut)).observe(words);
