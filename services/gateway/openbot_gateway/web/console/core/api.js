// The hub's public API, by session cookie.

import { newId } from "./dom.js";

export const ENDED = ["completed", "failed", "cancelled"];
export const NEEDS_A_PERSON = ["approval", "input", "decision"];

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Keeps large integers exact: a person must approve the id that will be sent, not its neighbour. */
export function parseJson(text) {
  return JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value,
  );
}

export async function request(method, path, body, { headers, signal } = {}) {
  const repeatable = method === "GET" || body?.commandKey;
  const text = body instanceof Blob ? body : JSON.stringify(body);
  const options = { method, signal, body: text, headers: { "Content-Type": "application/json", ...headers } };
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(path, options).catch(() => signal?.throwIfAborted());
    if (response?.ok) return response.status === 204 ? null : parseJson(await response.text());
    if (!repeatable || attempt === 3 || response?.status < 502) throw await failure(response);
    await pause(300 * 2 ** attempt);
  }
}

async function failure(response) {
  if (response?.status === 401) dispatchEvent(new Event("signed-out"));
  const body = await response?.json().catch(() => null);
  return Object.assign(new Error("The hub cannot be reached. Check your connection, and try again."), body);
}

export function withQuery(path, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value != null && value !== ""));
  return query.size ? `${path}?${query}` : path;
}

export const get = (path, params, signal) => request("GET", withQuery(path, params), undefined, { signal });
export const post = (path, body) => request("POST", path, body);
export const patch = (path, body) => request("PATCH", path, body);
export const remove = (path) => request("DELETE", path);
export const command = (method, path, fields) => request(method, path, { commandKey: newId(), ...fields });

/** For `.catch`: what is gone becomes null. */
export function gone(error) {
  if (!error._tag?.endsWith("NotFound")) throw error;
  return null;
}

export async function everything(path, params) {
  const items = [];
  let cursor;
  do {
    const page = await get(path, { ...params, limit: 200, cursor });
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor);
  return items;
}

/** Reads `path`, an execution or a reply that holds one, until that has ended or needs a person. */
export async function settled(path) {
  for (;;) {
    const reply = await get(path, { wait: 25 });
    const { status, waitingFor } = reply.execution ?? reply;
    if (ENDED.includes(status) || NEEDS_A_PERSON.includes(waitingFor)) return reply;
  }
}

/** As `settled`, but anything short of success is thrown. */
export async function succeeded(path) {
  const reply = await settled(path);
  const { status, failure } = reply.execution ?? reply;
  if (status === "completed") return reply;
  const message =
    status === "outcome_unknown"
      ? "The reply was lost, so the outcome is unknown. Decide what to do in the Inbox."
      : `This did not finish: ${failure?.category ?? status}.`;
  throw Object.assign(new Error(message), { errorId: failure?.errorId }, reply.problem);
}
