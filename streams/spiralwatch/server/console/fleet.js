// The list of sessions and groups, with its search, filters and pages. All of those are in the address.

import { address, call, given } from "./api.js";
import { h, legible, offer, redraw } from "./dom.js";
import {
  badge, badges, cost, labelsOf, levelMeter, moment, number, observed, pageOf, plural, prose, sessionLink, severityOf,
  stillRunning, words,
} from "./parts.js";
import { keepPlaceOnLeaving, returnToPlace } from "./place.js";

const FILTERS = ["q", "phase", "agent", "pattern", "label", "only"];
const PAGE_SIZE = 100;
const TYPING_MS = 250;
const MOST_LABELS = 3;
const MOST_OFFERED = 100;
const PHASES = {
  "": "Needs a person", looping: "Looping", silent: "Silent", awaiting_approval: "Awaiting approval", held: "Held",
  halted: "Halted", working: "Working", ended: "Finished", all: "All sessions",
};
const TILES = { critical: "Critical", warning: "Warning", stopped: "Halted or held", waiting: "Need approval" };
const STATES = { halted: "Halted by an operator.", held: "Held for breaking its plan.", looping: "Going round in circles." };

const chosen = () => given(...FILTERS, "after", "limit");
const isCalm = (phase = chosen().phase) => phase === "working" || phase === "ended";
/** Any change of filter starts again at the first page. */
const addressWith = (changes) => address("/", { ...chosen(), after: null, ...changes });

