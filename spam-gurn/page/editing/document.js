// The scene's file: saving, undo and redo, and the mark for unsaved edits.

import { control, setText } from "../base/dom.js";
import { ask } from "./dialog.js";

/** @import {Scene} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

export class SceneDocument {
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    control("undo").onclick = () => session.author("Undo");
    control("redo").onclick = () => session.author("Redo");
    control("save").onclick = () => (session.broadcast?.document.needs_name ? saveCopy(session) : session.author({ Save: null }));
    addEventListener("keydown", (event) => this.#press(event));
  }

  /**
   * @param {Scene} scene
   * @param {boolean} isOtherScene
   */
  async onSceneLoaded({ name }, isOtherScene) {
    const { is_new: isNew, is_edited: isEdited } = this.#session.broadcast?.document ?? {};
    if (!isOtherScene || !isNew || isEdited) return;
    const detail = "Add agents, drag links between their actuators, and save. No file is made until then.";
    const answer = await ask({ title: `There is no ${name} yet`, detail, yes: "Start it", no: "See the examples" });
    control(answer === null ? "scene" : "add").click();
  }

  show() {
    if (!this.#session.broadcast) return;
    const { scene, document: { is_edited: isEdited, is_new: isNew, needs_name: needsName, undo, redo } } = this.#session.broadcast;
    const name = `${isEdited ? "● " : ""}${scene.name}`;
    setText(control("scene"), name);
    if (document.title !== `${name} · SPAM`) document.title = `${name} · SPAM`;
    control("scene").ariaDescription = isEdited ? "It has unsaved edits" : null;
    Object.assign(control("undo"), { disabled: undo === null, title: `Undo ${undo ?? ""} (Ctrl+Z)` });
    Object.assign(control("redo"), { disabled: redo === null, title: `Redo ${redo ?? ""} (Ctrl+Y)` });
    setText(control("save"), needsName ? "Save a copy" : "Save");
    Object.assign(control("save"), { disabled: !isEdited && !isNew && !needsName, className: isEdited ? "" : "quiet" });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [key, { target }] = [event.key.toLowerCase(), event];
    if (!(event.ctrlKey || event.metaKey) || event.altKey || !["s", "z", "y"].includes(key)) return;
    // A field that is being typed in has an undo of its own.
    if (key !== "s" && target instanceof Element && target.matches(".typed, dialog input, [type=search]")) return;
    event.preventDefault();
    if (key !== "s") return control(key === "y" || event.shiftKey ? "redo" : "undo").click();
    if (target instanceof HTMLInputElement) target.blur();
    if (event.shiftKey || this.#session.broadcast?.document.needs_name) void saveCopy(this.#session);
    else this.#session.author({ Save: null });
  }
}

/** @param {Session} session */
export async function saveCopy(session) {
  const { scene, document: file } = session.broadcast ?? {};
  const stem = `${scene?.name.replace(/\.[^.]*$/, "")}${file?.needs_name ? "" : "-copy"}`;
  const name = await ask({ title: "Save a copy as", detail: "It goes to the folder of the scene that spam was started with, or else the working folder.", yes: "Save", name: `${stem}.ron` });
  if (name !== null) session.author({ Save: name });
}
