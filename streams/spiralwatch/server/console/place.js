// Where the operator last was in the list, so that going back to it finds the same filters and rows.

const read = () => JSON.parse(sessionStorage.getItem("list")) ?? { address: "/" };
const here = () => location.pathname + location.search;

export const lastList = () => read().address;

export function keepPlaceOnLeaving() {
  history.scrollRestoration = "manual"; // the browser's own attempt comes before the rows do
  addEventListener("pagehide", () => {
    const row = document.activeElement.closest("li[data-key]");
    const place = { address: here(), scroll: scrollY, key: row?.dataset.key, top: row?.getBoundingClientRect().top };
    sessionStorage.setItem("list", JSON.stringify(place));
  });
}

/** The row that was opened goes back to where it was on the screen, even if others have overtaken it. */
export function returnToPlace() {
  const { address, scroll, key, top } = read();
  if (address !== here()) return;
  const row = key && document.querySelector(`li[data-key="${CSS.escape(key)}"]`);
  scrollTo(0, row ? scrollY + row.getBoundingClientRect().top - top : scroll);
  if (row) row.querySelector("a").focus({ preventScroll: true });
}
