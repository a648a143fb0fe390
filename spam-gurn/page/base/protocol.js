// The shapes of what passes over the socket. `play/request.rs` and `play/views` say what they mean.

/** @typedef {[number, number, number]} Point */
/** @typedef {number | boolean | string | number[]} Value An integer is its digits, and a rotation its axis and angle. */
/** @typedef {(string | number)[]} Path To an item of the scene's text. */
/** @typedef {{label: string, keys: string[][], handles: string[], actuator: string | null}} Control */
/**
 * @typedef {object} Scene
 * @property {string} name
 * @property {number} load
 * @property {number} document
 * @property {number} start
 * @property {number | null} stop
 * @property {number} step
 * @property {string[]} recorded
 * @property {number} displays
 * @property {{agent: string, controls: Control[]}[]} operated
 * @property {{agent: string, text: string, key: string | null, momentary: boolean}[]} buttons
 * @property {string | null} no_history
 * @property {string} warnings
 * @property {string | null} own
 * @property {[name: string, about: string][]} examples
 */
/** @typedef {{number: number, actuator: string, time: number, claims: [string, Value][], can_blend: boolean}} Question */
/** @typedef {{is_edited: boolean, is_new: boolean, needs_name: boolean, is_outdated: boolean, undo: string | null, redo: string | null}} FileState */
/** @typedef {{scene: Scene, document: FileState, question: Question | null, load_error: string | null}} Broadcast */
/**
 * @typedef {object} Status
 * @property {number} run
 * @property {number} time
 * @property {number} frontier
 * @property {boolean} playing
 * @property {boolean} finished
 * @property {boolean} seeking
 * @property {boolean} filling
 * @property {string | null} unresolved
 * @property {boolean} has_overridden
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
 * @property {string} label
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
/** @typedef {{group: string, kind: string, source: Path | null}} Group */
/** @typedef {{path: Path, name: string, text: string, is_number: boolean, help: string, fault: string | null}} Setting */
/** @typedef {{kind: string, has_names: boolean, first_value: string | null, more: number}} SettingGroup */
/**
 * @typedef {object} Part
 * @property {Path} path
 * @property {string} name
 * @property {string} kind
 * @property {string | null} note
 * @property {(Setting & {depth: number, group: SettingGroup | null})[]} rows
 * @property {string[]} faults
 * @property {string[]} words
 * @property {string[]} functions
 * @property {string[]} actuators
 * @property {string[]} resolvers
 */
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
/**
 * @typedef {object} Port
 * @property {string} actuator
 * @property {string | null} resolver
 * @property {boolean} conflict
 * @property {boolean} looped
 * @property {boolean} takes
 * @property {boolean} is_input
 * @property {string} type
 * @property {string | null} unit
 * @property {string | null} dimension
 */
/**
 * @typedef {object} Box
 * @property {string} kind
 * @property {string} name
 * @property {string} detail
 * @property {string | null} fold
 * @property {Port[]} ports
 * @property {number} more
 * @property {Path | null} source
 * @property {boolean} has_error
 * @property {string | null} key
 * @property {[number, number] | null} at
 */
/** @typedef {[box: number, port: number | null]} End */
/** @typedef {{from: End, to: End, weight: string | null, looped: boolean, link: string | null, source: Path | null}} Wire */
/** @typedef {{boxes: Box[], wires: Wire[], centre: number, hidden: number, loops: number, conflicts: number}} Diagram */
/** @typedef {{from: number, pixel: number}} Scale Places count tenths of such a pixel from `from`. */
/** @typedef {{low: number, places: number[], heights: number[]}} Line */
/**
 * @typedef {Line & {actuator: string, name: string, unit: string | null, known: [number, number] | null, earlier: Line[],
 *   readout: [value: number, isExact: boolean] | null}} Curve
 */
/** @typedef {{time: number, levels: number[], text: string, has_components: boolean, curve: string | null}} Key */
/** @typedef {Scale & {agent: string, ty: string, is_editable: boolean, first: number, keys: Key[], places: number[], levels: number[][]}} KeyCurve */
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
 * @property {[number, number] | null} known
 * @property {Path | null} source
 * @property {[number | null, number | null] | null} window
 * @property {boolean} has_during
 */
/**
 * @typedef {object} Frame Only the sections that have changed are sent.
 * @property {Status} [status]
 * @property {boolean[]} [lit]
 * @property {Shape[][]} [feedback]
 * @property {[field: Field, label: string][]} [pinned]
 * @property {Reading[]} [pinned_values]
 * @property {Drawing[]} [drawings]
 * @property {{first: number, total: number, rows: (Field | Group | Setting)[]}} [rows]
 * @property {Reading[]} [values]
 * @property {Explanation | null} [why]
 * @property {Diagram} [graph]
 * @property {Scale & {curves: Curve[], previous: string | null, pinned: string[]}} [plots]
 * @property {KeyCurve | null} [curve]
 * @property {Part | null} [properties]
 * @property {{text: string, is_cut: boolean, faults: [line: number, text: string][], selected: [number, number] | null}} [text]
 * @property {{kind: string, about: string, keywords: string}[]} [palette]
 * @property {Scale & {first: number, total: number, lanes: Lane[]}} [timeline]
 */
/** @typedef {{broadcast: Broadcast} | {frame: Frame} | {refusal: string} | {added: Path | null} | {file: {name: string, text: string}}} Message */

/** @typedef {{first: number, count: number}} Rows */
/**
 * @typedef {object} Watch
 * @property {boolean} [viewport]
 * @property {string} [query]
 * @property {Rows} [inspector]
 * @property {string[]} [folded]
 * @property {string | null} [picked]
 * @property {{focus: string | null, all: boolean, except: string[]}} [graph]
 * @property {Path | null} [selected]
 * @property {boolean} [text]
 * @property {boolean} [palette]
 * @property {string[]} [plots]
 * @property {boolean} [shows_plots]
 * @property {Rows} [timeline]
 * @property {{from: number, span: number, width: number, follows: boolean, pointer: number | null}} [axis]
 */
/** @typedef {{Press: string} | {Lift: string} | {Grab: {handle: string, at: Point, shift: boolean}} | {Move: Point} | "Release"} Operation */
/**
 * @typedef {{Set: {path: Path, value: string}} | {Insert: {path: Path, index?: number, values: string[]}} | {Remove: Path}
 *   | {Rename: {path: Path, to: string}} | {Group: {parts: string[], name: string}} | {Resolve: {actuator: string, by: string}}} Edit
 */
/**
 * @typedef {{Edit: {edits: Edit[], gesture?: number}} | {Type: {path: Path, text: string, gesture?: number}} | {Add: string}
 *   | "Undo" | "Redo" | "Revert" | {Save: string | null}} Command
 */
/**
 * @typedef {"Play" | "Pause" | "Step" | "Back" | "Reset" | "Cut" | "ReleaseAll" | "Drop" | "SaveLog"
 *   | "Replay" | "RunAgain" | "Pin" | "KeyOverrides" | {Unpin: number} | {Key: string} | {Author: Command}
 *   | {Watch: Watch} | {Seek: number} | {Speed: number | null} | {Release: string} | {Operate: {agent: number, operation: Operation}}
 *   | {Hold: {button: string, down: boolean}} | {Edit: {actuator: string, value: Value}} | {Choose: {actuator: string, choice: number}}
 *   | {Drag: {picture: number, handle: string, at: Point}} | {Open: string | null}
 *   | {Answer: {question: number, weights: number[], lasts: boolean}}
 *   | {Export: {actuators: string[], from: number, to: number}}} Request
 */

export {};
