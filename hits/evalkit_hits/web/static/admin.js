// Keeps the live parts of a dashboard page current, and asks before a batch is closed.

const EVERY_MS = 4000;
const live = (page) => [...page.querySelectorAll("[data-live]")];

async function refresh() {
  const reply = await fetch(location.href);
  const fresh = live(new DOMParser().parseFromString(await reply.text(), "text/html"));
  for (const old of live(document)) {
    const now = fresh.find((part) => part.dataset.live === old.dataset.live);
    if (now && now.innerHTML !== old.innerHTML) old.replaceChildren(...now.childNodes);
  }
}

if (live(document).length) setInterval(() => document.hidden || refresh().catch(() => {}), EVERY_MS);

addEventListener("submit", (event) => {
  if (event.submitter?.formAction.endsWith("/close") && !confirm("Close this batch for good?")) event.preventDefault();
});
