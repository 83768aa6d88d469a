// Shows the page that the address names. A page is `async ({params, query, signal}) => children`.

import { problem } from "../parts/feedback.js";
import { empty, link } from "../parts/layout.js";
import { fill, h } from "./dom.js";

let routes, outlet, visit;
const farewells = [];

export function startRouter(table, element) {
  [routes, outlet] = [table, element];
  addEventListener("popstate", () => show(true));
  addEventListener("click", (event) => {
    const anchor = event.target.closest("a[href^='/']:not([target])");
    if (!anchor || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    go(anchor.getAttribute("href"));
  });
  return show(false);
}

export function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  return show(true);
}

/** Shows the present page afresh, where the person is on it. */
export const reload = () => show(false);

/** The page that is being left stays in the document meanwhile, so that a view can answer its teardown. */
export const keepPageUntil = (promise) => farewells.push(promise);

async function show(arriving) {
  const leaving = visit;
  const { signal } = (visit = new AbortController());
  leaving?.abort();
  dispatchEvent(new Event("navigated"));
  outlet.ariaBusy = "true";
  const content = await render(signal).catch((error) => [
    h("h1", "This page did not load"),
    problem(error),
    h("p", h("button", { onclick: reload }, "Try again")),
  ]);
  await Promise.all(farewells.splice(0));
  if (signal.aborted) return;
  fill(outlet, content).ariaBusy = "false";
  dispatchEvent(new Event("shown"));
  if (!arriving) return;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  scrollTo(0, 0);
  (outlet.querySelector("[autofocus]") ?? outlet).focus({ preventScroll: true });
}

async function render(signal) {
  for (const [pattern, page] of Object.entries(routes)) {
    const match = new RegExp(`^${pattern.replace(/:(\w+)/g, "(?<$1>[\\w-]+)")}/?$`).exec(location.pathname);
    if (match) return page({ params: { ...match.groups }, query: new URLSearchParams(location.search), signal });
  }
  return empty("search", "There is no such page", "The address may be mistyped.", link("/", "Go to the start"));
}
