// Words, figures and small elements that several pages use.

import { h } from "./dom.js";

// Making a format costs far more than using one, and a page has hundreds of figures.
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const DAY = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
const [TODAY, THIS_YEAR, ANY_YEAR] = [{ timeStyle: "medium" }, DAY, { year: "numeric", ...DAY }].map((parts) => new Intl.DateTimeFormat([], parts));

export const number = new Intl.NumberFormat("en").format;
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Empty if nothing was spent. */
export function cost({ cost_usd: usd, unpriced_tokens: unpriced }, unknown = "Unknown") {
  const dollars = DOLLARS.format(usd);
  if (usd >= 0.005) return unpriced ? `≥ ${dollars}` : dollars;
  if (unpriced) return unknown;
  return usd > 0 ? "<$0.01" : "";
}

export const words = (name) => name[0].toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ");
export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const severityOf = (alert) => alert.type.replace("spiral_", "");
export const figure = (value, label, tone = "plain") => h(`div.figure.${tone}`, h("dt", label), h("dd", value));
export const card = (title, ...children) => h("section.card", h("h2", title), ...children);

export function duration(ms) {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return `${Math.round(ms / 1000)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** `arrived` stands in where the event had no time of its own. */
export function moment(time, arrived) {
  if (!time && !arrived) return null;
  const [date, now] = [new Date(time ?? arrived), new Date()];
  const text = (date.toDateString() === now.toDateString() ? TODAY : date.getFullYear() === now.getFullYear() ? THIS_YEAR : ANY_YEAR).format(date);
  return h("time.muted", { datetime: time ?? arrived, title: date.toString() }, time ? text : `arrived ${text}`);
}

/** The server's sentences put calls between backticks. Where a call has backticks of its own, all are shown. */
export function prose(text) {
  const pieces = text.split(/(?<=^|[\s(])`([^`\s](?:[^`]*[^`\s])?)`(?=$|[\s.,;:)])/);
  return pieces.some((piece) => piece.includes("`")) ? text : pieces.map((piece, index) => (index % 2 ? h("code", piece) : piece));
}

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const isLink = (value) => /^https?:\/\/\S+$/i.test(value);
export const pairs = (entries) => h("dl.pairs", entries.map(([name, value]) => [h("dt", name), h("dd", value)]));

/** As `NAME=VALUE`, those that other sessions are likely to share. */
export function labelsOf({ labels }) {
  return Object.entries(labels).filter(([name, value]) => name !== "parent" && !isLink(value)).map((pair) => pair.join("="));
}

/** The steps, and the cost or else the tokens, as far as there were any. */
export function amounts(wasted) {
  return [wasted.steps > 0 && plural(wasted.steps, "step"), cost(wasted, plural(wasted.tokens, "token"))].filter(Boolean);
}

/** The tone and the words for how an episode came out. */
export const OUTCOMES = {
  open: ["warning", "Open"],
  recovered: ["cleared", "Recovered"],
  user_turn: ["cleared", "A person stepped in"],
  operator: ["cleared", "Closed by an operator"],
  ended: ["quiet", "Ended while looping"],
  expired: ["quiet", "Dropped"],
  taken_back: ["cleared", "Alert taken back"],
};

export function outcomeBadge({ outcome, severity, false_alarm: isFalse }) {
  if (isFalse) return badge("quiet", "False alarm");
  return outcome === "open" ? badge(severity, "Open") : badge(...OUTCOMES[outcome]);
}

export const pageOf = (id) => `/console/sessions/${encodeURIComponent(id)}`;

/** The kind of group that an address stands for, or undefined for a session's id. */
export const kindOf = (id) => id.match(/^spiralwatch:(group|tree|task):/)?.[1];

export function nameOf(id) {
  const kind = kindOf(id);
  if (!kind) return id;
  const name = id.slice(`spiralwatch:${kind}:`.length);
  // A task with no id goes by a digest of its text.
  return `${words(kind)} ${kind === "task" ? name.replace(/(\/[0-9a-f]{6})[0-9a-f]{10}$/, "$1…") : name}`;
}

export const sessionLink = (id) => h("a.session", { href: pageOf(id) }, nameOf(id));

export const isSilence = (alert) => alert.patterns.some((match) => match.pattern === "SILENT");

export function observed({ mode }) {
  return mode === "observe" && h("span.badge.quiet", { title: "The agent is not told of alerts." }, "Observe only");
}

const CALM_PHASES = { working: "Working", ended: "Ended" };

export function badges(session) {
  return [
    session.group && badge("group", plural(session.group.sessions, session.group.kind === "task" ? "run" : "session")),
    session.halted && badge("stopped", "Halted"),
    session.held && badge("stopped", "Held"),
    session.severity && badge(session.severity, words(session.severity)),
    session.phase === "silent" && badge("quiet", "Silent"),
    session.waiting.length > 0 && badge("waiting", "Needs approval"),
    session.phase in CALM_PHASES && badge("quiet", CALM_PHASES[session.phase]),
    observed(session),
  ];
}

export function levelMeter(level) {
  const pips = [1, 2, 3, 4, 5].map((step) => h(step <= level ? "i.on" : "i"));
  return h("span.meter", { role: "img", "aria-label": `Level ${level} of 5`, title: `Level ${level} of 5` }, pips);
}

export function stillRunning(session) {
  const count = session.steps_after_halt;
  return count > 0 && `Still running: ${plural(count, "step")} ${count === 1 ? "has" : "have"} arrived since the halt.`;
}
