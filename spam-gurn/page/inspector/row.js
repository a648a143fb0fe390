// One actuator: its name, its live value in an editor, its unit, and whether it is overridden.

import { button, icon, make } from "../base/dom.js";
import { distinctName } from "../base/names.js";
import { editorFor } from "./editors.js";

/** @import {Field, Reading} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

export class Row {
  element = make("div", { className: "row" });
  #session;
  #field;
  #plot;
  #name;
  #release;
  #show;

  /**
   * @param {Session} session
   * @param {Field} field
   * @param {string} label
   * @param {string[]} neighbours The labels around it.
   */
  constructor(session, field, label, neighbours = []) {
    const { name: actuator, role, events, type, unit, about } = field;
    this.#session = session;
    this.#field = field;
    this.#plot = button(`Plot ${actuator}`, "plot icon quiet", () => session.togglePlot(actuator), icon("M2 11l3.5-6 4 7L14 4"));
    this.#plot.disabled = !field.plottable;
    this.#name = button(label, `name quiet ${role}`, () => session.pick(actuator), distinctName(label, neighbours));
    this.#name.title = [actuator, `${role}, ${events ? "events of " : ""}${type}`, about ?? ""].join("\n").trim();
    this.#release = button(`Overridden. Release ${actuator}`, "release icon", () => session.send({ Release: actuator }), "×");
    const host = make("div", { className: `editor ${events ? "" : type}` });
    this.#show = editorFor(field)(
      host,
      field,
      (value) => session.send({ Edit: { actuator, value } }),
      (choice) => session.send({ Choose: { actuator, choice } }),
    );
    const measure = events ? "events" : (unit ?? "");
    this.element.addEventListener("refused", (event) => event instanceof CustomEvent && session.refuse(event.detail));
    this.element.dataset.actuator = actuator;
    this.element.append(this.#plot, this.#name, host, make("span", { className: "unit", title: measure }, measure), this.#release);
  }

  /** @param {Reading | undefined} reading */
  show({ value, overridden, choice } = { value: null, overridden: false, choice: null }) {
    const { name, events, editable } = this.#field;
    // What an input of events reads is their number, which is nothing to edit.
    this.#show(events && editable ? null : value, choice);
    this.element.classList.toggle("overridden", overridden);
    this.#release.hidden = !overridden;
    this.#plot.ariaPressed = String(this.#session.plotted.includes(name));
    this.#name.ariaPressed = String(this.#session.picked === name);
  }
}
