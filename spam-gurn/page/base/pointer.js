// Panning and zooming by pointer, wheel, two fingers or keys.

/**
 * @typedef {object} PanZoomTarget All lengths are in pixels of the element.
 * @property {(dx: number, dy: number, isSecondary: boolean) => void} drag
 * @property {(factor: number, x: number, y: number) => void} zoom
 * @property {() => void} reset
 */

/** @type {Record<string, [number, number]>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** A press that moves less is a click. */
const CLICK_RADIUS = 3;

/**
 * @param {HTMLElement} surface
 * @param {PanZoomTarget} target
 * @param {() => void} changed
 */
export function panZoom(surface, target, changed) {
  /** @type {Map<number, PointerEvent>} */
  const pointers = new Map();
  /** @type {(factor: number, event: MouseEvent) => void} */
  const zoomAt = (factor, { clientX, clientY }) => {
    const { x, y } = surface.getBoundingClientRect();
    target.zoom(factor, clientX - x, clientY - y);
  };
  surface.addEventListener("pointerdown", (event) => event.defaultPrevented || pointers.set(event.pointerId, event));
  for (const end of /** @type {const} */ (["pointerup", "pointercancel", "pointerleave"])) {
    surface.addEventListener(end, (event) => pointers.delete(event.pointerId));
  }
  surface.addEventListener("pointermove", (event) => {
    const [before, other] = [pointers.get(event.pointerId), [...pointers.values()].find((it) => it.pointerId !== event.pointerId)];
    if (!before || (!surface.hasPointerCapture(event.pointerId) && apart(before, event) < CLICK_RADIUS)) return;
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    if (other) zoomAt(Math.max(1, apart(event, other)) / Math.max(1, apart(before, other)), other);
    else target.drag(event.clientX - before.clientX, event.clientY - before.clientY, event.shiftKey || event.buttons > 1);
    changed();
  });
  surface.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      zoomAt(2 ** ((-event.deltaY * (event.deltaMode ? 30 : 1)) / 400), event);
      if (event.deltaX) target.drag(-event.deltaX, 0, true);
      changed();
    },
    { passive: false },
  );
  // A click must not take the arrows away from the scene.
  surface.addEventListener("mousedown", (event) => event.preventDefault());
  surface.addEventListener("contextmenu", (event) => event.preventDefault());
  surface.addEventListener("dblclick", () => {
    target.reset();
    changed();
  });
  surface.addEventListener("keydown", (event) => {
    const [arrow, factor] = [ARROWS[event.key], { PageUp: 1.25, PageDown: 0.8 }[event.key]];
    if (event.defaultPrevented) return;
    if (arrow) target.drag(-24 * arrow[0], -24 * arrow[1], event.shiftKey);
    else if (factor) target.zoom(factor, surface.clientWidth / 2, surface.clientHeight / 2);
    else if (event.key === "Home") target.reset();
    else return;
    event.preventDefault();
  });
}

/** @type {(a: MouseEvent, b: MouseEvent) => number} */
const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

/**
 * Follows a press until it ends, wherever the pointer goes.
 * @param {HTMLElement} target
 * @param {(event: PointerEvent, first: PointerEvent) => void} move It is called for the press too.
 * @param {() => void} [end]
 */
export function trackDrag(target, move, end) {
  /** @type {PointerEvent | null} */
  let first = null;
  target.onpointerdown = (event) => {
    if (event.button !== 0) return;
    event.preventDefault();
    target.setPointerCapture(event.pointerId);
    target.classList.add("held");
    first = event;
    move(event, first);
  };
  target.onpointermove = (event) => first && move(event, first);
  target.onpointerup = target.onlostpointercapture = () => {
    if (first) end?.();
    first = null;
    target.classList.remove("held");
  };
}

/**
 * Follows a press even if its element is replaced. One that never moves far is a click.
 * @param {PointerEvent} first
 * @param {{move: (event: PointerEvent) => void, drop?: (event: PointerEvent) => void, click?: () => void}} handlers
 */
export function followPress(first, { move, drop, click }) {
  if (first.button !== 0) return;
  first.preventDefault();
  const ended = new AbortController();
  const options = { signal: ended.signal };
  let hasMoved = false;
  addEventListener("pointermove", (event) => (hasMoved ||= apart(first, event) >= CLICK_RADIUS) && move(event), options);
  addEventListener("pointercancel", () => ended.abort(), options);
  /** @param {PointerEvent} event */
  const end = (event) => {
    ended.abort();
    if (hasMoved) drop?.(event);
    else click?.();
  };
  addEventListener("pointerup", end, options);
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
