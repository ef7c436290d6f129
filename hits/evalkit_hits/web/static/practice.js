// Runs the practice: a pair, its feedback, a second try if need be, and word that the real task begins.

import { $, open, pressed } from "./page.js";

const SIDES = ["left", "right"];

let stepsTaken = 0;

// Whether the server has more of the practice's answers than this tab knows of.
export const isBehind = (first, practised) => practised > Math.max(first.step, stepsTaken);

async function giveFeedback(choice, reply) {
  for (const side of SIDES) {
    if (side === reply.correct) $(side).dataset.mark = "right";
    else if (side === choice) $(side).dataset.mark = "wrong";
  }
  $("feedback").textContent = `${reply.right ? "Correct." : "Not quite."} ${reply.feedback}`;
  $("task").classList.add("reviewing");
  $("next").focus();
  await pressed("next");
  $("task").classList.remove("reviewing");
  $("feedback").textContent = "";
  for (const side of SIDES) delete $(side).dataset.mark;
}

async function announce(section, button) {
  open(section);
  await pressed(button);
}

// Resolves to whether the worker passed.
export async function practise(first, stage, server) {
  $("task").classList.add("practice");
  for (let screen = first; screen;) {
    if (screen.starts_again) await announce("second-try", "again");
    open("task");
    const { choice } = await stage.ask(screen, screen.label);
    stepsTaken = screen.step + 1;
    const reply = await server.call("practice", { step: screen.step, choice });
    stage.viewer?.reset();
    if (reply.next) stage.pictures.expect([screen, reply.next]);
    await giveFeedback(choice, reply);
    if (reply.screened) return false;
    screen = reply.next;
  }
  $("task").classList.remove("practice");
  await announce("practised", "begin");
  return true;
}
