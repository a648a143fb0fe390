// Generated from the Rust types by the test in `src/play/protocol.rs`.

/** An integer is its digits, and a rotation its axis and angle. */
export type Value = number | boolean | string | number[];
/** To an item of the scene's text. */
export type Path = PathSegment[];
/** Places on the time axis count tenths of such a pixel from `from`. */
export type Scale = Pick<Plots, "from" | "pixel">;
/** Only the sections that have changed are sent. */
export type Frame = { [S in Section as keyof S]?: S[keyof S] };
export type Message = ToPage | { frame: Frame };

export type Addable = { kind: string, about: string, keywords: string, };

export type Axis = { from: number, span: number,
/**
 * In pixels.
 */
width: number,
/**
 * Whether it moves to keep the present in view.
 */
follows: boolean, pointer: number | null, };

export type Box = { kind: string, name: string, detail: string,
/**
 * The link or sub-graph that it can be folded into, or that it is.
 */
fold: string | null, ports: Array<Port>,
/**
 * How many of its actuators have no port.
 */
more: number,
/**
 * Where it is written, unless that is in another file.
 */
source: Array<PathSegment> | null, has_error: boolean,
/**
 * Its name in the scene's `layout`, and where that puts it.
 */
key: string | null, at: [number, number] | null, };

export type Broadcast = { scene: Scene, document: DocumentInfo, question: Question | null,
/**
 * Why the last attempt to load a scene has failed.
 */
load_error: string | null, };

export type ButtonInfo = { agent: string, text: string, key: string | null, momentary: boolean, };

export type Cause = "overridden" | "written" | "kept" | "reset" | "events" | "own";

export type Colour = "Plain" | "Faint" | "Grid" | "Blue" | "Orange" | "Green" | "Violet" | "Red";

export type Command = { "Edit": { edits: Array<Edit>, gesture?: number, } } | { "Type": { path: Array<PathSegment>, text: string, gesture?: number, } } | { "Add": string } | "Undo" | "Redo" | { "Save": string | null } | "Revert";

export type Control = {
/**
 * What it does, in a few words.
 */
label: string,
/**
 * Each key, with all its names.
 */
keys: Array<Array<string>>,
/**
 * The [handles](Shape::handle) that it takes over.
 */
handles: Array<string>,
/**
 * The actuator that it edits.
 */
actuator: string | null, };

export type Curve = { actuator: string, name: string, unit: string | null,
/**
 * The [places](Axis::place) between which it is known.
 */
known: [number, number] | null,
/**
 * The same in the run before, and then in each pinned one.
 */
earlier: Array<Line>,
/**
 * The value at the pointer or else at the present, and whether that is exact or only read from the line.
 */
readout: [number, boolean] | null,
/**
 * The least of what is in view.
 */
low: number,
/**
 * Its corners: [places](Axis::place) along the axis, and heights above `low`.
 */
places: Array<number>, heights: Array<number>, };

export type Diagram = { boxes: Array<Box>, wires: Array<Wire>,
/**
 * The box to have in view if not all can be.
 */
centre: number,
/**
 * How many boxes and wires are left out.
 */
hidden: number, loops: number, conflicts: number, };

export type DocumentInfo = { is_edited: boolean,
/**
 * Whether its file is yet to be made.
 */
is_new: boolean,
/**
 * Whether it can only be saved as a copy.
 */
needs_name: boolean,
/**
 * Whether its file has changed while it had unsaved edits.
 */
is_outdated: boolean,
/**
 * The changes that would be undone and redone, in a few words.
 */
undo: string | null, redo: string | null, };

export type Drawing = { name: string,
/**
 * Which of the shared spaces it is in, if its picture is in one.
 */
space: string,
/**
 * None if the agent has panicked.
 */
picture: Picture | null, };

export type Edit = { "Set": { path: Array<PathSegment>, value: string, } } | { "Insert": { path: Array<PathSegment>, index?: number, values: Array<string>, } } | { "Cut": { path: Array<PathSegment>, index: number, count: number, } } | { "Remove": Array<PathSegment> } | { "Rename": { path: Array<PathSegment>, to: string, } } | { "Group": { parts: Array<string>, name: string, } } | { "Resolve": { actuator: string, by: string, } };

export type Explanation = { actuator: string, value: Value | null, unit: string | null, about: string | null, reason: Cause, resolver: string | null, writers: Array<Writer>, more_writers: number,
/**
 * The readers that got a forecast or a solved value of the actuator, and which of the two.
 */
guessers: Array<[string, string]>, };

export type Field = { name: string,
/**
 * What a screen reader calls its editor. That is its name, unless a parameter has that.
 */
label: string, type: string, length: number, role: string, events: boolean, unit: string | null, about: string | null, range: [number, number] | null,
/**
 * `choice`, `dial`, `pad`, or after `own:` a user's module.
 */
editor: string | null, choices: Array<string>, editable: boolean, plottable: boolean, };

