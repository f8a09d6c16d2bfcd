// One session or group: what it is doing, why that is a loop, and what has happened to it.

import { answering } from "./answers.js";
import { address, call } from "./api.js";
import { h, legible, redraw } from "./dom.js";
import { memberCards } from "./group.js";
import {
  amounts, badge, badges, card, cost, duration, figure, isLink, kindOf, levelMeter, moment, nameOf, number, pageOf, pairs,
  prose, stillRunning, words,
} from "./parts.js";
import { lastList } from "./place.js";
import { stepsCard } from "./steps.js";
import { episodesCard, timeLine } from "./story.js";

const CARD_MARGINS = 34;
const CALL = ["tool", "args", "result"]; // patterns often share one, which is then shown once
const MOST_EPISODES = 20;
const LEVELS = ["Free", "Free", "Hard budget", "Unfinished items only", "Bug fixes only"];
const TOP_LEVEL = { enforce: "Stopped; its work is taken as it stands", advise: "Advised to stop, and may go on", observe: "Would be advised to stop" };

export function sessionPage(id, refresh) {
  const isGroup = Boolean(kindOf(id));
  const tags = h("p.tags");
  const [banners, members, steps, evidence, story, facts, spirals] = Array.from({ length: 7 }, () => h("div"));
  const waste = h("div.waste");
  const answers = answering(id, refresh);
  document.title = `${legible(nameOf(id))} · spiralwatch`;

  return {
    elements: [
      h("a.back", { href: lastList() }, "← All sessions"),
      h("div.title", h("h1", nameOf(id)), tags),
      answers.elements,
      banners, // below the answers, or one that appears would move another button under the pointer
      h("div.columns", h("div", members, steps, evidence, story), h("div", waste, spirals, facts)),
    ],
    async load() {
      const paths = [`/v1/sessions/${encodeURIComponent(id)}`, address("/v1/episodes", { session_id: id, limit: MOST_EPISODES })];
      const [session, past] = await Promise.all(paths.map((path) => call(path)));
      return { ...session, past };
    },
    draw(session) {
      const { episodes } = session.past;
      const isOpen = session.open_alerts.length > 0;
      // The member that opened a group's episode has its signals too.
      const own = session.history.filter((signal) => isGroup || !signal.group);
      const alerts = isOpen || session.severity ? session.open_alerts : own.filter((signal) => signal.patterns).slice(0, 1);
      const drawn = alerts.filter((alert) => alert.recent_steps.length);
      const hasExpired = session.phase === "unknown" && episodes.length + own.length > 0;
      answers.draw(session, episodes, alerts);
      redraw(tags, badges(session), session.phase === "unknown" && badge("quiet", hasExpired ? "Expired" : "Unknown"));
      redraw(banners, notices(session));
      redraw(members, session.group && h(`div.${session.severity ?? "plain"}`, memberCards(session, members.clientWidth - CARD_MARGINS)));
      redraw(steps, drawn.map((alert) => stepsCard(alert, isOpen)));
      redraw(evidence, alerts.length ? evidenceCard(alerts, isOpen) : noAlerts(session, hasExpired));
      redraw(story, timeLine(session, episodes));
      redraw(waste, wasteCard(session, session.severity ? session.wasted : episodes.find((one) => !one.false_alarm && isAny(one.wasted))?.wasted));
      redraw(spirals, episodesCard(session.past, answers.takeBack));
      redraw(facts, session.phase === "unknown" ? hasExpired && remainsCard(episodes[0] ?? own[0]) : factsCard(session));
    },
  };
}

function notices(session) {
  const running = stillRunning(session);
  return [
    running && h("p.banner.critical", `${running} The agent may not be heeding its verdicts; stop it where it runs.`),
    session.halted && !running && h("p.banner.stopped", session.group
      ? "Halted. Every member, and any that starts later, is told to stop until you choose Continue."
      : "Halted. The agent is told to stop until you choose Continue."),
    session.phase === "silent" && h("p.banner.quiet", h("span",
      "Silent", session.time && [" since ", moment(session.time)], ". Check that its process still runs. Its next event clears this.")),
    // On a phone, a large drawing puts the evidence and the waste far below.
    session.group && session.summary && h(`p.banner.${session.severity}`, h("span", prose(session.summary), wasteInAll(session.wasted))),
    session.held && h("p.banner.stopped", "Held for breaking its pipeline's plan, until you answer."),
    session.mode === "observe" && h("p.banner.quiet", "This agent is only observed. It hears no alert, but a halt reaches it."),
  ];
}

