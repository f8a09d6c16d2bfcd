// Picks the page, keeps it fresh, and asks for a token when the server wants one.

import { askName, myName, needsName } from "./dialog.js";
import { h, redraw } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { insightsPage } from "./insights.js";
import { mutesPage } from "./mutes.js";
import { sentence } from "./parts.js";
import { sessionPage } from "./session.js";
import { signOut, token, whenTokenArrives } from "./token.js";

const REFRESH_MS = 1000;
const LONGEST_PRESS_MS = 10_000;
const REFUSALS = { 401: "The server does not know that token.", 403: "That is not an operator's token." };

const byId = (id) => document.getElementById(id);
const page = pageAt(location.pathname.replace(/\/+$/, ""));
let timer;
let latest = 0;
let pointerIsUp = Promise.resolve();

/** A page has its `elements`, and at each refresh is to `draw` what it has been able to `load`. */
function pageAt(path) {
  const [, id] = path.match(/^\/console\/sessions\/(.+)$/) ?? [];
  const section = /^\/console\/(insights|mutes)$/.test(path) ? path : "/";
  document.querySelector(`nav a[href="${section}"]`).setAttribute("aria-current", "page");
  if (id) return sessionPage(decoded(id), refresh);
  return ({ "/console/insights": insightsPage, "/console/mutes": mutesPage }[path] ?? fleetPage)(refresh);
}

/** An id that was pasted into the address may hold a bare `%`. */
function decoded(id) {
  return id.replace(/(%[0-9a-f]{2})+/gi, (escapes) => {
    try {
      return decodeURIComponent(escapes);
    } catch {
      return escapes;
    }
  });
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const started = performance.now();
  let pause;
  try {
    const data = await page.load();
    pause = 5 * (performance.now() - started); // a busy server is asked less often
    await pointerIsUp;
    if (turn !== latest) return;
    show("page"); // first, so that a drawing can measure its room
    if (data.trouble) report("Delayed", `${sentence(data.trouble)} What you see may be out of date, and answers may not be applied.`);
    else report(data.isDelayed ? "Delayed" : "Live");
    page.draw(data);
  } catch (error) {
    if (turn !== latest) return;
    if (error.status in REFUSALS) return askForToken(token.get() ? REFUSALS[error.status] : "");
    if (error.status === 400) {
      show("page");
      return report("Live", `The server does not understand this address: ${error.message}.`);
    }
    const cause = error.status ? `The server answered: ${error.message}.` : "Cannot reach the server.";
    report("Offline", `${cause} What you see may be out of date. Trying again…`);
    pause = 0;
  }
  // A hidden tab waits until it is looked at. A slow server is asked up to ten times less often.
  const usual = page.refreshMs ?? REFRESH_MS;
  timer = setTimeout(() => document.hidden || refresh(), Math.max(usual, Math.min(pause, 10 * usual)));
}

function show(part) {
  const hasSignedIn = part === "page" && !byId("sign-in").hidden;
  for (const id of ["page", "sign-in"]) byId(id).hidden = id !== part;
  if (hasSignedIn) token.share();
  showWho();
}

function showWho() {
  byId("sign-out").hidden = !token.get();
  byId("who").hidden = byId("page").hidden || !(needsName() && myName());
  redraw(byId("who"), myName());
}

function report(state, problem = "") {
  redraw(byId("connection"), state);
  redraw(byId("problem"), problem);
  byId("connection").className = state.toLowerCase();
  byId("problem").hidden = !problem;
}

function askForToken(refusal) {
  token.forget();
  show("sign-in");
  report("");
  byId("refusal").textContent = refusal;
  byId("token").focus();
  if (!refusal) token.askOtherTabs();
}

/** Nothing is redrawn between the two halves of a click, or what was pressed could move away. */
function holdStill({ button, target }) {
  if (button !== 0 || !target.closest("a, button")) return; // a menu that opens may keep the release to itself
  const { promise, resolve } = Promise.withResolvers();
  pointerIsUp = promise;
  setTimeout(resolve, LONGEST_PRESS_MS);
  document.onpointerup = document.onpointercancel = document.oncontextmenu = () => setTimeout(resolve, 50);
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = byId("token").value.trim();
  byId("token").value = "";
  if (!/^[!-~]{1,512}$/.test(typed)) return askForToken(REFUSALS[401]); // it may not even fit into a header
  token.set(typed);
  refresh();
});
byId("sign-out").addEventListener("click", signOut);
byId("who").addEventListener("click", () => askName("Save"));
addEventListener("named", showWho);
document.addEventListener("pointerdown", holdStill);
document.addEventListener("visibilitychange", () => document.hidden || !byId("sign-in").hidden || refresh());
whenTokenArrives(refresh);
byId("page").append(...h("div", page.elements).childNodes);
showWho();
refresh();
