// An editor for each type, and for each kind that an agent can ask for.

import { button, make, setText } from "../base/dom.js";
import { digits, nudged, parse, shown } from "../base/format.js";
import { ARROWS, clamp, trackDrag } from "../base/pointer.js";

/** @import {Field, Value} from "../base/protocol.js" */
/** @typedef {(value: Value | null, choice: number | null) => void} Show */
/**
 * Users' own modules export an editor too.
 * @typedef {(host: HTMLElement, field: Field, edit: (value: Value) => void, choose: (choice: number) => void) => Show} Editor
 */

/** A vector with more components is edited as one text. */
const MOST_FIELDS = 4;

/** @type {Record<string, number>} One turn of a dial, in the units of angle other than the radian. */
const TURNS = { deg: 360, "°": 360, rev: 1 };

/** @type {(field: Field) => Editor} */
export function editorFor({ type, length, editor, editable, events }) {
  if (editor?.startsWith("own:")) return customEditor;
  if (!editable) return readOnly;
  if (editor) return { choice, dial, pad }[editor] ?? readOnly;
  if (type === "flag") return events ? trigger : flag;
  if (type === "vector" || type === "rotation") return length <= MOST_FIELDS ? components : list;
  return type === "text" ? textEditor : number;
}

/** @type {Editor} */
function readOnly(host) {
  const text = host.appendChild(make("span", { className: "reading" }));
  return (value) => {
    text.title = shown(value);
    setText(text, text.title);
  };
}

/** @type {Editor} */
function customEditor(host, field, edit, choose) {
  let show = readOnly(host, field, edit, choose);
  /** @type {Parameters<Show>} */
  let last = [null, null];
  import(`../editors/${encodeURIComponent(field.editor?.slice("own:".length) ?? "")}.js`).then((module) => {
    host.replaceChildren();
    show = module.default(host, field, edit, choose);
    show(...last);
  });
  return (...reading) => {
    last = reading;
    show(...reading);
  };
}

/**
 * A field that shows the live value, with all its digits while it has the focus, until it is typed in.
 * Enter makes the edit, and Escape drops it.
 * @param {HTMLElement} host
 * @param {string} label
 * @param {(text: string) => string | void} commit Says what the text should have been, if it made no sense.
 * @param {(text: string, by: number, first: string) => string} [nudge] For the arrow keys. It gets the text that had the focus first.
 * @returns {(brief: string, whole?: string) => void}
 */
function entry(host, label, commit, nudge) {
  const input = host.appendChild(make("input", { type: "text", ariaLabel: label, spellcheck: false, autocomplete: "off" }));
  let [texts, isTyped, first] = [["", ""], false, ""];
  /** @type {string | null} The next nudge starts from the last, since the server may still be showing an earlier one. */
  let lastNudge = null;
  const live = () => texts[Number(document.activeElement === input)];
  const drop = () => ([input.value, input.ariaInvalid, isTyped, lastNudge] = [live(), null, false, null]);
  input.title = label;
  const enter = () => {
    const wanted = commit(input.value);
    [isTyped, input.ariaInvalid] = [Boolean(wanted), String(Boolean(wanted))];
    if (wanted) input.dispatchEvent(new CustomEvent("refused", { bubbles: true, detail: `${label} needs ${wanted}, and not “${input.value}”.` }));
  };
  input.onfocus = () => {
    if (!isTyped) drop();
    first = input.value;
    input.select();
  };
  input.oninput = () => ([isTyped, lastNudge] = [true, null]);
  input.onblur = () => {
    if (isTyped) enter();
    drop();
  };
  input.onkeydown = (event) => {
    const by = -(ARROWS[event.key]?.[1] ?? 0);
    if (event.key === "Escape") {
      drop();
      input.blur();
      return;
    }
    if (isTyped) first = input.value;
    if (nudge && by) input.value = lastNudge = nudge(lastNudge ?? input.value, event.shiftKey ? 10 * by : by, first);
    else if (event.key !== "Enter") return;
    event.preventDefault();
    enter();
    input.select();
  };
  return (brief, whole = brief) => {
    texts = [brief, whole];
    if (isTyped || input.value === live()) return;
    input.value = live();
    if (document.activeElement === input) input.select();
  };
}

/** @type {(field: Field) => (text: string, by: number, first: string) => string} By a hundredth of its range, or by its second digit. */
const nudgeReal = ({ range }) => (text, by, first) => String(nudged(parse(text) || 0, by, parse(first) || 0, range));

/** @type {Editor} With a slider, if it has a range. */
function number(host, field, edit) {
  const { label: name, type, range, editor } = field;
  const isWhole = type === "integer";
  const slider = range && !editor && make("input", { type: "range", min: `${range[0]}`, max: `${range[1]}`, ariaLabel: name });
  if (slider) {
    slider.step = isWhole ? "1" : `${10 ** Math.floor(Math.log10((range[1] - range[0]) / 100))}`;
    host.appendChild(slider).oninput = () => edit(isWhole ? slider.valueAsNumber.toFixed() : slider.valueAsNumber);
  }
  const isValid = (/** @type {string} */ text) => (isWhole ? /^\s*-?\d+\s*$/.test(text) : !Number.isNaN(parse(text)));
  const show = entry(
    host,
    name,
    (text) => (isValid(text) ? edit(isWhole ? text : parse(text)) : isWhole ? "a whole number" : "a number, like 1.5 or 2e-3"),
    isWhole ? (text, by) => (isValid(text) ? String(BigInt(text) + BigInt(by)) : text) : nudgeReal(field),
  );
  return (value) => {
    if (slider && value !== null && !slider.matches(":active")) slider.value = String(value);
    show(typeof value === "number" ? digits(value, 6) : String(value ?? ""), String(value ?? ""));
  };
}

