// The form that adds a mute, empty or filled in from an alert.

import { call } from "./api.js";
import { ask, field, nameField } from "./dialog.js";
import { h } from "./dom.js";
import { labelsOf } from "./parts.js";

const HOUR_MS = 3_600_000;
const ENDS = { 1: "In an hour", 24: "In a day", 168: "In a week", 720: "In 30 days", 2160: "In 90 days" };
const CUT_OR_MASKED = /\*\*\*[a-p]*|…$/;

export const addMute = () => muteForm({ title: "Add a mute" }, {}, []);

/** `about` is an alert or an episode. */
export function offerMute(about) {
  const patterns = about.patterns.map((match) => match.pattern ?? match);
  const labels = labelsOf(about);
  const tool = about.cause?.tool;
  const evidence = about.patterns.map((match) => match.evidence).find((found) => found?.args && found.tool === tool);
  const args = evidence?.args ?? (about.cause?.failure ? null : about.cause?.example);
  const filled = {
    agent: about.agent,
    label: labels[0],
    // Muting one of several would leave the others to raise the same alert.
    pattern: patterns.length > 1 && tool ? null : patterns[0],
    tool: tool && !CUT_OR_MASKED.test(tool) ? tool : null,
    ...commandText(args ?? ""),
  };
  return muteForm({ title: "Mute alerts like this one?", dismiss: "No mute" }, filled, labels);
}

/** The longest stretch of the command that the excerpt has whole, since only that can match a call. */
function commandText(args) {
  const values = [...args.matchAll(/"((?:[^"\\]|\\.)*)":\s*\[?"((?:[^"\\]|\\u\w{4}|\\[^u])*)/g)];
  const commands = values.filter(([, name]) => ["command", "cmd"].includes(name));
  const texts = values.length ? (commands.length ? commands : values).map(([, , text]) => JSON.parse(`"${text}"`)) : [args];
  const pieces = texts.flatMap((text) => text.split(CUT_OR_MASKED)).flatMap((text) => text.split(/[\r\n]/));
  return { text: pieces.toSorted((a, b) => b.length - a.length)[0].trim(), isPart: CUT_OR_MASKED.test(args) };
}

function muteForm(words, filled, labels) {
  const input = (name, more) => h("input", { name, value: filled[name], maxlength: 500, placeholder: "Any", autocapitalize: "off", spellcheck: "false", ...more });
  const partial = filled.isPart && "The alert has the command cut short or masked, so this is only a part of it. ";
  const fields = [
    h("p.muted", "A finding is dropped if all that you fill in match. Budgets and limits are muted only by their own pattern."),
    h("div.pair",
      field("Agent", input("agent")),
      field("Label", input("label", { placeholder: "NAME=VALUE", pattern: ".*=.*", title: "NAME=VALUE", list: "labels" })),
      field("Pattern", input("pattern")),
      field("Tool", input("tool"))),
    h("datalist", { id: "labels" }, labels.map((value) => h("option", { value }))),
    field("Command text", input("text"), [partial, "Any part of the call's arguments, exactly as written."]),
    field("Reason", input("reason", { required: true, placeholder: null, autofocus: Boolean(filled.agent || filled.pattern || filled.tool), spellcheck: null })),
    h("div.pair",
      field("Ends", h("select", { name: "hours" }, Object.entries(ENDS).map(([value, text]) => h("option", { value, selected: value === "168" }, text)))),
      nameField()),
  ];
  return ask({ ...words, fields, verb: "Mute", act: save });
}

function save({ label, hours, ...others }) {
  const [, name, value] = label.match(/^(.*?)=(.*)$/) ?? [];
  const filled = Object.fromEntries(Object.entries(others).filter(([, text]) => text));
  const until = new Date(Date.now() + hours * HOUR_MS);
  return call("/v1/mutes", { body: { ...filled, labels: label ? { [name]: value } : {}, until } });
}
