// Tells every tab when something needs the person, or no longer does. One tab holds the stream for all.

import { pause } from "./api.js";

const tabs = new BroadcastChannel("openbot-events");

export const announceChange = () => dispatchEvent(new Event("hub-changed"));

/** Runs `refresh` after each change, one run at a time, until `signal` aborts. `everyMs` is for what has no event. */
export function onChange(refresh, signal, { everyMs } = {}) {
  let running = false;
  let again = false;
  const run = async () => {
    again = true;
    if (running) return;
    running = true;
    while (again && !signal?.aborted) {
      again = false;
      await refresh().catch(console.warn); // The page keeps what it shows, and the next change tries again.
      await pause(100);
    }
    running = false;
  };
  addEventListener("hub-changed", run, { signal });
  if (everyMs && !signal.aborted) {
    const timer = setInterval(() => document.hidden || run(), everyMs);
    signal.addEventListener("abort", () => clearInterval(timer));
  }
  return run;
}

export function startListening() {
  tabs.onmessage = announceChange;
  addEventListener("visibilitychange", () => document.hidden || announceChange());
  if (navigator.locks) navigator.locks.request("openbot-events", listen);
  else listen();
}

async function listen() {
  const tell = () => {
    announceChange();
    tabs.postMessage(null);
  };
  for (;;) {
    const stream = Object.assign(new EventSource("/v1/events"), { onopen: tell, onmessage: tell });
    await new Promise((broken) => (stream.onerror = broken));
    stream.close();
    await pause(3000);
    announceChange();
  }
}
