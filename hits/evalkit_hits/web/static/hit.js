// Runs one HIT: instructions, practice, pairs, comment, code.

import { Outbox, pause } from "./outbox.js";
import { Pictures } from "./pictures.js";

const LOOK_AHEAD = 8;
const SECOND_TAP_MS = 300;
const KEYS = { ArrowLeft: "left", ArrowRight: "right", ArrowDown: "tie" };

const $ = (id) => document.getElementById(id);
const state = JSON.parse($("state").textContent);
const outbox = new Outbox(state.token, state.reference, report);
const pictures = new Pictures(state.images, report);
const answered = new Set([...state.answered, ...outbox.votes.map((vote) => vote.position)]);
const buttons = ["left", "right", "tie"].map($).filter(Boolean);

let choose = null; // set only while a whole pair is on screen
let fetching = null;

function report(why) {
  $("why").textContent = why;
  $("trouble").hidden = !why;
}

function open(section) {
  for (const other of document.querySelectorAll("section")) other.hidden = other.id !== section;
  $(section).querySelector("h1")?.focus();
}

const clicked = (id) => new Promise((resolve) => $(id).addEventListener("click", resolve, { once: true }));

// Show a screen once all its images are in, and wait for the answer. The timer starts then.
async function ask(screen, label) {
  $("count").textContent = label;
  $("bar").value = answered.size;
  $("text").textContent = screen.text;
  $("words").hidden = !screen.text;
  if (!pictures.has(screen)) {
    $("stage").className = "waiting";
    await pictures.load(screen);
  }
  $("target").replaceChildren(...pictures.elements(screen.target));
  for (const side of ["left", "right"]) $(side).firstChild.replaceChildren(...pictures.elements(screen[side]));
  $("stage").className = "";
  const shown = performance.now();
  const choice = await new Promise((resolve) => { choose = resolve; });
  return { choice, seconds: Math.round(performance.now() - shown) / 1000 };
}

function answer(choice) {
  const waiting = choose;
  choose = null;
  waiting?.(choice);
}

function fetchPairs() {
  fetching ??= outbox.call("pairs", { have: state.screens.length }).then((reply) => {
    state.screens = reply.screens;
    fetching = null;
  });
  return fetching;
}

async function practise() {
  while (state.practice) {
    const { choice } = await ask(state.practice, state.practice.label);
    $(choice).classList.add("chosen");
    const reply = await outbox.call("practice", { step: state.practice.step, choice });
    if (reply.error) return false;
    $("feedback").textContent = `${reply.right ? "Right." : "Not quite."} ${reply.feedback}`;
    $("next").hidden = false;
    $("next").focus();
    await clicked("next");
    $("next").hidden = true;
    $("feedback").textContent = "";
    $(choice).classList.remove("chosen");
    if (reply.screened) return false;
    state.practice = reply.next;
  }
  return true;
}

async function compare() {
  for (let position = 0; position < state.total; position++) {
    if (answered.has(position)) continue;
    while (position >= state.screens.length) {
      $("stage").className = "waiting";
      await fetchPairs();
    }
    const vote = ask(state.screens[position], `${position + 1} of ${state.total}`);
    preload(position);
    if (state.screens.length < Math.min(state.total, position + LOOK_AHEAD)) fetchPairs();
    outbox.add({ position, ...(await vote) });
    answered.add(position);
  }
}

// One screen after another, so that a slow link serves the next pair first.
async function preload(position) {
  for (const screen of state.screens.slice(position, position + LOOK_AHEAD)) await pictures.load(screen);
}

async function finish() {
  open("ending");
  await clicked("finish");
  $("finish").disabled = true;
  $("saving").textContent = state.token ? "Saving your answers…" : "The preview ends here.";
  if (!state.token) return;
  await outbox.flush();
  const comment = $("comment").value.replace(/\p{Surrogate}/gu, "");
  const reply = await outbox.call("finish", { comment });
  if (reply.error) return location.reload();
  $("farewell").innerHTML = reply.html;
  open("farewell");
  await pause(1000);
  $("exit")?.click();
}

for (const button of buttons) {
  button.addEventListener("click", (event) => {
    const doubleClick = event.pointerType === "mouse" && event.detail > 1;
    if (doubleClick || button.ariaDisabled || !choose) return;
    answer(button.id);
    for (const other of buttons) other.ariaDisabled = "true";
    setTimeout(() => buttons.forEach((other) => other.removeAttribute("aria-disabled")), SECOND_TAP_MS);
  });
}

addEventListener("keydown", (event) => {
  if ($("task").hidden || event.altKey || event.metaKey || event.ctrlKey) return;
  const choice = $(KEYS[event.key])?.id;
  if (choice || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (choice && !event.repeat) answer(choice);
  document.body.className = "";
});

addEventListener("pointermove", () => { document.body.className = "pointing"; });

if (!answered.size && !state.practice?.step) {
  open("instructions");
  preload(0);
  await clicked("start");
}
open("task");
if (await practise()) {
  await compare();
  await finish();
} else {
  location.reload();
}
