// Searches and sorts the queries' cards.

import { $ } from "../../viewer/viewer.js";

const FIRST_CARDS = 12;
const asTyped = (text) => text.toLowerCase().replaceAll("−", "-");
export const methodOf = (element) => element.closest(".strip").querySelector("strong").textContent;

const cards = [...document.querySelectorAll(".card")].map((element, place) => ({
  element,
  place,
  words: asTyped(element.querySelector(".asked").textContent),
  outcomes: [...element.querySelectorAll(".outcome")].map((said) => (
    { said, method: methodOf(said), criterion: said.dataset.criterion, score: Number(said.dataset.score) }
  )),
}));

const outcomeOf = (card, { method, criterion }) => (
  card.outcomes.find((outcome) => outcome.method === method && outcome.criterion === criterion)
);

// The widest gap between two methods on one criterion.
function spread({ outcomes }) {
  const gaps = [...new Set(outcomes.map((outcome) => outcome.criterion))].map((criterion) => {
    const scores = outcomes.filter((outcome) => outcome.criterion === criterion).map((outcome) => outcome.score);
    return Math.max(...scores) - Math.min(...scores);
  });
  return Math.max(0, ...gaps);
}

// Each order gives a card a number, and the lowest comes first. A card without the method comes last.
const orders = {
  name: (card) => card.place,
  spread: (card) => -spread(card),
  worst: (card, choice) => outcomeOf(card, choice)?.score ?? 2,
  best: (card, choice) => -(outcomeOf(card, choice)?.score ?? -1),
};

// Have a card show the outcome that it is sorted by, in its heading and among its strips.
function feature(card, outcome) {
  const [usual, sorted] = card.element.querySelectorAll(".results");
  usual.hidden = Boolean(outcome);
  sorted.hidden = !outcome;
  sorted.textContent = outcome ? `${outcome.method} ${outcome.said.textContent}` : "";
  for (const other of card.outcomes) other.said.classList.toggle("featured", other === outcome);
}

function arrange(most = FIRST_CARDS) {
  const choice = $("sort").selectedOptions[0].dataset;
  const wanted = asTyped($("search").value).split(/[\s,]+/);
  const found = cards.filter((card) => wanted.every((word) => card.words.includes(word)));
  const keys = new Map(found.map((card) => [card, orders[choice.order](card, choice)]));
  const shown = found.sort((one, other) => keys.get(one) - keys.get(other)).slice(0, most);
  for (const card of cards) card.element.hidden = true;
  for (const card of shown) {
    card.element.hidden = false;
    feature(card, outcomeOf(card, choice));
  }
  $("cards").prepend(...shown.map((card) => card.element));
  $("matches").value = `${shown.length} of ${found.length}`;
  $("more-cards").hidden = shown.length === found.length;
  $("more-cards").onclick = () => arrange(most * 4);
}

if (cards.length) {
  $("filters").hidden = false;
  $("filters").addEventListener("input", () => arrange());
  // After Back, a browser fills the boxes in again once this script has run, and reports no input.
  addEventListener("pageshow", (event) => event.persisted || setTimeout(arrange));
  arrange();
}