/** @type {(value: number, count: number) => string} Zeros after the point count as digits, since there is little room. */
const brief = (value, count) => digits(value, Math.abs(value) < 1 ? Math.max(2, count - 2) : count);

/** @type {Editor} A rotation has its axis, and then its angle. */
function components(host, field, edit) {
  /** @type {number[]} */
  let values = Array(field.length).fill(0);
  const shows = values.map((_, index) => {
    const name = field.type === "rotation" ? ["axis x", "axis y", "axis z", "angle"][index] : `[${index}]`;
    /** @type {(text: string) => string | void} */
    const commit = (text) => (Number.isNaN(parse(text)) ? "a number, like 1.5 or 2e-3" : edit((values = values.with(index, parse(text)))));
    return entry(host, `${field.label} ${name}`, commit, nudgeReal(field));
  });
  return (value) => {
    // A turn by no angle has no axis of its own, so the one that was typed stays.
    const keepsAxis = field.type === "rotation" && Array.isArray(value) && value[3] === 0 && values.some(Boolean);
    if (Array.isArray(value)) values = keepsAxis ? values.with(3, 0) : value;
    shows.forEach((show, index) => (value === null ? show("") : show(brief(values[index], field.length > 2 ? 3 : 4), String(values[index]))));
  };
}

/** @type {Editor} */
function list(host, { label: name, length }, edit) {
  const show = entry(host, name, (text) => {
    const typed = text.split(/[\s,]+/).filter(Boolean).map(parse);
    return typed.length !== length || typed.some(Number.isNaN) ? `${length} numbers` : edit(typed);
  });
  return (value) => (Array.isArray(value) ? show(value.map((it) => digits(it, 4)).join(", "), value.join(", ")) : show(""));
}

/** @type {Editor} */
function textEditor(host, { label: name }, edit) {
  const show = entry(host, name, edit);
  return (value) => show(String(value ?? ""));
}

/** @type {Editor} */
function flag(host, { label: name }, edit) {
  const box = host.appendChild(make("input", { type: "checkbox", ariaLabel: name, onchange: () => edit(box.checked) }));
  return (value) => Object.assign(box, { checked: value === true, indeterminate: value === null });
}

/** @type {Editor} */
function trigger(host, _, edit) {
  host.append(button("Send", "", () => edit(true)));
  return () => {};
}

/** @type {Editor} */
function choice(host, { label: name, choices }, _, choose) {
  const other = make("option", { hidden: true });
  const select = make("select", { ariaLabel: name }, ...choices.map((text) => make("option", {}, text)), other);
  host.appendChild(select).onchange = () => choose(select.selectedIndex);
  return (value, chosen) => {
    setText(other, chosen === null ? shown(value) : "");
    if (select.selectedIndex !== (chosen ?? choices.length)) select.selectedIndex = chosen ?? choices.length;
  };
}

/** @type {Editor} It turns anticlockwise from the right, and on through any number of turns. */
function dial(host, field, edit, choose) {
  const [low, high] = field.range ?? [0, TURNS[field.unit ?? ""] ?? 2 * Math.PI];
  const knob = host.appendChild(make("span", { className: "dial", title: "Drag to turn" }));
  const show = number(host, field, edit, choose);
  let turns = 0;
  trackDrag(knob, ({ clientX, clientY }) => {
    const { x, y, width } = knob.getBoundingClientRect();
    const pointed = Math.atan2(y + width / 2 - clientY, clientX - x - width / 2) / (2 * Math.PI);
    turns = pointed + Math.round(turns - pointed);
    edit(low + (high - low) * turns);
  });
  return (value) => {
    if (!knob.matches(".held")) turns = (Number(value) - low) / (high - low);
    knob.style.setProperty("--turn", `${-turns}turn`);
    show(value, null);
  };
}

/** @type {Editor} A drag of 160 pixels crosses its range. */
function pad(host, field, edit, choose) {
  const [low, high] = field.range ?? [-1, 1];
  const square = host.appendChild(make("span", { className: "pad", title: "Drag to move" }));
  const show = components(host, field, edit, choose);
  let [now, from] = [[0, 0], [0, 0]];
  trackDrag(square, (event, first) => {
    if (event === first) from = now;
    const moved = [event.clientX - first.clientX, first.clientY - event.clientY];
    if (event !== first) edit(moved.map((pixels, axis) => clamp(from[axis] + (pixels / 160) * (high - low), low, high)));
  });
  return (value) => {
    if (Array.isArray(value)) now = value;
    now.forEach((level, axis) => square.style.setProperty(`--${"xy"[axis]}`, `${clamp((level - low) / (high - low), 0, 1)}`));
    show(value, null);
  };
}