export type InspectorPage = { first: number, total: number, rows: Array<InspectorRow>, };

export type InspectorRow = { group: string, kind: string, source: Array<PathSegment> | null, } | Field | Setting;

export type Key = { time: number, levels: Array<number>,
/**
 * Its value as it is written, and whether each component is.
 */
text: string, has_components: boolean, curve: string | null, };

export type KeyCurve = {
/**
 * The seconds at the left edge, and in a pixel.
 */
from: number, pixel: number, agent: string,
/**
 * `real` and `vector` have values to drag. Others have only times.
 */
ty: string,
/**
 * While the scene has errors, the keys that run may not be those of the text.
 */
is_editable: boolean,
/**
 * The index of the first of the `keys`. They are those in view, and one more on each side.
 */
first: number, keys: Array<Key>, places: Array<number>,
/**
 * By place, and then by component.
 */
levels: Array<Array<number>>, };

export type Lane = { kind: string, name: string,
/**
 * What a click picks.
 */
actuator: string | null, spans: Array<[number, number]>,
/**
 * Where a writer may open, if that depends on the run.
 */
possible: Array<[number, number]>, ticks: Array<number>,
/**
 * Up to this place, only some ticks are left.
 */
thinned: number | null, notes: Array<[number, string]>,
/**
 * If it is recorded, the places between which it is known.
 */
known: [number, number] | null,
/**
 * Where its agent or its link is written.
 */
source: Array<PathSegment> | null,
/**
 * If that is a link or a node whose `during` can be dragged, the seconds at which it opens and closes. None stands for no end.
 */
window: [number | null, number | null] | null, has_during: boolean, };

export type Line = {
/**
 * The least of what is in view.
 */
low: number,
/**
 * Its corners: [places](Axis::place) along the axis, and heights above `low`.
 */
places: Array<number>, heights: Array<number>, };

export type Operated = { agent: string, controls: Array<Control>, };

export type Operation = { "Press": string } | { "Lift": string } | { "Grab": {
/**
 * Its name in the picture.
 */
handle: string,
/**
 * Where the pointer is.
 */
at: Point,
/**
 * Whether Shift is down.
 */
shift: boolean, } } | { "Move": Point } | "Release";

export type Part = { path: Array<PathSegment>, name: string, kind: string,
/**
 * What else an edit here changes.
 */
note: string | null, rows: Array<SettingRow>,
/**
 * The faults that belong to no single field.
 */
faults: Array<string>,
/**
 * For completion: what its formulas can use, the scene's actuators, and the resolvers.
 */
words: Array<string>, functions: Array<string>, actuators: Array<string>, resolvers: Array<string>, };

export type PathSegment = number | string;

export type Picture = { title: string, view: [Point, Point],
/**
 * None in a plane.
 */
eye: Point | null, shapes: Array<Shape>, is_shared: boolean,
/**
 * The height of the floor, if that is not the bottom of the view.
 */
floor: number | null, };

export type Plots = {
/**
 * The seconds at the left edge, and in a pixel.
 */
from: number, pixel: number, curves: Array<Curve>,
/**
 * The labels of the run before, and of the pinned ones.
 */
previous: string | null, pinned: Array<string>, };

export type Point = [number, number, number];

export type Port = { actuator: string, resolver: string | null, conflict: boolean, looped: boolean,
/**
 * Whether a link can write it, and whether it is there for that.
 */
takes: boolean, is_input: boolean, type: string, unit: string | null,
/**
 * Equal for the units that convert to each other.
 */
dimension: string | null, };

export type Question = { number: number, actuator: string, time: number,
/**
 * Each writer, with its value.
 */
claims: [string, Value][], can_blend: boolean, };

export type Reading = {
/**
 * None where it is not known.
 */
value: Value | null, overridden: boolean, choice: number | null, };

export type Request = { "Watch": Partial<Watch> } | "Play" | "Pause" | "Step" | "Back" | { "Seek": number } | "Reset" | "Replay" | "RunAgain" | "Pin" | { "Unpin": number } | { "Key": string } | "KeyOverrides" | { "Author": Command } | "Cut" | { "Speed": number | null } | { "Edit": { actuator: string, value: Value, } } | { "Hold": { button: string, down: boolean, } } | { "Choose": { actuator: string, choice: number, } } | { "Release": string } | "ReleaseAll" | { "Drag": { picture: number, handle: string, at: Point, } } | "Drop" | { "Operate": { agent: number, operation: Operation, } } | { "Answer": { question: number, weights: Array<number>, lasts: boolean, } } | { "Open": string | null } | "SaveLog" | { "Export": { actuators: Array<string>, from: number, to: number, } };

export type Rows = { first: number, count: number, };