function wasteInAll(wasted) {
  return amounts(wasted).length > 0 && ` Wasted in all: ${amounts(wasted).join(", ")}.`;
}

function noAlerts({ session_id: id, phase, severity, patterns, summary }, hasExpired) {
  const noun = kindOf(id) ? "group" : "session";
  if (severity) {
    return card("Evidence", h("h3", patterns.map(words).join(" · ")), summary && h("p", prose(summary)),
      h("p.muted", "The alert itself is no longer kept."));
  }
  if (hasExpired) return h("p.banner.quiet", `This ${noun} has expired. What follows is from the history of episodes.`);
  return phase === "unknown"
    ? card(`Unknown ${noun}`, h("p.muted", "Nothing has come under this id, or it has expired. Check its spelling."))
    : card("No alerts", h("p.muted", `None is kept for this ${noun}.`));
}

function evidenceCard(alerts, isOpen) {
  const { rationale, constraints } = alerts[0].recommendation;
  const spelled = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const shown = (value) => h("code", [value].flat().map(spelled).join(", "));
  const finding = (match, index, all) => {
    const isSameCall = index > 0 && CALL.every((name) => match.evidence[name] === all[index - 1].evidence[name]);
    const news = Object.entries(match.evidence).filter(([name, value]) => value !== null && !(isSameCall && CALL.includes(name)));
    return h("div.finding", h("h3", words(match.pattern), " ", badge(match.severity, words(match.severity))),
      h("p", prose(match.summary)), pairs(news.map(([name, value]) => [words(name), shown(value)])));
  };
  return card(
    isOpen ? "Evidence" : "Evidence of the last alert",
    alerts.flatMap((alert) => alert.patterns).map(finding),
    h("div.finding", h("h3", "Recommendation"), h("p", prose(rationale)), h("ul", constraints.map((text) => h("li", prose(text))))),
  );
}

const isAny = (wasted) => Boolean(wasted?.steps || wasted?.time_ms || wasted?.tokens || wasted?.cost_usd);

function wasteCard(session, wasted) {
  const title = `${kindOf(session.session_id) ? "Wasted by its members" : "Wasted"} ${session.severity ? "so far" : "in the last loop"}`;
  return isAny(wasted) && card(title, h("dl.figures",
    figure(cost(wasted) || "–", "Cost"),
    figure(number(wasted.steps), "Steps"),
    figure(wasted.time_ms ? duration(wasted.time_ms) : "–", "Time"),
    figure(wasted.tokens ? number(wasted.tokens) : "–", "Tokens"),
  ));
}

function factsCard(session) {
  const { session_id: id, parent_session_id: parent, groups, level, mode } = session;
  const link = (other) => h("p", h("a", { href: pageOf(other) }, nameOf(other)));
  return card(words(kindOf(id) ?? "session"), pairs([
    kindOf(id) ? ["Address", h("code", id)] : ["Level", [levelMeter(level), ` ${level} · ${LEVELS[level] ?? TOP_LEVEL[mode]}`]],
    ["Phase", words(session.phase)],
    ["Agent", session.agent ?? "–"],
    ["Mode", mode],
    ["Spent", amounts(session.spent).join(", ") || "–"],
    ...(parent ? [["Parent", link(parent)]] : []),
    ...(groups.length ? [["Part of", groups.map(link)]] : []),
    ...labelPairs(session.labels, parent),
  ]));
}

function remainsCard({ agent, mode, labels }) {
  return card("Last known", pairs([["Agent", agent ?? "–"], ["Mode", mode], ...labelPairs(labels)]));
}

function labelPairs(labels, parent) {
  const shown = (value) => (isLink(value) ? h("a", { href: value, target: "_blank", rel: "noopener noreferrer" }, value) : value);
  return Object.entries(labels).filter(([name, value]) => name !== "parent" || value !== parent).map(([name, value]) => [name, shown(value)]);
}
