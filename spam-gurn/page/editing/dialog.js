// A question that has to be answered before the page goes on.

import { button, element, make } from "../base/dom.js";

/**
 * @param {{title: string, detail?: string, yes: string, no?: string, name?: string, isRisky?: boolean}} question
 *   With a `name`, it has a field that starts as that. Enter says yes, unless that `isRisky`.
 * @returns {Promise<string | null>} What the field holds, or null for no.
 */
export function ask({ title, detail = "", yes, no = "Cancel", name, isRisky = false }) {
  const [dialog, input] = [element("question", HTMLDialogElement), make("input", { type: "text", value: name ?? "", ariaLabel: title, required: true })];
  const [agree, decline] = [make("button", { className: "primary", value: "yes" }, yes), button(no, "", () => dialog.close())];
  const field = name === undefined ? [] : [input];
  const buttons = make("div", { className: "line" }, decline, agree);
  // The last question's `close` event may still be on its way. It must get its answer, and must not give this one's.
  dialog.dispatchEvent(new Event("close"));
  dialog.replaceChildren(make("form", { method: "dialog" }, make("h2", { id: "question-title" }, title), make("p", {}, detail), ...field, buttons));
  dialog.returnValue = "";
  dialog.showModal();
  (field[0] ?? (isRisky ? decline : agree)).focus();
  input.select();
  return new Promise((resolve) => (dialog.onclose = () => dialog.open || resolve(dialog.returnValue === "yes" ? input.value.trim() : null)));
}
