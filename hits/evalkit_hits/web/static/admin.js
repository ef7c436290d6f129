// Keeps the live parts of a dashboard page current, and says so when it cannot.

const EVERY_MS = 4000;
const TIMEOUT_MS = 10000;
const live = (page) => [...page.querySelectorAll("[data-live]")];
const names = (parts) => parts.map((part) => part.dataset.live).join();

let lastHeard = new Date();

// Change only the nodes that differ, so that focus, selection and scrolling stay where they are.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const sameElement = old.cloneNode().isEqualNode(fresh.cloneNode());
  if (!sameElement) {
    old.replaceWith(fresh);
  } else if (old.childNodes.length !== fresh.childNodes.length) {
    old.replaceChildren(...fresh.childNodes);
  } else {
    const olds = [...old.childNodes];
    [...fresh.childNodes].forEach((child, at) => update(olds[at], child));
  }
}

async function fetchPage() {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), TIMEOUT_MS);
  const reply = await fetch(location.href, { signal: controller.signal });
  if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

function markStale(stale) {
  document.getElementById("since").textContent = lastHeard.toLocaleTimeString();
  document.getElementById("stale").hidden = !stale;
  document.body.classList.toggle("stale", stale);
}

async function refresh() {
  if (document.hidden) return;
  try {
    const fresh = live(await fetchPage());
    const shown = live(document);
    if (names(fresh) !== names(shown)) return location.reload(); // a study was launched, added or removed
    shown.forEach((old, at) => update(old, fresh[at]));
    lastHeard = new Date();
    markStale(false);
  } catch {
    markStale(true);
  }
}

// The clipboard needs HTTPS or this computer. Elsewhere the link is selected, ready to be copied.
async function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(button.dataset.copy);
  button.textContent = "Copied";
}

if (live(document).length) {
  setInterval(refresh, EVERY_MS);
  document.addEventListener("visibilitychange", refresh);
}

addEventListener("click", (event) => {
  const { confirm: question, copy: link } = event.target.dataset ?? {};
  if (question && !confirm(question)) event.preventDefault();
  if (link) copy(event.target);
});
