// Reads dragging, pinching, tapping and the wheel on one element. Points are in CSS pixels from its middle.

const TAP_SLACK = 6;
const WHEEL_PIXELS_TO_DOUBLE = 300;
const PIXELS_A_LINE = 30;

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export function watchGestures(element, { pan, zoom, tap }) {
  const pointers = new Map();
  let tapFrom = null;

  function pointOf(event) {
    const box = element.getBoundingClientRect();
    return { x: event.clientX - box.left - box.width / 2, y: event.clientY - box.top - box.height / 2 };
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    tapFrom = pointers.size ? null : pointOf(event);
    pointers.set(event.pointerId, pointOf(event));
  });

  element.addEventListener("pointermove", (event) => {
    const from = pointers.get(event.pointerId);
    const to = pointOf(event);
    if (!from || (tapFrom && distance(tapFrom, to) < TAP_SLACK)) return;
    tapFrom = null;
    pointers.set(event.pointerId, to);
    const other = [...pointers.values()].find((point) => point !== to);
    if (!other) {
      pan(to.x - from.x, to.y - from.y);
    } else if (distance(from, other) > 0) {
      // The finger at rest holds its point. Two fingers that move together take turns at this, and so pan.
      zoom(distance(to, other) / distance(from, other), other);
    }
  });

  element.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && tapFrom) tap(tapFrom);
  });
  element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * PIXELS_A_LINE;
    zoom(2 ** (-pixels / WHEEL_PIXELS_TO_DOUBLE), pointOf(event));
  }, { passive: false });
}
