// Builds elements and keeps them up to date. Strings only ever become text nodes.

const COLOUR_CODE = /\x1b\[[0-?]*[ -/]*(?:[@-~]|(?=…?$))/g; // an excerpt can end in half of one
const UNSEEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\p{Bidi_Control}]/gu;
const HANDLERS = ["onclick", "onchange", "oninput", "onsubmit", "onclose"];

/** `h("p.muted", {title: "…"}, "text", child)`. The attributes are optional, and empty children are left out. */
export const h = (selector, ...children) => build("http://www.w3.org/1999/xhtml", selector, children);
export const svg = (selector, ...children) => build("http://www.w3.org/2000/svg", selector, children);

/** Without a terminal's colours, and with the characters spelled out that would hide or reorder others. */
export function legible(text) {
  return text.replace(COLOUR_CODE, "").replace(UNSEEN, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function build(namespace, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS(namespace, tag);
  if (classes.length) element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (typeof value === "function") element[`on${name}`] = value;
      else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
    }
  }
  const present = children.flat(Infinity).filter((child) => child || child === 0);
  element.append(...present.map((child) => (typeof child === "string" ? legible(child) : child)));
  return element;
}

/** Changes only what differs, so that focus and selected text outlast a refresh. `data-key` names a child that may move. */
export function redraw(element, ...children) {
  const focused = document.activeElement;
  mendChildren(element, h("div", ...children));
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
}

/** Fills a `select`. The value that is chosen is always among its options. */
export function offer(menu, values, current, label) {
  redraw(menu, [...new Set([...values, current])].map((value) => h("option", { value, "data-key": value }, label(value))));
  if (menu.value !== current) menu.value = current;
}

/** A handler for clicks that ignores the second half of a double click, which may land on what the first has opened. */
export const once = (act) => (event) => void (event.detail > 1 ? event.preventDefault() : act?.());

function mendChildren(element, draft) {
  const spare = Map.groupBy(element.childNodes, kindOf);
  const wanted = [...draft.childNodes].map((node) => mend(spare.get(kindOf(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  let place = element.firstChild;
  for (const node of wanted) {
    if (node === place) place = node.nextSibling;
    else element.insertBefore(node, place);
  }
}

const kindOf = (node) => `${node.nodeName} ${node.dataset?.key}`;

function mend(old, node) {
  if (!old) return node;
  if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  if (!(old instanceof Element)) return old;
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of HANDLERS) old[name] = node[name];
  mendChildren(old, node);
  return old;
}
