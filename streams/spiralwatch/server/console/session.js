// One session: what it is doing, why that is a spiral, and the operator's answers.

import { call } from "./api.js";
import { h, redraw } from "./dom.js";
import {
  badge, badges, card, cost, duration, figure, levelMeter, moment, number, prose, severityOf, stillRunning, words,
} from "./parts.js";
import { stepsCard } from "./steps.js";

const ANSWERS = {
  continue: "Carry on; lifts a halt",
  accept: "Take the work as it is",
  skip: "Drop this item",
  halt: "Stop the agent",
};
const NOT_RUNNING = { 404: "Nothing was done: no session has this id.", 409: "Nothing was done: this session has ended." };
const QUIET_PHASES = { working: "Working", ended: "Ended", unknown: "Unknown" };
const LEVELS = ["Free", "Free", "Works to a hard budget", "Unfinished items only", "Bug fixes only", "Stops; its work is taken as it stands"];

export function sessionPage(id, refresh) {
  const path = `/v1/sessions/${encodeURIComponent(id)}`;
  const [tags, banners, steps, evidence, facts, past] = ["p.tags", "div", "div", "div", "div", "div"].map((part) => h(part));
  const outcome = h("p.outcome", { role: "status" });
  const buttons = Object.entries(ANSWERS).map(([command, effect]) =>
    h(`button.${command}`, { type: "button", click: () => send(command) }, h("b", words(command)), " ", h("small", effect)),
  );
  let isSending = false;
  document.title = `${id} · spiralwatch`;

  async function send(command, stage) {
    if (isSending) return;
    isSending = true;
    redraw(outcome, `Sending ${command}…`);
    try {
      const eventId = crypto.getRandomValues(new Uint32Array(4)).join("-");
      const { applied, refusal } = await call(`${path}/control`, { command, stage, event_id: eventId });
      if (applied) redraw(outcome, `Applied ${command}.`);
      else if (refusal) redraw(outcome, h("span.alarm", prose(refusal)));
      else redraw(outcome, h("span.alarm", `Sent ${command}, but no worker has applied it yet. It shows in the history once one has.`));
    } catch (error) {
      const why = NOT_RUNNING[error.status] ?? `${words(command)} was not confirmed (${error.message}). Try again.`;
      redraw(outcome, h("span.alarm", why));
    }
    isSending = false;
    refresh();
  }

  return {
    elements: [
      h("a.back", { href: "/" }, "← All sessions"),
      h("div.title", h("h1", id), tags),
      h("div.answers", { role: "group", "aria-label": "Answer" }, buttons),
      outcome,
      banners, // below the answers, or one that appears would move another button under the pointer
      h("div.columns", h("div", steps, evidence), h("div", facts, past)),
    ],
    source: () => path,
    draw(session) {
      const isOpen = session.open_alerts.length > 0;
      const alerts = isOpen || session.severity ? session.open_alerts : session.history.filter((signal) => signal.patterns).slice(0, 1);
      const drawn = alerts.filter((alert) => alert.recent_steps.length);
      redraw(tags, badges(session), session.phase in QUIET_PHASES && badge("quiet", QUIET_PHASES[session.phase]));
      redraw(banners, notices(session, send));
      redraw(steps, drawn.map((alert) => stepsCard(alert, isOpen)));
      redraw(evidence, alerts.length ? evidenceCard(alerts, isOpen) : noAlerts(session));
      redraw(facts, factsCard(session, session.severity ? session.wasted : session.history.find((signal) => signal.wasted)?.wasted));
      redraw(past, session.history.length > 0 && card("History", h("ol.history", session.history.map(historyEntry))));
    },
  };
}

