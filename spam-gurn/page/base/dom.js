// Finding and making elements. Users' text only ever becomes text nodes.

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function element(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no #${id}`);
  return found;
}

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => element(id, HTMLElement);

/** @type {(id: string) => HTMLButtonElement} */
export const control = (id) => element(id, HTMLButtonElement);

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {string} label What it says, or if it has `children`, what a screen reader does.
 * @param {string} className
 * @param {() => void} onclick
 * @param {(Node | string)[]} children
 * @returns {HTMLButtonElement}
 */
export function button(label, className, onclick, ...children) {
  const named = children.length > 0 ? { ariaLabel: label, title: label } : { textContent: label };
  return make("button", { type: "button", className, onclick, ...named }, ...children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 * @returns {SVGElement}
 */
export function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @type {(path: string) => SVGElement} */
export const icon = (d) => svg("svg", { viewBox: "0 0 16 16" }, svg("path", { d }));

/**
 * Leaves text alone that has not changed, so that it can be selected and is not read out again.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Makes these the children. Those that are in order already are not touched, and so keep the focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function setChildren(parent, children) {
  const kept = new Set(children);
  for (const old of [...parent.children]) if (!kept.has(old)) old.remove();
  children.forEach((child, index) => parent.children[index] === child || parent.insertBefore(child, parent.children[index] ?? null));
}

/**
 * Things that last for as long as their keys do.
 * @template T
 */
export class Keyed {
  /** @type {Map<string, T>} */
  #known = new Map();

  /**
   * @template S
   * @param {S[]} sources
   * @param {(source: S, index: number) => string} keyOf
   * @param {(source: S, index: number) => T} create
   * @returns {T[]}
   */
  update(sources, keyOf, create) {
    const before = this.#known;
    this.#known = new Map();
    return sources.map((source, index) => {
      let key = keyOf(source, index);
      while (this.#known.has(key)) key += "'";
      const thing = before.get(key) ?? create(source, index);
      this.#known.set(key, thing);
      return thing;
    });
  }
}

/** @type {(event: Event) => boolean} Whether a key is meant for a field, a dialog or the browser. */
export const isKeyForOthers = (event) =>
  (event instanceof KeyboardEvent && (event.ctrlKey || event.metaKey || event.altKey)) ||
  (event.target instanceof Element && event.target.closest("input[type=text], input[type=search], textarea, dialog") !== null);
