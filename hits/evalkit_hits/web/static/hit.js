// Runs one HIT: instructions, practice, pairs, comment, code.
// The page supports Safari 15.0, so its scripts use no top-level `await` and nothing newer than ES2021.

import { summary } from "./conditions.js";
import { KeptList } from "./kept.js";
import { Outbox } from "./outbox.js";
import { $, halt, isLive, open, pause, pressed, settle } from "./page.js";
import { Pictures } from "./pictures.js";
import { isBehind, practise } from "./practice.js";
import { Refusal, Server } from "./server.js";
import { Stage } from "./stage.js";

const state = JSON.parse($("state").textContent);
const PAIRS_AHEAD = 8 * state.questions.length; // an adaptive study names its pairs a few at a time
const server = new Server(state.token);
const outbox = new Outbox(server, state.reference);
const pictures = new Pictures(state.images);
const stage = new Stage(pictures, state.questions);
const conditions = new KeptList("evalkit display", state.reference);
const draft = new KeptList("evalkit comment", state.reference, "localStorage");
const answered = new Set([...state.answered, ...outbox.unsent.map((vote) => vote.position)]);

let fetching = null;
let reloading = false;

function reload() {
  reloading = true;
  location.reload();
}

// Never leave a worker on a page that has stopped working.
function fail(error) {
  if (!(error instanceof Refusal)) {
    halt("broken");
    throw error;
  }
  if (error.pairs.length) {
    halt("overtaken");
  } else if (history.state?.refusal === error.message) { // a reload has not helped
    $("refusal").textContent = error.message;
    halt("broken");
  } else { // the server's own page says where the worker stands
    history.replaceState({ refusal: error.message }, "");
    reload();
  }
}

// On coming back to this tab, skip what was answered in another.
async function catchUp() {
  if (document.hidden || !$("farewell").hidden) return;
  const progress = await server.call("progress");
  const practisedElsewhere = state.practice && isBehind(state.practice, progress.practised);
  if (!practisedElsewhere && progress.answered.every((position) => answered.has(position))) return;
  await outbox.flush();
  reload();
}

function fetchPairs() {
  fetching ??= server.call("pairs", { have: state.screens.length }).then((reply) => {
    state.screens = reply.screens;
    fetching = null;
  });
  return fetching;
}

const unanswered = () => state.screens.filter((_, position) => !answered.has(position));

async function compare() {
  open("task");
  let samePair = false;
  for (let position = 0; position < state.total; position++) {
    if (answered.has(position)) continue;
    $("bar").value = answered.size;
    while (position >= state.screens.length) {
      stage.wait();
      await fetchPairs();
    }
    pictures.expect(unanswered());
    if (state.screens.length < Math.min(state.total, position + PAIRS_AHEAD)) fetchPairs().catch(fail);
    const answer = await stage.ask(state.screens[position], `${position + 1} of ${state.total}`, samePair);
    answered.add(position);
    outbox.add({ position, ...answer }).catch(fail);
    samePair = state.screens[position + 1]?.question > 0 && !answered.has(position + 1);
    if (!samePair) conditions.add(stage.conditions());
  }
  pictures.leave();
}

async function reread() {
  $("start").textContent = "Back to the task";
  open("instructions");
  await pressed("start");
  open("task");
  await settle([$("task")]);
}

// A draft that another tab has sent and cleared stays in this one's box, where it does no harm.
function showDraft() {
  draft.read();
  if (draft.items.length) $("comment").value = draft.items[0];
}

async function finish() {
  showDraft();
  open("ending");
  await pressed("finish");
  $("finish").disabled = true;
  $("saving").textContent = "Saving your answers…";
  await outbox.flush();
  const comment = $("comment").value.replace(/\p{Surrogate}/gu, "");
  const reply = await server.call("finish", { comment, display: summary(conditions.items) });
  conditions.set([]);
  draft.set([]);
  $("farewell").innerHTML = reply.html;
  open("farewell");
  await settle($("farewell").querySelectorAll("a, button"));
  await pause(700);
  $("exit")?.click();
}

async function run() {
  outbox.flush().catch(fail);
  if (!answered.size && !state.practice?.step) {
    open("instructions");
    pictures.expect(state.practice ? [state.practice] : unanswered());
    await pressed("start");
  }
  if (state.practice && !await practise(state.practice, stage, server)) return reload();
  await compare();
  await finish();
}

$("reread").addEventListener("click", reread);
$("comment").addEventListener("input", () => draft.set([$("comment").value]));
addEventListener("storage", showDraft);
$("farewell").addEventListener("click", (event) => {
  if (!isLive(event.target)) event.preventDefault();
});
for (const button of document.querySelectorAll(".reload")) button.addEventListener("click", () => location.reload());
addEventListener("focus", () => catchUp().catch(fail));
document.addEventListener("visibilitychange", () => catchUp().catch(fail));
addEventListener("beforeunload", (event) => {
  if (reloading || !outbox.unsent.length) return;
  event.preventDefault();
  event.returnValue = true; // Chrome before 119 asks only if this is set
});

if (!document.documentElement.classList.contains("unfit")) run().catch(fail);