function notices(session, send) {
  const running = stillRunning(session);
  const approval = (stage) => {
    const purpose = session.history.find((signal) => signal.type === "checkpoint_required" && signal.stage === stage)?.purpose;
    const button = { type: "button", "data-key": stage, click: () => send("approve", stage) };
    return h("div.banner.waiting", h("span", `Stage ${stage} waits on approval${purpose ? ` of ${purpose}` : ""}.`),
      h("button.primary", button, `Approve stage ${stage}`));
  };
  return [
    running && h("p.banner.critical", `${running} The agent may not be heeding its verdicts; stop it where it runs.`),
    session.halted && !running && h("p.banner.stopped", "Halted. The agent is told to stop until you choose Continue."),
    session.held && h("p.banner.stopped", "Held for breaking its pipeline's plan, until you answer."),
    session.waiting.map(approval),
    session.mode === "observe" && h("p.banner.quiet", "This agent is only observed. It hears no alert, but a halt reaches it."),
  ];
}

function noAlerts({ phase, severity, patterns, summary }) {
  if (severity) {
    return card("Evidence", h("h3", patterns.map(words).join(" · ")), summary && h("p", prose(summary)),
      h("p.muted", "The alert itself is no longer kept."));
  }
  return phase === "unknown"
    ? card("Unknown session", h("p.muted", "Nothing has come under this id, or it has expired. Check its spelling."))
    : card("No alerts", h("p.muted", "None is kept for this session."));
}

function evidenceCard(alerts, isOpen) {
  const { rationale, constraints } = alerts[0].recommendation;
  const spelled = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const shown = (value) => h("code", [value].flat().map(spelled).join(", "));
  const finding = (match) =>
    h("div.finding", h("h3", words(match.pattern), " ", badge(match.severity, words(match.severity))),
      h("p", prose(match.summary)),
      pairs(Object.entries(match.evidence).filter(([, value]) => value !== null).map(([name, value]) => [words(name), shown(value)])));
  return card(
    isOpen ? "Evidence" : "Evidence of the last alert",
    alerts.flatMap((alert) => alert.patterns).map(finding),
    h("div.finding", h("h3", "Recommendation"), h("p", prose(rationale)), h("ul", constraints.map((text) => h("li", prose(text))))),
  );
}

function factsCard(session, wasted) {
  return [
    wasted?.steps > 0 && card(session.severity ? "Wasted so far" : "Wasted in the last spiral", h("dl.figures",
      figure(number(wasted.steps), "Steps"),
      figure(wasted.time_ms ? duration(wasted.time_ms) : "–", "Time"),
      figure(wasted.tokens ? number(wasted.tokens) : "–", "Tokens"),
      figure(cost(wasted) || "–", "Cost"),
    )),
    card("Session", pairs([
      ["Level", [levelMeter(session.level), ` ${session.level} · ${LEVELS[session.level]}`]],
      ["Phase", words(session.phase)],
      ["Agent", session.agent ?? "–"],
      ["Mode", session.mode],
      ...Object.entries(session.labels).map(([name, value]) => [name, labelValue(name, value)]),
    ])),
  ];
}

function labelValue(name, value) {
  if (!/^https?:\/\/\S+$/i.test(value)) return value;
  return h("a", { href: value, target: "_blank", rel: "noopener noreferrer", "data-key": name }, value);
}

function pairs(entries) {
  return h("dl.pairs", entries.map(([name, value]) => [h("dt", name), h("dd", value)]));
}

function historyEntry(signal) {
  const entry = (label, text) => h("li", h("div.heading", label, moment(signal.time)), h("p", text));
  if (signal.patterns) {
    const names = signal.patterns.map((match) => words(match.pattern)).join(" · ");
    return entry(badge(severityOf(signal), words(severityOf(signal))), `Step ${signal.step}: ${names}`);
  }
  if (signal.type === "spiral_cleared") {
    return entry(signal.reason === "expired" ? badge("quiet", "Dropped") : badge("cleared", "Cleared"), prose(signal.message));
  }
  if (signal.reason !== "operator") return entry(badge("quiet", words(signal.type)), prose(signal.message));
  const { command, by } = signal.details;
  return entry(badge("stopped", by ? `${words(command)} by ${by}` : words(command)), prose(signal.message));
}
