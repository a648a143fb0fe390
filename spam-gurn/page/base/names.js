// Long names, cut where they are like their neighbours and not where they differ.

import { make } from "./dom.js";

/**
 * A name as its start, the words in which it differs from the similar ones among the `others`, and its end.
 * @param {string} name
 * @param {string[]} others
 * @returns {[string, string, string]}
 */
export function splitName(name, others) {
  /** @type {(text: string) => string[]} */
  const wordsOf = (text) => text.split(/(?<=[^\p{L}\p{N}])|(?<=\p{Ll})(?=[\p{Lu}\p{N}])/u);
  /** @type {(a: string[], b: string[]) => number} */
  const shared = (a, b) => (a.findIndex((word, index) => word !== b[index]) + a.length + 1) % (a.length + 1);
  const own = wordsOf(name);
  /** @type {(start: number, end: number) => [string, string, string]} */
  const parts = (start, end) => [own.slice(0, start).join(""), own.slice(start, end).join(""), own.slice(end).join("")];
  const ranges = others.filter((other) => other !== name).map((other) => {
    const start = Math.min(own.length - 1, shared(own, wordsOf(other)));
    return [start, Math.max(start + 1, own.length - shared(own.toReversed(), wordsOf(other).toReversed()))];
  });
  const alike = ranges.filter(([start, end]) => 2 * parts(start, end)[1].length < name.length);
  // With no name like it, its end says more than its start.
  if (alike.length === 0) return parts(own.length - 1, own.length);
  return parts(Math.min(...alike.map(([start]) => start)), Math.max(...alike.map(([, end]) => end)));
}

/** @type {(name: string, others: string[]) => HTMLElement} */
export function distinctName(name, others) {
  const spans = splitName(name, others).map((part, index) => make("span", { className: index === 1 ? "differs" : "" }, part));
  return make("span", { className: "distinct" }, ...spans.filter((span) => span.textContent));
}
