// One Chat: its items, the reply as it streams, and whatever in it waits for the person.

import { statusBadge } from "../activity/status.js";
import { showView } from "../activity/view.js";
import { command, everything, get, remove } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { LAST_EVENTS, follow, onChange } from "../core/live.js";
import { go } from "../core/router.js";
import { appName, loadConnections } from "../inbox/attention.js";
import { attentionCards } from "../inbox/cards.js";
import { pretty } from "../parts/data.js";
import { confirmed, problem } from "../parts/feedback.js";
import { action } from "../parts/forms.js";
import { avatar, disclosure, heading, inWords, list, row } from "../parts/layout.js";
import { composer } from "./list.js";

const MOST_VIEWS_AT_FIRST = 3;

/** A call's row, kept up to date by `update`. */
function callEntry(item, signal) {
  const [line, view] = [h("div"), h("div.stack.slot")];
  let viewed = false;
  async function update(withView) {
    if (!item.operationId)
      return fill(
        line,
        disclosure(inWords(item.name.replace(/^openbot_/, "")), () => h("pre", pretty(item.arguments))),
      );
    const operation = await get(`/v1/app-operations/${item.operationId}`, {}, signal);
    const name = appName(operation.connectionId);
    const href = `/activity/${operation.id}`;
    fill(
      line,
      list([
        row({ mark: avatar(name), title: h("code", operation.name), href, detail: name, end: statusBadge(operation) }),
      ]),
    );
    if (!withView || viewed || operation.kind !== "tool" || operation.result?._tag !== "Completed") return;
    viewed = true;
    showView(view, operation, signal);
  }
  return { element: h("div.stack.tight", line, view), update };
}

function itemElement(item) {
  if (item._tag === "UserMessage") return h("p.said.mine", item.text);
  if (item._tag === "AssistantMessage") return item.text && h("p.said", item.text);
  if (item._tag === "Notice")
    return disclosure(item.viewId ? "A view sent a message" : "The model was told the outcome", () =>
      h("pre", item.text),
    );
  return null;
}

function ending({ _tag, failure }) {
  if (_tag === "Cancelled") return h("p.quiet", "You stopped the reply.");
  return failure && problem({ message: `The reply failed: ${inWords(failure.category).toLowerCase()}.`, ...failure });
}

const toEnd = () => scrollTo(0, document.documentElement.scrollHeight);

/** Follows the page's end as `content` grows, unless the person has scrolled back. */
function stayAtEnd(content, signal) {
  let height = 0;
  const observer = new ResizeObserver(() => {
    if (innerHeight + scrollY > height - 100) toEnd();
    height = document.documentElement.scrollHeight;
  });
  observer.observe(content);
  signal.addEventListener("abort", () => observer.disconnect());
}

export async function chatPage({ params, signal }) {
  const path = `/v1/chats/${params.id}`;
  const [chat] = await Promise.all([get(path), loadConnections()]);
  const [log, streamed, running] = [h("div.stack.slot", { role: "log" }), h("p.said.slot"), h("div.slot")];
  const [calls, turns] = [new Map(), new Set()];
  let after = 0;

  function watch(turnId) {
    turns.add(turnId);
    const stop = action("Stop", () => command("POST", `/v1/executions/${turnId}/cancel`), "small");
    fill(running, h("div.actions", h("span.thinking", "Working"), stop));
    follow(turnId, signal, ({ body }) => {
      if (body._tag === "TextDelta") return streamed.append(body.text);
      const ended = LAST_EVENTS.includes(body._tag);
      // The text so far is now an item, or is void.
      if (ended || ["TextDiscarded", "ChildStarted"].includes(body._tag)) fill(streamed);
      // The next Turn may have taken the line already.
      if (ended && running.contains(stop)) fill(running, ending(body));
      refresh();
    });
  }

  async function load() {
    const [items, queue] = await Promise.all([
      everything(`${path}/items`, { after }),
      get(`${path}/turns`, {}, signal),
    ]);
    const changed = new Set();
    for (const item of items) {
      if (item._tag === "ToolCall") calls.set(item.id, callEntry(item, signal));
      const call = calls.get(item.callItemId ?? item.id);
      if (call) changed.add(call);
      log.append((item._tag === "ToolCall" ? call.element : itemElement(item)) || "");
      after = item.sequence;
    }
    // Each older view is one click away, on its call's page.
    await Promise.all([...changed].map((call, index) => call.update(index >= changed.size - MOST_VIEWS_AT_FIRST)));
    if (queue.items[0] && !turns.has(queue.items[0].id)) watch(queue.items[0].id);
  }
  const refresh = onChange(load, signal, { everyMs: 1500 });
  refresh();

  async function send(input) {
    const { turn } = await command("POST", `${path}/messages`, { input });
    if (!running.querySelector(".thinking") && !turns.has(turn)) watch(turn);
    toEnd();
  }
  async function deleteChat() {
    if (!(await confirmed("Delete this Chat?", "Its messages and the record of its calls are deleted.", "Delete")))
      return;
    await remove(path);
    await go("/chat");
  }
  const said = h(
    "div.stack",
    log,
    streamed,
    running,
    attentionCards((item) => item.chatId === chat.id, signal, toEnd),
  );
  stayAtEnd(said, signal);
  return h(
    "div.conversation",
    heading(chat.title || "Untitled", { back: ["/chat", "Chats"], actions: action("Delete", deleteChat, "small") }),
    h("div.grow", said),
    composer(send),
  );
}