export type Scene = { name: string,
/**
 * Counts the scenes that were loaded.
 */
load: number,
/**
 * The same for all revisions of one scene.
 */
document: number, start: number, stop: number | null, step: number,
/**
 * What to plot at first.
 */
recorded: Array<string>, displays: number, operated: Array<Operated>, buttons: Array<ButtonInfo>,
/**
 * Why the run cannot be scrubbed, if it cannot.
 */
no_history: string | null,
/**
 * The scene's warnings, as `spam check` prints them.
 */
warnings: string,
/**
 * The name of the scene on the command line, unless that is an example.
 */
own: string | null,
/**
 * The name of each example, with a line about it.
 */
examples: Array<[string, string]>, };

export type Section = { "status": Status } | { "lit": Array<boolean> } | { "pinned": Array<[Field, string]> } | { "pinned_values": Array<Reading> } | { "drawings": Array<Drawing> } | { "feedback": Array<Array<Shape>> } | { "rows": InspectorPage } | { "values": Array<Reading> } | { "why": Explanation | null } | { "graph": Diagram } | { "plots": Plots } | { "timeline": Timeline } | { "curve": KeyCurve | null } | { "properties": Part | null } | { "text": Text } | { "palette": Array<Addable> };

export type Setting = { path: Array<PathSegment>,
/**
 * As `--set` takes it.
 */
name: string,
/**
 * As it is written, but with no quotes around a text. Empty if it is left out.
 */
text: string, is_number: boolean, help: string, fault: string | null, };

export type SettingGroup = { kind: string,
/**
 * Whether its entries have names, and what a new one starts as. With none, it takes no new ones.
 */
has_names: boolean, first_value: string | null,
/**
 * How many are not shown.
 */
more: number, };

export type SettingRow = { depth: number,
/**
 * For a group, whose entries follow.
 */
group: SettingGroup | null, path: Array<PathSegment>,
/**
 * As `--set` takes it.
 */
name: string,
/**
 * As it is written, but with no quotes around a text. Empty if it is left out.
 */
text: string, is_number: boolean, help: string, fault: string | null, };

export type Shape = { kind: ShapeKind, colour: Colour, points: Array<Point>, size: number, text: string, model?: { id: string, nodes: number[] }, };

export type ShapeKind = "Points" | "Line" | "Arrow" | "Disc" | "Ring" | "Polygon" | "Cuboid" | "Bone" | "Cylinder" | "Model" | "Label" | "Trail" | "Handle";

export type Status = { time: number, frontier: number, finished: boolean, seeking: boolean,
/**
 * Whether the past of some recording is being filled in.
 */
filling: boolean,
/**
 * The actuator that needs a resolver.
 */
unresolved: string | null, failure: string | null,
/**
 * How many overrides are open, and whether there has been any.
 */
overrides: number, has_overridden: boolean,
/**
 * The person's inputs: all of them, and those that lie ahead.
 */
inputs: number, ahead: number,
/**
 * In bytes.
 */
history: number,
/**
 * Counts the resets and the loads.
 */
run: number,
/**
 * Counts the revisions of the text.
 */
draft: number, playing: boolean,
/**
 * None is as fast as it goes.
 */
speed: number | null,
/**
 * Whether the run cannot keep up with the clock.
 */
behind: boolean,
/**
 * The latest warning from an agent.
 */
warning: string | null,
/**
 * Whether its time is that of other processes too, and what that time waits for.
 */
shared: boolean, waiting: string | null, };

export type Text = { text: string, is_cut: boolean, faults: Array<[number, string]>, selected: [number, number] | null, };

export type Timeline = {
/**
 * The seconds at the left edge, and in a pixel.
 */
from: number, pixel: number, first: number, total: number, lanes: Array<Lane>, };

export type ToPage = { "broadcast": Broadcast } | { "refusal": string } | { "added": Array<PathSegment> | null } | { "file": { name: string, text: string, } };

export type Unfolding = {
/**
 * The agent around which a large graph is shown.
 */
focus: string | null,
/**
 * Whether links and sub-graphs show their nodes, and those that do the opposite.
 */
all: boolean, except: Array<string>, };

export type Watch = { viewport: boolean,
/**
 * Words that narrow the inspector and the timeline.
 */
query: string, inspector: Rows | null,
/**
 * The agents whose rows are folded away.
 */
folded: Array<string>,
/**
 * The actuator to explain.
 */
picked: string | null,
/**
 * The part whose settings are in view.
 */
selected: Array<PathSegment> | null, graph: Unfolding | null, text: boolean, palette: boolean,
/**
 * They are recorded even while they are not shown.
 */
plots: Array<string>, shows_plots: boolean, timeline: Rows | null, axis: Axis, };

export type Wire = {
/**
 * A box, and perhaps one of its ports.
 */
from: [number, number | null], to: [number, number | null],
/**
 * As it is written.
 */
weight: string | null, looped: boolean, link: string | null, source: Array<PathSegment> | null, };

export type Writer = { name: string,
/**
 * None while it is closed.
 */
value: Value | null, weight: number | null, priority: number | null, guessed: string | null, };
