// Panning and zooming by pointer, wheel, two fingers or keys.

/**
 * @typedef {object} Moves All are in pixels of the element.
 * @property {(dx: number, dy: number, isSecondary: boolean) => void} drag
 * @property {(factor: number, x: number, y: number) => void} zoom
 * @property {() => void} reset
 */

/** @type {Record<string, [number, number]>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** A press that moves less is a click. */
const SLOP = 3;

/**
 * @param {HTMLElement} surface
 * @param {Moves} moves
 * @param {() => void} changed
 */
export function grip(surface, moves, changed) {
  /** @type {Map<number, PointerEvent>} */
  const fingers = new Map();
  /** @type {(factor: number, event: MouseEvent) => void} */
  const zoomAt = (factor, { clientX, clientY }) => {
    const { x, y } = surface.getBoundingClientRect();
    moves.zoom(factor, clientX - x, clientY - y);
  };
  surface.addEventListener("pointerdown", (event) => event.defaultPrevented || fingers.set(event.pointerId, event));
  for (const end of /** @type {const} */ (["pointerup", "pointercancel", "pointerleave"])) {
    surface.addEventListener(end, (event) => fingers.delete(event.pointerId));
  }
  surface.addEventListener("pointermove", (event) => {
    const [before, other] = [fingers.get(event.pointerId), [...fingers.values()].find((it) => it.pointerId !== event.pointerId)];
    if (!before || (!surface.hasPointerCapture(event.pointerId) && apart(before, event) < SLOP)) return;
    surface.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, event);
    if (other) zoomAt(Math.max(1, apart(event, other)) / Math.max(1, apart(before, other)), other);
    else moves.drag(event.clientX - before.clientX, event.clientY - before.clientY, event.shiftKey || event.buttons > 1);
    changed();
  });
  surface.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      zoomAt(2 ** ((-event.deltaY * (event.deltaMode ? 30 : 1)) / 400), event);
      if (event.deltaX) moves.drag(-event.deltaX, 0, true);
      changed();
    },
    { passive: false },
  );
  // A click must not take the arrows away from the scene.
  surface.addEventListener("mousedown", (event) => event.preventDefault());
  surface.addEventListener("contextmenu", (event) => event.preventDefault());
  surface.addEventListener("dblclick", () => (moves.reset(), changed()));
  surface.addEventListener("keydown", (event) => {
    const [arrow, factor] = [ARROWS[event.key], { PageUp: 1.25, PageDown: 0.8 }[event.key]];
    if (event.defaultPrevented) return;
    if (arrow) moves.drag(-24 * arrow[0], -24 * arrow[1], event.shiftKey);
    else if (factor) moves.zoom(factor, surface.clientWidth / 2, surface.clientHeight / 2);
    else if (event.key === "Home") moves.reset();
    else return;
    event.preventDefault();
  });
}

/** @type {(a: MouseEvent, b: MouseEvent) => number} */
const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

/**
 * Follows a press until it ends, wherever the pointer goes.
 * @param {HTMLElement} target
 * @param {(event: PointerEvent, first: PointerEvent) => void} move It gets the press too.
 * @param {() => void} [end]
 */
export function hold(target, move, end) {
  /** @type {PointerEvent | null} */
  let first = null;
  target.onpointerdown = (event) => {
    if (event.button !== 0) return;
    event.preventDefault();
    target.setPointerCapture(event.pointerId);
    target.classList.add("held");
    move(event, (first = event));
  };
  target.onpointermove = (event) => first && move(event, first);
  target.onpointerup = target.onlostpointercapture = () => {
    if (first) end?.();
    first = null;
    target.classList.remove("held");
  };
}
