// An operator's answers to one session or group: the buttons, and what has become of each answer.

import { call } from "./api.js";
import { ask, askName, myName, nameField, needsName, noteField } from "./dialog.js";
import { h, once, redraw } from "./dom.js";
import { offerMute } from "./mute_form.js";
import { kindOf, prose, words } from "./parts.js";

const ANSWERS = {
  continue: "Go on, at this level",
  accept: "Take the work as it is",
  skip: "Drop this item",
  false_alarm: "Take the alert back",
  halt: "Stop the agent",
};
const GROUP_ANSWERS = {
  continue: "Carry on; lifts the group's halt",
  skip: "Close the alert; a halt stays",
  false_alarm: "Take the alert back",
  halt: "Stop every member, and any that starts later",
};
const NOT_RUNNING = { unknown: "Nothing was done: nothing has this id.", ended: "Nothing was done: this session has ended." };
const SETTLING_MS = 700;

export function answering(id, refresh) {
  const approvals = h("div.approvals");
  const outcomes = h("div.outcome", { role: "status", tabindex: -1 });
  const caveat = h("p.muted.caveat");
  const note = h("input", { "aria-label": "Note", placeholder: "Add a note to your next answer", maxlength: 1000 });
  const buttons = Object.entries(kindOf(id) ? GROUP_ANSWERS : ANSWERS).map(([command, effect]) =>
    h(`button.${command}`, { type: "button", click: once(() => (command === "false_alarm" ? takeBack() : answer({ command }))) },
      h("b", words(command)), " ", h("small", effect)));
  /** Each stage seen waiting, and when. One that is approved keeps its place, so that nothing moves under the pointer. */
  const stages = new Map();
  let [session, episodes, alerts, sent, queue] = [undefined, [], [], [], Promise.resolve()];

  async function answer(fields) {
    if (needsName() && !myName() && !(await askName(words(fields.command)))) return;
    const body = { by: myName(), note: note.value.trim() || undefined, ...fields };
    note.value = "";
    // Or a second Enter would send it again.
    if (fields.command === "approve") outcomes.focus({ preventScroll: true });
    return send({ body: { ...body, event_id: crypto.getRandomValues(new Uint32Array(4)).join("-") } });
  }

  /** One at a time, so that a Continue on its way cannot overtake a Halt and lift it. */
  function send(one) {
    Object.assign(one, { state: "queued", why: null, doubts: 0 });
    sent = [...sent.filter((other) => other !== one && !["applied", "refused"].includes(other.state)), one];
    drawOutcomes();
    queue = queue.then(async () => {
      one.state = "sending";
      drawOutcomes();
      Object.assign(one, await deliver(id, one.body));
      drawOutcomes();
      refresh();
      return one.state;
    });
    return queue;
  }

  /** What the page shows: the open episodes and the hold, or else the latest alert. A lone alert has no `episodeId`. */
  function onShow() {
    const open = session.episodes.map((one) => one.episode_id);
    const key = [session.held, ...open, ...alerts.map((one) => one.episode_id ?? one.signal_id).sort()].join();
    if (open.length > 1 || session.held) return { key, subjects: alerts };
    const episodeId = open[0] ?? (alerts[0] ?? episodes[0])?.episode_id ?? undefined;
    return episodeId ? named(episodeId) : { key, subjects: alerts, obstacle: alerts[0] && obstacleTo(alerts[0], session) };
  }

  function named(episodeId) {
    const subject = [...session.open_alerts, ...session.history, ...episodes].find((one) => one.patterns && one.episode_id === episodeId);
    return { episodeId, subjects: subject ? [subject] : [] };
  }

  function refuse(why) {
    sent = [...sent.filter((one) => !["applied", "refused"].includes(one.state)), { state: "refused", why: `Nothing was done: ${why}.`, body: { command: "false_alarm" } }];
    drawOutcomes();
  }

  async function takeBack(episode) {
    const { episodeId, subjects, key, obstacle } = episode ? named(episode.episode_id) : onShow();
    if (obstacle) return refuse(obstacle);
    const about = subjects[0];
    const names = subjects.map((one) => h("p.subject", h("b", one.patterns.map((match) => words(match.pattern ?? match)).join(" · ")),
      " ", prose(one.summary ?? one.patterns[0]?.summary ?? "")));
    const isLone = about && subjects.every((one) => !one.episode_id);
    const effect = `The session gets its levels back${isLone ? "" : ", and the waste leaves the reports"}. An operator's halt stays.`;
    const fields = [names, h("p.muted", effect), nameField(), noteField("Why was it false?")];
    const values = await ask({ title: "False alarm", fields, verb: "Mark as false alarm" });
    if (!values) return;
    // With no episode named, the server takes back whatever stands by now.
    if (!episodeId && (onShow().key !== key || onShow().obstacle)) return refuse("the session's alerts have changed meanwhile");
    const state = await answer({ command: "false_alarm", episode_id: episodeId, ...(values.note && { note: values.note }) });
    if (episode) outcomes.focus(); // its own button is about to go
    const mute = about && ["applied", "pending"].includes(state) && (await offerMute(about));
    if (mute) sent = [...sent, { state: "applied", body: {}, muted: mute }];
    drawOutcomes();
  }

  function drawOutcomes() {
    const again = (one) => h("button", { type: "button", click: once(() => (outcomes.focus(), send(one))) }, "Send again");
    redraw(outcomes, sent.map((one) => h("p", { "data-key": one.body.event_id }, outcomeOf(one), one.state === "unconfirmed" && again(one))));
  }

  function drawApprovals() {
    for (const stage of session.waiting) {
      if (stages.has(stage)) continue;
      stages.set(stage, performance.now());
      setTimeout(drawApprovals, SETTLING_MS + 10);
    }
    // A button that has only just appeared may be where the operator was about to press another.
    const isSettling = performance.now() - Math.max(...stages.values()) < SETTLING_MS;
    const hadFocus = approvals.contains(document.activeElement);
    redraw(approvals, [...stages.keys()].map((stage) => approval(session, stage, isSettling, () => answer({ command: "approve", stage }))));
    if (hadFocus && !approvals.contains(document.activeElement)) outcomes.focus({ preventScroll: true });
    redraw(caveat, stages.size > 0 && "None of the answers below approves a stage.");
  }

  return {
    takeBack,
    elements: [approvals, caveat, h("div.answers", { role: "group", "aria-label": "Answer" }, buttons), h("div.noting", note, outcomes)],
    draw(...latest) {
      [session, episodes, alerts] = latest;
      sent = sent.filter((one) => settle(one, session));
      drawApprovals();
      drawOutcomes();
    },
  };
}

