// Opens a card's pictures in the worker's viewer: the target, and each method's picture at the place clicked.

import { $, Viewer } from "../../viewer/viewer.js";
import { methodOf } from "./cards.js";

const FIRST_TICKED = 5;
const panes = [...document.querySelectorAll(".pane")];
const viewer = $("viewer") && new Viewer(panes, takesKey);
let latestRequest = 0;

// Escape leads from one picture back to all, and from there it closes the dialog.
function takesKey(event) {
  const closes = event.key === "Escape" && viewer.view === "all";
  return $("viewer").open && !closes && !event.altKey && !event.metaKey && !event.ctrlKey;
}

function loadImage(address) {
  return new Promise((resolve, reject) => {
    const image = Object.assign(new Image(), { alt: "", src: address, onerror: reject });
    image.onload = () => {
      Object.assign(image.dataset, { width: image.naturalWidth, height: image.naturalHeight });
      resolve(image);
    };
  });
}

// Own pixels beside a thumbnail would flatter a method, so one missing file makes them all thumbnails.
async function loadAll(buttons) {
  const load = (addressOf) => Promise.all(buttons.map((button) => button && loadImage(addressOf(button))));
  const complete = buttons.every((button) => !button || button.dataset.file);
  const own = complete && await load((button) => button.dataset.file).catch(() => null);
  const thumbnailOf = (button) => getComputedStyle(button).backgroundImage.match(/data:[^")]*/)[0];
  return { own, images: own || await load(thumbnailOf) };
}

async function showPictures(target, sides) {
  const request = ++latestRequest;
  const buttons = [target, ...sides];
  const { own, images } = await loadAll(buttons);
  if (request !== latestRequest) return;
  $("only-thumbnails").hidden = Boolean(own);
  $("tools").querySelector("[value=r]").hidden = !target;
  panes.forEach((pane, at) => {
    pane.parentNode.hidden = !images[at];
    pane.replaceChildren(...(images[at] ? [images[at]] : []));
    if (!images[at]) return;
    const name = at ? methodOf(buttons[at]) : target.parentNode.textContent;
    pane.previousSibling.textContent = own ? name : `${name}: ${buttons[at].title}`;
  });
  // Columns for a window that is wider than tall, and for one that is taller.
  const count = images.filter(Boolean).length;
  $("stage").style.setProperty("--wide", Math.ceil(count / Math.ceil(Math.sqrt(count / 3))));
  $("stage").style.setProperty("--tall", Math.round(Math.sqrt(count / 2)));
  if (!$("viewer").open) $("viewer").showModal();
  viewer.reset();
}

// The pictures at one place of each strip: first the one clicked, and then those that it lost to.
function alongside(card, clicked) {
  const usual = card.querySelector(".featured") ?? card.querySelector(".strip"); // for a click on the target
  const strip = clicked.closest(".strip") ?? usual.closest(".strip");
  const place = Math.max(0, [...strip.querySelectorAll(".tile")].indexOf(clicked.parentNode));
  const outcome = strip.querySelector(".featured") ?? strip.querySelector("[data-lost-to]");
  const first = [methodOf(strip), ...JSON.parse(outcome?.dataset.lostTo ?? "[]")];
  const order = (button) => (first.includes(methodOf(button)) ? first.indexOf(methodOf(button)) : first.length);
  const buttons = card.querySelectorAll(`.strip .tile:nth-child(${place + 1}) button`);
  return [...buttons].sort((one, other) => order(one) - order(other));
}

function inspect(clicked) {
  const card = clicked.closest(".card");
  const target = card.querySelector(".target button");
  const sides = card.querySelector(".strip") ? alongside(card, clicked) : [];
  const ticks = sides.map((button, at) => {
    const label = document.createElement("label");
    label.append(Object.assign(document.createElement("input"), { type: "checkbox", checked: at < FIRST_TICKED }));
    label.append(methodOf(button));
    return label;
  });
  const showTicked = () => showPictures(target, sides.filter((_, at) => ticks[at].control.checked));
  $("viewer").querySelector("strong").textContent = card.querySelector(".asked").textContent;
  $("shown-methods").replaceChildren(...ticks);
  $("shown-methods").onchange = (event) => {
    event.target.checked ||= !ticks.some((tick) => tick.control.checked); // one stays
    showTicked();
  };
  showTicked();
}

$("cards")?.addEventListener("click", ({ target }) => target.matches("button.picture") && inspect(target));
