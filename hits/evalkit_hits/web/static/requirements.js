// Tells a worker, before consent, if their browser is too old or lacks WebP, or their screen is too small.
// Old browsers must be able to run this file, so it is a classic script in ES5.

(function () {
  var LOSSLESS_WEBP_PIXEL = "data:image/webp;base64,UklGRhoAAABXRUJQVlA4TA4AAAAvAAAAAAcQEf0PRET/Aw==";

  // `aspect-ratio` came with Safari 15, Firefox 89 and Chrome 88, which have all else that the task uses.
  function browserIsRecent() {
    return Boolean(window.CSS && CSS.supports && CSS.supports("aspect-ratio", "1") && Element.prototype.replaceChildren);
  }

  // In CSS pixels, and either way up, since a tablet can be turned.
  function screenHolds(least) {
    var width = Number(least.width);
    var height = Number(least.height);
    return Math.max(screen.width, screen.height) >= Math.max(width, height)
      && Math.min(screen.width, screen.height) >= Math.min(width, height);
  }

  function refuse(notice) {
    notice.removeAttribute("hidden");
    document.documentElement.className += " unfit";
  }

  var small = document.getElementById("small-screen");
  var noWebp = document.getElementById("no-webp");
  if (!browserIsRecent()) {
    refuse(document.getElementById("old-browser"));
  } else if (small && !screenHolds(small.dataset)) {
    document.getElementById("screen-size").textContent = screen.width + "\u00a0×\u00a0" + screen.height;
    refuse(small);
    // Firefox's zoom shrinks the screen that it reports, and cannot be told from a dense display.
    addEventListener("resize", function () {
      if (screenHolds(small.dataset)) location.reload();
    });
  } else if (noWebp) {
    var probe = new Image();
    probe.onerror = function () { refuse(noWebp); };
    probe.src = LOSSLESS_WEBP_PIXEL;
  }
})();
