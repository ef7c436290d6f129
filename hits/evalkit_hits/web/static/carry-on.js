// Keeps the address of a worker who entered a name, and offers it when they come back to the study's link.
// That is only a convenience, so storage may well be blocked.

const keyOf = (study) => `entered ${study}`;

function remember({ study, name }) {
  localStorage.setItem(keyOf(study), JSON.stringify({ name, address: location.href }));
}

function offer(place) {
  const entered = JSON.parse(localStorage.getItem(keyOf(place.dataset.study)));
  if (!entered) return;
  const link = place.querySelector(".primary");
  link.textContent = `Carry on as ${entered.name}`;
  link.href = entered.address;
  place.hidden = false;
}

function forget(event) {
  const study = event.target.dataset.forget;
  if (study) localStorage.removeItem(keyOf(study));
}

try {
  const entered = document.getElementById("entered");
  if (entered) remember(entered.dataset);
  document.querySelectorAll(".carry-on").forEach(offer);
  document.addEventListener("click", forget);
} catch { /* blocked */ }
