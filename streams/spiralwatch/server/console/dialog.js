// Forms in a modal dialog, and the name of whoever fills them in.

import { h, once, redraw } from "./dom.js";
import { token } from "./token.js";

/** Resolves to what `act` makes of the form's values, or to undefined if it is dismissed. If `act` fails, it stays open. */
export function ask({ title, fields, verb, dismiss = "Cancel", act = (values) => values }) {
  const { promise, resolve } = Promise.withResolvers();
  const problem = h("p.alarm", { role: "alert" });
  let [result, isActing] = [undefined, false];

  async function submit(event) {
    event.preventDefault();
    if (isActing) return;
    isActing = true;
    try {
      const values = Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, value.trim()]));
      if (values.by) remember(values.by);
      result = await act(values);
      dialog.close();
    } catch (error) {
      redraw(problem, error instanceof TypeError ? "Cannot reach the server." : error.message);
    }
    isActing = false;
  }

  function close() {
    dialog.remove();
    resolve(result);
  }

  const dialog = h("dialog", { "aria-label": title, close },
    h("form", { submit }, h("h2", title), fields, problem,
      h("div.actions", h("button", { type: "button", click: once(() => dialog.close()) }, dismiss), h("button.primary", { click: once() }, verb))));
  document.body.append(dialog);
  dialog.showModal();
  return promise;
}

export function field(label, control, hint) {
  return h("div.field", h("label", h("span", label), control), hint && h("small", hint));
}

export const noteField = (label, hint) => field(label, h("textarea", { name: "note", rows: 2, maxlength: 1000, autofocus: Boolean(!needsName() || myName()) }), hint);

/** A token carries its own name. */
export const needsName = () => !token.get();
export const myName = () => localStorage.getItem("name") ?? undefined;

export function nameField() {
  const input = { name: "by", value: myName(), required: true, maxlength: 256, pattern: String.raw`(?!\s*spiralwatch:).*\S.*`, autocomplete: "name" };
  return needsName() && field("Your name", h("input", input), !myName() && "It goes on your answers, and this browser remembers it.");
}

export const askName = (verb) => ask({ title: "Who is answering?", fields: nameField(), verb });

function remember(name) {
  localStorage.setItem("name", name);
  dispatchEvent(new Event("named"));
}