/** A lone alert cannot be named, so the server takes it back only while nothing else is its latest. */
function obstacleTo(alert, { history, phase }) {
  const later = history.slice(0, history.findIndex((signal) => signal.signal_id === alert.signal_id));
  if (later.some(({ details }) => details?.command === "false_alarm" && details.episode_ids?.length === 0)) return "this alert has been taken back already";
  const isOvertaken = phase in NOT_RUNNING || later.some((signal) => signal.type === "spiral_cleared");
  return isOvertaken && "this alert opened no episode, and can no longer be taken back. It counts as no waste";
}

async function deliver(id, body) {
  try {
    const { applied, refusal } = await call(`/v1/sessions/${encodeURIComponent(id)}/control`, { body });
    return { state: applied ? "applied" : refusal ? "refused" : "pending", why: refusal };
  } catch (error) {
    if (!error.status || error.status >= 500) return { state: "unconfirmed", why: error.message };
    const phase = body.command === "halt" && { 404: "unknown", 409: "ended" }[error.status];
    return { state: "refused", why: NOT_RUNNING[phase] ?? `Nothing was done: ${error.message}.` };
  }
}

/** Brings an answer's state up to date with the session. False once there is nothing true left to say of it. */
function settle(one, { history, phase, trouble }) {
  if (["queued", "sending"].includes(one.state) || one.muted) return true;
  const { command, event_id: eventId } = one.body;
  const place = eventId ? history.findIndex((signal) => signal.event_id === eventId) : -1;
  const isRunning = !(phase in NOT_RUNNING) || command === "false_alarm";
  if (place < 0) {
    // On Kafka a status can lag a moment, so one look is not enough to give an answer up.
    if (["pending", "unconfirmed"].includes(one.state) && !isRunning && !trouble && ++one.doubts > 2) {
      Object.assign(one, { state: "refused", why: NOT_RUNNING[phase] });
    }
    return one.state !== "refused" || (one.phase ??= phase) === phase;
  }
  const refusal = history.find((signal) => signal.event_id === eventId && signal.reason === "command_refused");
  Object.assign(one, { state: refusal ? "refused" : "applied", why: refusal?.message });
  return isRunning && !history.slice(0, place).some((signal) => signal.type === "advice" && signal.reason === "operator");
}

function outcomeOf({ state, why, body, muted }) {
  if (muted) return h("span", "Muted. ", h("a", { href: "/console/mutes" }, "See all mutes"));
  const command = words(body.command).toLowerCase();
  if (state === "queued") return `${words(command)} goes as soon as the answer before it has.`;
  if (state === "sending") return `Sending ${command}…`;
  if (state === "applied") return `Applied ${command}.`;
  if (state === "refused") return h("span.alarm", prose(why));
  if (state === "pending") return h("span.alarm", `Sent ${command}, but no worker has applied it yet.${command === "false_alarm" ? "" : " It is dropped if the session has ended by then."}`);
  return h("span.alarm", `${words(command)} was not confirmed (${why}). It may still land, and this line will then say so.`);
}

function approval({ waiting, history }, stage, isSettling, approve) {
  const purpose = history.find((signal) => signal.type === "checkpoint_required" && signal.stage === stage)?.purpose;
  const key = { "data-key": stage };
  if (!waiting.includes(stage)) return h("div.banner.cleared", key, h("span", `Stage ${stage} no longer waits on approval.`));
  return h("div.banner.waiting", key, h("span", `Stage ${stage} waits on approval${purpose ? ` of ${purpose}` : ""}.`),
    h("button.primary", { type: "button", disabled: isSettling, click: once(approve) }, `Approve stage ${stage}`));
}
