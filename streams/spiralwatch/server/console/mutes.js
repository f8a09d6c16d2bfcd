// The mutes in force, the policy in force, and how both came to be so.

import { address, call } from "./api.js";
import { ask, nameField, noteField } from "./dialog.js";
import { h, redraw } from "./dom.js";
import { addMute } from "./mute_form.js";
import { card, moment, number, pairs, sentence } from "./parts.js";

const MOST_CHANGES = 100;
const TONES = { apply: "waiting", rollback: "warning", mute: "stopped", lift: "cleared" };

export function mutesPage(refresh) {
  const [pending, list, policy, changes] = Array.from({ length: 4 }, () => h("div"));
  const add = h("button.primary", { type: "button", click: () => addMute().then(refresh) }, "Add a mute");
  document.title = "Mutes · spiralwatch";

  async function lift(mute) {
    const act = (values) => call(address(`/v1/mutes/${encodeURIComponent(mute.id)}`, values), { method: "DELETE" });
    const fields = [matchers(mute), nameField(), noteField("Note")];
    if (await ask({ title: "Lift this mute?", fields, verb: "Lift", act })) add.focus({ preventScroll: true });
    refresh();
  }

  return {
    elements: [h("div.heading.top", h("h1", "Mutes"), add), pending, h("div.columns", h("div", list, changes), h("div", policy))],
    refreshMs: 3000,
    load: async () => Object.assign(...(await Promise.all([call("/v1/mutes"), call("/v1/policy/revisions")]))),
    draw(live) {
      redraw(pending, live.pending && h("p.banner.warning", `The latest change does not hold everywhere yet. ${sentence(live.pending)}`));
      redraw(list, live.mutes.length ? h("ol.rows.mutes", { "aria-label": "Mutes in force" }, live.mutes.map((mute) => muteRow(mute, lift))) : nothing());
      redraw(policy, policyCard(live));
      redraw(changes, live.revisions.length > 0 && changesCard(live.revisions));
    },
  };
}

function nothing() {
  return h("div.card.empty", h("h2", "Nothing is muted"), h("p.muted", "Answering an alert with False alarm offers a mute for it."));
}

function matchers({ agent, labels, pattern, tool, text }) {
  const all = [["agent", agent], ...Object.entries(labels).map((pair) => ["label", pair.join("=")]), ["pattern", pattern], ["tool", tool], ["text", text]];
  return h("span.tags", all.filter(([, value]) => value).map(([name, value]) => h("span.matcher", h("small", name), " ", h("code", value))));
}

function muteRow(mute, lift) {
  return h("li.stopped", { "data-key": mute.id },
    h("div", h("p.patterns", mute.reason), matchers(mute), h("p.muted", `By ${mute.by} · ends `, moment(mute.until))),
    h("button", { type: "button", "aria-label": `Lift the mute: ${mute.reason}`, click: () => lift(mute) }, "Lift"));
}

function policyCard({ revisions, applied }) {
  const change = revisions.find((one) => one.revision === applied);
  return card("Policy in force",
    change
      ? pairs([["Revision", applied], ["Applied by", change.by], ["When", moment(change.time)], ["Digest", h("code", change.digest)],
        ...(change.note ? [["Note", change.note]] : [])])
      : h("p", "Each process judges by the file that it was started with."),
    h("p.muted.afterword", "Change it with ", h("code", "spiralwatch policy apply"), "."));
}

function changesCard(revisions) {
  const entry = (change) =>
    h(`li.${TONES[change.action]}`, { "data-key": change.revision },
      h("div.heading", h("b", `${titleOf(change)} by ${change.by}`), h("span.muted", `Revision ${change.revision} · `, moment(change.time))),
      change.mute && matchers(change.mute),
      [change.action === "mute" && change.mute.reason, change.note].map((text) => text && h("blockquote", text)));
  return card("History of changes", h("ol.history", revisions.slice(-MOST_CHANGES).reverse().map(entry)),
    revisions.length > MOST_CHANGES && h("p.muted", `These are the latest ${MOST_CHANGES} of ${number(revisions.length)}.`));
}

function titleOf({ action, restores }) {
  if (action === "rollback") return `Rolled back to ${restores ? `revision ${restores}` : "the files"}`;
  return { apply: "Policy applied", mute: "Muted", lift: "Mute lifted" }[action];
}