export function fleetPage(refresh) {
  const select = (name) => h("select", { "aria-label": words(name), change: (event) => go(addressWith({ [name]: event.target.value })) });
  const menus = { phase: select("phase"), agent: select("agent"), pattern: select("pattern"), label: select("label") };
  const search = h("input", { type: "search", "aria-label": "Search", placeholder: "Search ids, agents, labels, findings", maxlength: 512, input: type });
  const [figures, sessions, pager, lone] = [h("div.tiles"), h("div"), h("nav.pager", { "aria-label": "Pages of the list" }), h("div")];
  const extent = h("p.extent", { tabindex: -1 });
  const labelsSeen = new Set();
  let typing;
  let afterDrawing = returnToPlace;

  function go(href, { replace = false, state = null } = {}) {
    history[replace ? "replaceState" : "pushState"](state, "", href);
    if (!replace) search.value = chosen().q ?? "";
    refresh();
  }

  function type() {
    clearTimeout(typing);
    typing = setTimeout(searchNow, TYPING_MS);
  }

  function searchNow(event) {
    event?.preventDefault();
    clearTimeout(typing);
    go(addressWith({ q: search.value }), { replace: true });
  }

  /** Links within the list change it in place. */
  function follow(event) {
    const link = event.target.closest("a");
    if (link?.pathname !== "/" || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const earlier = history.state?.earlier ?? [];
    const state = { next: { earlier: [...earlier, chosen().after] }, prev: { earlier: earlier.slice(0, -1) } }[link.rel];
    if (!link.closest(".tiles")) afterDrawing = toTop;
    go(link.href, { state });
  }

  function toTop() {
    scrollTo(0, 0);
    extent.focus({ preventScroll: true });
  }

  function offerFilters({ sessions, agents, patterns }) {
    const fill = (name, values, label, all) => offer(menus[name], ["", ...values], chosen()[name] ?? "", (value) => (value ? label(value) : all));
    for (const label of sessions.flatMap(labelsOf)) if (labelsSeen.size < MOST_OFFERED) labelsSeen.add(label);
    fill("phase", Object.keys(PHASES), (phase) => PHASES[phase], PHASES[""]);
    fill("agent", agents, String, "All agents");
    fill("pattern", patterns, words, "All patterns");
    fill("label", [...labelsSeen].sort(), String, "All labels");
  }

  search.value = chosen().q ?? "";
  keepPlaceOnLeaving();
  addEventListener("popstate", () => {
    search.value = chosen().q ?? "";
    refresh();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    search.select();
  });

  return {
    elements: h("div", { click: follow },
      h("h1", "Sessions"), figures, h("form.filters", { role: "search", submit: searchNow }, search, Object.values(menus)),
      extent, sessions, pager, lone),
    async load() {
      const list = (changes) => call(address("/v1/sessions", { limit: PAGE_SIZE, ...chosen(), ...changes }));
      // The tiles would all say 0 above sessions that need nobody, so there they count those that do.
      const [overview, urgent] = await Promise.all([list(), isCalm() && list({ phase: null, after: null, limit: 1 })]);
      return { ...overview, urgent };
    },
    draw(overview) {
      const { only, phase, after } = chosen();
      const total = overview.counts[only ?? "total"];
      document.title = total && !isCalm() && phase !== "all" ? `(${number(total)}) spiralwatch` : "spiralwatch";
      offerFilters(overview);
      redraw(figures, tiles(overview.urgent || overview));
      redraw(extent, total > 0 && extentOf(overview, total));
      redraw(sessions, overview.sessions.length ? sessionList(overview) : nothing());
      redraw(pager, pageLinks(overview));
      redraw(lone, !(only || phase || after) && overview.lone_alerts.length > 0 && loneAlerts(overview));
      afterDrawing?.();
      afterDrawing = null;
    },
  };
}

function tiles({ counts, wasted }) {
  const tile = (tone, attributes, label, value) => h(`a.figure.${tone}`, attributes, h("span", label), " ", h("b", value));
  const count = ([name, label]) => {
    const isChosen = chosen().only === name;
    const link = { href: addressWith({ only: !isChosen && name, ...(isCalm() && { phase: null }) }), "aria-current": isChosen && "true" };
    return tile(counts[name] ? name : "plain", link, label, number(counts[name]));
  };
  const insights = { href: "/console/insights", title: "By the open episodes of these sessions" };
  return [
    Object.entries(TILES).map(count),
    tile("plain", insights, "Steps wasted", number(wasted.steps)),
    tile("plain", insights, "Cost wasted", cost(wasted) || "–"),
  ];
}

const isFiltered = () => FILTERS.some((name) => chosen()[name]);

function extentOf({ sessions, next }, total) {
  const { after } = chosen();
  const before = parseInt(after ?? 0);
  const part = (after || next) && sessions.length > 0 && `${number(before + 1)}–${number(before + sessions.length)} of `;
  const order = isCalm() ? "the latest first" : "the worst first";
  return [h("span", part, plural(total, "session"), total > 1 && `, ${order}`), isFiltered() && h("a", { href: "/" }, "Clear filters")];
}

function pageLinks({ next }) {
  const earlier = history.state?.earlier ?? [];
  const link = (rel, after, text) => h("a.button", { href: addressWith({ after }), rel, "data-key": rel }, text);
  return [
    chosen().after && link("first", null, "First page"),
    earlier.length > 1 && link("prev", earlier.at(-1), "← Previous"),
    next && link("next", next, "Next page →"),
  ];
}

function nothing() {
  const { q, phase, after } = chosen();
  if (!isFiltered() && !after) {
    return h("div.card.empty", h("h2", "Nothing is going round in circles"), h("p.muted", "Sessions appear here as soon as they need a person."),
      h("p.actions", h("a", { href: addressWith({ phase: "all" }) }, "See working and finished sessions")));
  }
  return h("div.card.empty", h("h2", after ? "No more sessions" : "No session matches these filters"),
    h("p.actions",
      phase !== "all" && h("a", { href: addressWith({ phase: "all", only: null }) }, "Look among working and finished ones too"),
      phase === "all" && q && h("a", { href: pageOf(q.trim()) }, "Look for an expired session with this id"),
      h("a", { href: "/" }, "Clear filters")));
}

function sessionList({ sessions, arrived }) {
  return h("ol.rows", { "aria-label": "Sessions" }, sessions.map((session) => sessionRow(session, arrived[session.session_id])));
}

function sessionRow(session, arrived) {
  const { session_id: id, phase, waiting } = session;
  const state = phase === "awaiting_approval" ? `Stage ${waiting.join(", ")} waits on approval.` : STATES[phase];
  const calm = `${phase === "ended" ? "Finished after" : "No open alert in"} ${plural(session.events, "event")}.`;
  const amount = isCalm(phase) ? session.spent : session.wasted;
  const amounts = [amount.steps > 0 && plural(amount.steps, "step"), cost(amount, "cost unknown")].filter(Boolean);
  const chips = labelsOf(session).slice(0, MOST_LABELS).map((label) => h("a.chip", { href: addressWith({ label }), title: legible(label), tabindex: -1 }, label));
  return h(
    `li.${toneOf(session)}`, { "data-key": id },
    h("div", sessionLink(id), h("p.muted", agentsOf(session)), h("p.tags", badges(session), chips)),
    h("div", finding(session.patterns, session.summary ?? state ?? (isCalm(phase) ? calm : words(phase))), h("p.alarm", stillRunning(session))),
    h("div.amounts", !session.group && !isCalm(phase) && levelMeter(session.level),
      h("span", isCalm(phase) && amounts.length > 0 && h("small", "Spent "), amounts.map((text, n) => [n > 0 && " · ", h("span.amount", text)])),
      h("span.when", phase === "silent" && session.time && h("small", "Last heard "), moment(session.time, arrived))),
  );
}

function toneOf({ phase, halted, steps_after_halt: ignored, severity }) {
  if (halted) return ignored ? "critical" : "stopped";
  return severity ?? { working: "cleared", ended: "quiet" }[phase] ?? "waiting";
}

function agentsOf({ agent, group }) {
  const names = [...new Set([agent, ...(group?.members ?? []).map((member) => member.agent)])].filter(Boolean);
  return names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
}

function loneAlerts({ lone_alerts: alerts, arrived }) {
  const row = (alert) =>
    h(
      `li.${severityOf(alert)}`, { "data-key": alert.signal_id },
      h("div", sessionLink(alert.session_id), h("p.muted", alert.agent),
        h("p.tags", badge(severityOf(alert), words(severityOf(alert))), observed(alert))),
      h("div", finding(alert.patterns.map((match) => match.pattern), alert.patterns[0].summary)),
      h("div.amounts", h("span.when", moment(alert.time, arrived[alert.signal_id]))),
    );
  return [
    h("h2", "Recent one-off alerts"),
    h("p.muted", "Alerts about planning, pipelines and dropped halts open no episode, so nothing clears them."),
    h("ol.rows", { "aria-label": "One-off alerts" }, alerts.map(row)),
  ];
}

function finding(patterns, summary) {
  return [h("p.patterns", patterns.map(words).join(" · ")), h("p.summary", prose(summary))];
}
