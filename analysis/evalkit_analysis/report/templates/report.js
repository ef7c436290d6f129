// Enlarges figures and copies the methods paragraph. The page reads whole without its scripts.

import { $ } from "../../viewer/viewer.js";

for (const button of document.querySelectorAll("figure > button")) {
  button.addEventListener("click", () => {
    $("enlarged").querySelector("img").src = button.firstChild.src;
    $("enlarged").showModal();
  });
}
$("enlarged").addEventListener("click", () => $("enlarged").close());

// navigator.clipboard is refused to a page in a sandbox, as on the dashboard.
for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(document.querySelector(".paste"));
    document.oncopy = (event) => {
      event.clipboardData.setData("text/plain", button.dataset.copy);
      event.preventDefault();
    };
    button.parentNode.querySelector("output").value = document.execCommand("copy") ? "Copied." : "Not copied.";
    document.oncopy = null;
  });
}
