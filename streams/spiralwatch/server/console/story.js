// What has happened to a session: its episodes, and its signals and answers on a time line.

import { h, once } from "./dom.js";
import { amounts, card, isSilence, moment, nameOf, OUTCOMES, outcomeBadge, pageOf, prose, severityOf, words } from "./parts.js";

const MOST_SIGNALS = 100;

export function episodesCard({ episodes, next }, takeBack) {
  const row = (episode) =>
    h("li", { "data-key": episode.episode_id },
      h("div.heading", h("b", episode.patterns.map(words).join(" · ")), outcomeBadge(episode)),
      h("p.muted", moment(episode.started), amounts(episode.wasted).map((text) => [" · ", h("span.amount", text)])),
      episode.false_alarm
        ? h("p.muted", ["Marked", episode.false_alarm.by && `by ${episode.false_alarm.by}`, "as a false alarm"].filter(Boolean).join(" "))
        : h("button.small", { type: "button", click: once(() => takeBack(episode)) }, "Mark as false alarm"));
  return episodes.length > 0 && card("Episodes", h("ol.episodes", episodes.map(row)), next && h("p.muted", `These are the latest ${episodes.length}.`));
}

/** Episodes outlast signals, and stand in for those that are gone. */
export function timeLine(session, episodes) {
  const { history, arrived, phase } = session;
  const told = new Set(history.map((signal) => signal.episode_id));
  const entries = [
    phase === "ended" && entry("quiet", "end", "Session ended", moment(session.time, arrived[session.session_id])),
    history.map((signal) => signalEntry(signal, session)),
    episodes.filter((episode) => !told.has(episode.episode_id)).map((episode) => episodeEntries(episode, history)),
  ].flat(2).filter(Boolean);
  return entries.length > 0 && card("Time line", h("ol.history", { "aria-label": "The latest first" }, entries),
    history.length >= MOST_SIGNALS && h("p.muted", `Only the latest ${MOST_SIGNALS} signals are shown.`));
}

function entry(tone, key, title, time, text, note) {
  return h(`li.${tone}`, { "data-key": key }, h("div.heading", h("b", title), time), h("p", text), note && h("blockquote", note));
}

const signed = (what, by) => (by ? `${words(what)} by ${nameOf(by)}` : words(what));

function signalEntry(signal, session) {
  const address = signal.group?.address !== session.session_id && signal.group?.address;
  const about = address && [h("a", { href: pageOf(address) }, nameOf(address)), ": "];
  const time = moment(signal.time, session.arrived[signal.signal_id]);
  const told = (tone, title, text, note) => entry(tone, signal.signal_id, title, time, [about, text], note);
  if (signal.patterns) {
    const names = signal.patterns.map((match) => words(match.pattern)).join(" · ");
    const step = signal.group ? "" : ` ${isSilence(signal) ? "after" : "at"} step ${signal.step}`;
    return told(severityOf(signal), `${words(severityOf(signal))}${step}: ${names}`, prose(signal.patterns[0].summary));
  }
  if (signal.type === "spiral_cleared") {
    const spent = signal.false_alarm ? [] : amounts(signal.wasted);
    const [tone, title] = OUTCOMES[signal.false_alarm ? "taken_back" : signal.reason];
    return told(tone, title, [!signal.false_alarm && prose(signal.message), spent.length > 0 && ` Wasted: ${spent.join(", ")}.`]);
  }
  const { command, by, note } = signal.details ?? {};
  if (["operator", "false_alarm"].includes(signal.reason)) return told("stopped", signed(command, by), prose(signal.message), note);
  return told(signal.type === "checkpoint_required" ? "waiting" : "quiet", words(signal.type), prose(signal.message));
}

function episodeEntries(episode, history) {
  const { episode_id: id, false_alarm: mark, severity, outcome } = episode;
  const isMarkTold = history.some((signal) => signal.details?.episode_ids?.includes(id));
  const spent = amounts(episode.wasted);
  const [tone, title] = OUTCOMES[outcome];
  return [
    mark && !isMarkTold && entry("stopped", `${id} mark`, signed("false_alarm", mark.by), moment(mark.time), "", mark.note),
    outcome !== "open" && entry(tone, `${id} end`, title, moment(episode.ended), spent.length > 0 && `Wasted: ${spent.join(", ")}.`),
    entry(severity, id, `${words(severity)}: ${episode.patterns.map(words).join(" · ")}`, moment(episode.started), prose(episode.summary ?? "")),
  ];
}
