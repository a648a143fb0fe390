// The shapes of what passes over the socket. `play/request.rs` and `play/views` say what they mean.

/** @typedef {[number, number, number]} Point */
/** @typedef {number | boolean | string | number[]} Value An integer is its digits, and a rotation its axis and angle. */
/**
 * @typedef {object} Scene
 * @property {string} name
 * @property {number} load
 * @property {number} start
 * @property {number | null} stop
 * @property {number} step
 * @property {string[]} recorded
 * @property {number} displays
 * @property {boolean} takes_gestures
 * @property {{agent: string, text: string, key: string | null, momentary: boolean}[]} buttons
 * @property {string | null} no_history
 * @property {string} warnings
 * @property {string | null} own
 * @property {[name: string, about: string][]} examples
 */
/** @typedef {{number: number, actuator: string, time: number, claims: [string, Value][], can_blend: boolean}} Question */
/** @typedef {{scene: Scene, question: Question | null, load_error: string | null}} Broadcast */
/**
 * @typedef {object} Status
 * @property {number} run
 * @property {number} time
 * @property {number} frontier
 * @property {boolean} playing
 * @property {boolean} finished
 * @property {boolean} seeking
 * @property {boolean} behind
 * @property {number | null} speed
 * @property {string | null} failure
 * @property {string | null} warning
 * @property {boolean} shared
 * @property {string | null} waiting
 * @property {number} overrides
 * @property {number} inputs
 * @property {number} ahead
 * @property {number} history
 */
/**
 * @typedef {object} Field
 * @property {string} name
 * @property {"real" | "integer" | "flag" | "text" | "vector" | "rotation" | "custom"} type
 * @property {number} length
 * @property {string} role
 * @property {boolean} events
 * @property {string | null} unit
 * @property {string | null} about
 * @property {[number, number] | null} range
 * @property {string | null} editor
 * @property {string[]} choices
 * @property {boolean} editable
 * @property {boolean} plottable
 */
/** @typedef {{group: string, kind: string, size: number}} Group */
/** @typedef {{value: Value | null, overridden: boolean, choice: number | null}} Reading */
/** @typedef {{name: string, value: Value | null, weight: number | null, priority: number | null, guessed: string | null}} Writer */
/**
 * @typedef {object} Explanation
 * @property {string} actuator
 * @property {Value | null} value
 * @property {string | null} unit
 * @property {string | null} about
 * @property {"overridden" | "written" | "kept" | "reset" | "own" | "events"} reason
 * @property {string | null} resolver
 * @property {Writer[]} writers
 * @property {number} more_writers
 * @property {[name: string, how: string][]} guessers
 */
/** @typedef {{id: string, nodes: number[]}} Model */
/** @typedef {{kind: string, colour: string, points: Point[], size: number, text: string, model?: Model}} Shape */
/** @typedef {{title: string, view: [Point, Point], eye: Point | null, shapes: Shape[], is_shared: boolean, floor: number | null}} Picture */
/** @typedef {{name: string, space: string, picture: Picture | null}} Drawing */
/** @typedef {{actuator: string, resolver: string | null, conflict: boolean, looped: boolean}} Port */
/** @typedef {{kind: string, name: string, detail: string, fold: string | null, ports: Port[]}} Box */
/** @typedef {[box: number, port: number | null]} End */
/** @typedef {{from: End, to: End, looped: boolean, link: string | null}} Wire */
/** @typedef {{boxes: Box[], wires: Wire[], centre: number, hidden: number, loops: number, conflicts: number}} Diagram */
/** @typedef {{from: number, pixel: number}} Scale Places count tenths of such a pixel from `from`. */
/**
 * @typedef {object} Curve
 * @property {string} actuator
 * @property {string} name
 * @property {string | null} unit
 * @property {number} low
 * @property {number} high
 * @property {number[]} places
 * @property {number[]} heights
 * @property {[time: number, value: number] | null} readout
 */
/**
 * @typedef {object} Lane
 * @property {string} kind
 * @property {string} name
 * @property {string | null} actuator
 * @property {[number, number][]} spans
 * @property {[number, number][]} possible
 * @property {number[]} ticks
 * @property {number | null} thinned
 * @property {[place: number, text: string][]} notes
 */
/**
 * @typedef {object} Frame Only the sections that have changed are sent.
 * @property {Status} [status]
 * @property {boolean[]} [lit]
 * @property {number | null} [slider]
 * @property {Field[]} [pinned]
 * @property {Reading[]} [pinned_values]
 * @property {Drawing[]} [drawings]
 * @property {{first: number, total: number, rows: (Field | Group)[]}} [rows]
 * @property {Reading[]} [values]
 * @property {Explanation | null} [why]
 * @property {Diagram} [graph]
 * @property {Scale & {curves: Curve[]}} [plots]
 * @property {Scale & {first: number, total: number, lanes: Lane[]}} [timeline]
 */
/** @typedef {{broadcast: Broadcast} | {frame: Frame} | {refusal: string} | {file: {name: string, text: string}}} Message */

/** @typedef {{first: number, count: number}} Rows */
/**
 * @typedef {object} Watch
 * @property {boolean} [viewport]
 * @property {string} [query]
 * @property {Rows} [inspector]
 * @property {string[]} [folded]
 * @property {string | null} [picked]
 * @property {{focus: string | null, all: boolean, except: string[]}} [graph]
 * @property {string[]} [plots]
 * @property {boolean} [shows_plots]
 * @property {Rows} [timeline]
 * @property {{from: number, span: number, width: number, follows: boolean, pointer: number | null}} [axis]
 */
/** @typedef {{bob: number, at: [number, number]}} Hold */
/**
 * @typedef {{Grab: Hold} | {Pull: Hold} | {Move: [number, number]} | "Release" | {Press: string} | {Lift: string}
 *   | {Slide: number}} Gesture
 */
/**
 * @typedef {"Play" | "Pause" | "Step" | "Back" | "Reset" | "Cut" | "ReleaseAll" | "Drop" | "SaveLog"
 *   | {Watch: Watch} | {Seek: number} | {Speed: number | null} | {Release: string} | {Gesture: Gesture}
 *   | {Hold: {button: string, down: boolean}} | {Edit: {actuator: string, value: Value}} | {Choose: {actuator: string, choice: number}}
 *   | {Drag: {picture: number, handle: string, at: Point}} | {Open: string | null}
 *   | {Answer: {question: number, weights: number[], lasts: boolean}}
 *   | {Export: {actuators: string[], from: number, to: number}}} Request
 */

export {};
