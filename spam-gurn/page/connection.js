// The socket to the player, and the shapes of what passes over it.

/** @typedef {[number, number]} Point In metres from the pivot, with y up. */
/** @typedef {[Point, Point]} Figure The places of the two bobs. */
/** @typedef {{name: string, unit: string | null}} Heading */
/** @typedef {{text: string, key: string | null}} Label */
/** @typedef {{scene: string, columns: Heading[], reach: number | null, takes_gestures: boolean, buttons: Label[]}} Welcome */
/** @typedef {{time: number, values: (number | null)[], tip: Point | null}} Sample */
/** @typedef {{kind: string, colour: string, points: Point[], size: number, text: string}} Shape */
/** @typedef {{title: string, view: [Point, Point], shapes: Shape[]}} Picture */
/**
 * @typedef {object} Status
 * @property {number} run Counts the resets.
 * @property {number} time
 * @property {boolean} playing
 * @property {boolean} finished
 * @property {boolean} behind
 * @property {number} speed
 * @property {number} slider
 * @property {string | null} failure
 * @property {Figure | null} figure
 * @property {[Figure | null, Figure | null]} ghosts
 * @property {Picture[]} pictures
 * @property {boolean[]} lit By button.
 * @property {string | null} warning
 */
/** @typedef {{status: Status, samples: Sample[]}} Update */
/** @typedef {{bob: number, at: Point}} Hold */
/**
 * @typedef {{Grab: Hold} | {Pull: Hold} | {Move: Point} | "Release" | {Press: string} | {Lift: string}
 *   | {Slide: number}} Gesture
 */
/** @typedef {(request: "Play" | "Pause" | "Step" | "Reset" | {Speed: number} | {Gesture: Gesture} | {Press: number}) => void} Send */

const RETRY_MS = 1000;

/**
 * Connects, and again whenever the connection is lost. Requests made in between are dropped.
 * @param {{welcome: (welcome: Welcome) => void, update: (update: Update) => void, lost: () => void}} on
 * @returns {Send}
 */
export function connect(on) {
  const open = () => {
    const opened = new WebSocket(`ws://${location.host}/socket`);
    opened.onmessage = (event) => {
      /** @type {Welcome | Update} */
      const message = JSON.parse(event.data);
      if ("status" in message) on.update(message);
      else on.welcome(message);
    };
    opened.onclose = () => {
      on.lost();
      setTimeout(() => (socket = open()), RETRY_MS);
    };
    return opened;
  };
  let socket = open();
  return (request) => {
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(request));
  };
}
