// Tells every tab when something needs the person, or no longer does. One tab holds the stream for all.

import { parseJson, pause } from "./api.js";

const RETRY_MS = 3000;
export const LAST_EVENTS = ["Completed", "Failed", "Cancelled"];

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

/** Calls `onEvent` with each event of an execution's log, until it ends or `signal` aborts. */
export function follow(executionId, signal, onEvent) {
  let after = 0;
  let stream;
  const ended = new AbortController();
  const stopped = AbortSignal.any([signal, ended.signal]);
  // A browser has six connections to the hub for all its tabs, so a hidden tab holds none.
  function connect() {
    stream?.close();
    if (document.hidden || stopped.aborted) return;
    stream = new EventSource(`/v1/executions/${executionId}/observe?afterSequence=${after}`);
    stream.onerror = () => {
      stream.close();
      setTimeout(connect, RETRY_MS);
    };
    stream.onmessage = ({ data }) => {
      const event = parseJson(data);
      after = event.sequence;
      if (LAST_EVENTS.includes(event.body._tag)) ended.abort();
      onEvent(event);
    };
  }
  addEventListener("visibilitychange", connect, { signal: stopped });
  for (const each of [signal, ended.signal]) each.addEventListener("abort", connect);
  connect();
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
    await pause(RETRY_MS);
    announceChange();
  }
}
