// Files that are dropped on the page: each is copied to the scene's folder, and gets an agent.

import { ask } from "./dialog.js";

/** @import {Session} from "../base/session.js" */

const LARGEST = 256 * 2 ** 20;

/** @param {Session} session */
export function watchDrops(session) {
  addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
  addEventListener("drop", async (event) => {
    const files = [...(event.dataTransfer?.files ?? [])];
    if (files.length > 0) event.preventDefault();
    for (const file of files) await upload(session, file).catch(() => session.refuse(`${file.name} could not be read or sent.`));
  });
}

/** @type {(session: Session, file: File) => Promise<void>} */
async function upload(session, file) {
  if (file.size > LARGEST) return session.refuse(`${file.name} is larger than 256 MiB.`);
  const hasCode = file.name.toLowerCase().endsWith(".fmu");
  const detail = "An FMU is a program. It can do all that you can on this machine, so add only one that you trust.";
  if (hasCode && (await ask({ title: `Run the code in ${file.name}?`, detail, yes: "Add and run it", isRisky: true })) === null) return;
  const response = await fetch(`files/${encodeURIComponent(file.name)}${hasCode ? "?trusted" : ""}`, { method: "PUT", body: file });
  session.receive(await response.json());
}
