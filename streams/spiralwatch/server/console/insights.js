// The server's report on what loops wasted, with controls for it and the episodes behind each row.

import { address, call, given, request } from "./api.js";
import { h, offer, redraw } from "./dom.js";
import { amounts, moment, outcomeBadge, prose, sessionLink, words } from "./parts.js";

const PERIODS = { "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days", "90d": "Last 90 days", all: "All that is kept" };
const GROUPINGS = ["agent", "tool", "pattern", "cause"];
const REPORT_TIMEOUT_MS = 120_000;
const EPISODES_AT_ONCE = 50;

// The console's one way to parse markup. The style sheet in the report's head would only break the page's policy.
const bodyOnly = (html) => html.slice(html.indexOf("<main"));
const markup = window.trustedTypes?.createPolicy("report", { createHTML: bodyOnly }) ?? { createHTML: bodyOnly };

const chosen = () => ({ by: "agent", since: "7d", ...given("by", "since", "until", "agent", "label", "group") });
const question = () => ({ ...chosen(), group: null, since: chosen().since !== "all" && chosen().since });
const choose = (changes) => history.replaceState(null, "", address("/console/insights", { ...chosen(), ...changes }));
const fetchReport = (format, brief) => request(address("/v1/report", { ...question(), format, brief }), { patience: REPORT_TIMEOUT_MS });

export function insightsPage(refresh) {
  const select = (name, label) => h("select", { "aria-label": label, change: (event) => change(name, event.target.value) });
  const [period, grouping] = [select("since", "Period"), select("by", "Grouping")];
  const [report, problem] = [h("div.report"), h("p.alarm", { role: "alert" })];
  const save = (format) => h("button", { type: "button", click: () => download(format) }, `Download ${format.toUpperCase()}`);
  document.head.append(h("link", { rel: "stylesheet", href: "/console/report.css" }));
  document.title = "Insights · spiralwatch";

  function change(name, value) {
    choose({ [name]: value });
    report.ariaBusy = "true";
    refresh();
  }

  async function download(format) {
    try {
      const href = URL.createObjectURL(await (await fetchReport(format)).blob());
      h("a", { href, download: `spiralwatch-by-${chosen().by.replace(":", "-")}.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), REPORT_TIMEOUT_MS);
      redraw(problem);
    } catch (error) {
      redraw(problem, `The download failed: ${error.message}.`);
    }
  }

  return {
    elements: [h("div.controls", period, grouping, save("csv"), save("html")), problem, report],
    refreshMs: 30_000,
    async load() {
      const recent = call(address("/v1/episodes", { limit: 200 }));
      const [html, { episodes }] = await Promise.all([fetchReport("html", true).then((answer) => answer.text()), recent]);
      const parsed = new DOMParser().parseFromString(markup.createHTML(html), "text/html").querySelector("main.report");
      return { parsed, labels: episodes.flatMap((episode) => Object.keys(episode.labels)), isDelayed: Boolean(parsed.querySelector(".caution")) };
    },
    draw({ parsed, labels }) {
      const { by, since, group } = chosen();
      offer(period, Object.keys(PERIODS), since, (value) => PERIODS[value] ?? `Since ${value}`);
      offer(grouping, [...GROUPINGS, ...labels.sort().map((name) => `label:${name}`)], by, (value) => `By ${value.replace(":", " ")}`);
      const rows = [...parsed.querySelectorAll("table[data-by]")].filter((table) => table.dataset.by === by).flatMap((table) => [...table.querySelectorAll("tr[data-key]")]);
      for (const row of rows) {
        const name = row.querySelector("bdi");
        name.replaceWith(h("button.opener", { type: "button", click: () => showEpisodes(row.dataset) }, name.cloneNode(true)));
      }
      redraw(report, [...parsed.childNodes]);
      report.ariaBusy = null;
      const opened = !document.querySelector("dialog") && rows.find((row) => row.dataset.key === group);
      if (opened) showEpisodes(opened.dataset);
    },
  };
}

/** The row is in the address, so that Back from a session finds it open. */
function showEpisodes({ key, group: name }) {
  const [list, problem] = [h("ol.rows"), h("p.alarm", { role: "alert" })];
  const more = h("button", { type: "button", hidden: true, click: loadMore }, "Show more");
  const heading = h("div.heading", h("h2", "Episodes of ", h("bdi", name)), h("button", { type: "button", click: () => dialog.close() }, "Close"));
  const dialog = h("dialog.wide", { "aria-label": "Episodes", close }, heading, list, problem, more);
  let before;

  async function loadMore() {
    more.hidden = true;
    try {
      const page = await call(address("/v1/episodes", { ...question(), group: key, false_alarm: "false", limit: EPISODES_AT_ONCE, before }));
      const rows = page.episodes.map(episodeRow);
      list.append(...rows);
      if (before) rows[0]?.querySelector("a").focus();
      [before, more.hidden] = [page.next, !page.next];
      redraw(problem);
    } catch (error) {
      more.hidden = false;
      redraw(problem, `The episodes could not be read: ${error.message}.`);
    }
  }

  function close() {
    dialog.remove();
    choose({ group: null });
  }

  choose({ group: key });
  document.body.append(dialog);
  dialog.showModal();
  loadMore();
}

function episodeRow(episode) {
  return h(`li.${episode.severity}`,
    h("div", sessionLink(episode.session_id), h("p.muted", episode.agent), h("p.tags", outcomeBadge(episode))),
    h("div", h("p.patterns", episode.patterns.map(words).join(" · ")), h("p.summary", prose(episode.summary ?? ""))),
    h("div.amounts", h("span", amounts(episode.wasted).join(" · ")), h("span.when", moment(episode.started))));
}
