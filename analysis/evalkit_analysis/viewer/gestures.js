// Reads dragging, pinching, tapping and the wheel on panes that move together, so a pinch may span two of them.
// Points are in CSS pixels from the middle of their pane.

const TAP_SLACK = 6;
const DOUBLE_TAP_MS = 350;
const WHEEL_PIXELS_TO_DOUBLE = 300;
const PINCH_PIXELS_TO_DOUBLE = 70; // browsers report a trackpad's pinch as the wheel with Ctrl, in small steps
const PIXELS_A_LINE = 30;

const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
const midpoint = (a, b) => ({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 });

function pointOf({ clientX, clientY, currentTarget: pane }) {
  const box = pane.getBoundingClientRect();
  return { x: clientX - box.left - box.width / 2, y: clientY - box.top - box.height / 2, clientX, clientY };
}

export function watchGestures(panes, { pan, zoom, tap }) {
  const pointers = new Map();
  let tapFrom = null;
  let lastTapTime = -Infinity;
  let pinchScale = 1;

  function on(type, listener) {
    for (const pane of panes) pane.addEventListener(type, listener, { passive: false });
  }

  on("pointerdown", (event) => {
    if (event.button !== 0) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    tapFrom = pointers.size ? null : pointOf(event);
    pointers.set(event.pointerId, pointOf(event));
  });

  on("pointermove", (event) => {
    const from = pointers.get(event.pointerId);
    const to = pointOf(event);
    if (!from || (tapFrom && distance(tapFrom, to) < TAP_SLACK)) return;
    tapFrom = null;
    pointers.set(event.pointerId, to);
    pan((to.x - from.x) / pointers.size, (to.y - from.y) / pointers.size);
    const other = [...pointers.values()].find((point) => point !== to);
    if (other && distance(from, other) > 0) zoom(distance(to, other) / distance(from, other), midpoint(to, other));
  });

  on("pointerup", (event) => {
    if (!pointers.delete(event.pointerId) || !tapFrom) return;
    tap(tapFrom, event.timeStamp - lastTapTime < DOUBLE_TAP_MS);
    lastTapTime = event.timeStamp;
  });
  on("pointercancel", (event) => pointers.delete(event.pointerId));

  on("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * PIXELS_A_LINE;
    const isPinch = event.ctrlKey && Math.abs(pixels) < PINCH_PIXELS_TO_DOUBLE;
    zoom(2 ** (-pixels / (isPinch ? PINCH_PIXELS_TO_DOUBLE : WHEEL_PIXELS_TO_DOUBLE)), pointOf(event));
  });

  // Safari has events of its own for a trackpad's pinch. It sends them for fingers too, which are pointers.
  on("gesturestart", (event) => {
    event.preventDefault();
    pinchScale = 1;
  });
  on("gesturechange", (event) => {
    event.preventDefault();
    if (!pointers.size) zoom(event.scale / pinchScale, pointOf(event));
    pinchScale = event.scale;
  });
}
