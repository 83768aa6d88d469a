// Chats with the hub's own model.

import { command, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { go } from "../core/router.js";
import { session } from "../core/session.js";
import { form } from "../parts/forms.js";
import { empty, heading, row, section, when } from "../parts/layout.js";
import { pagedList } from "../parts/paged-list.js";

/** Enter sends, and Shift+Enter starts a new line. */
export function composer(send) {
  const text = h("textarea", {
    required: true,
    autofocus: true,
    rows: 1,
    placeholder: "Ask for something…",
    "aria-label": "Message",
  });
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    text.form.requestSubmit();
  };
  async function submit() {
    const sent = text.value;
    await send(sent);
    if (text.value === sent) text.value = "";
  }
  return h("div.composer", form(text, { label: [icon("send"), "Send"], inline: true, submit }));
}

export async function chatsPage() {
  if (!session.model.configured) {
    return [
      heading("Chat"),
      empty("chat", "This hub has no model", "An operator can set OPENBOT_MODEL_URL and OPENBOT_MODEL."),
    ];
  }
  async function begin(input) {
    const chat = await post("/v1/chats", { title: [...input.trim()].slice(0, 80).join("") });
    await command("POST", `/v1/chats/${chat.id}/messages`, { input });
    await go(`/chat/${chat.id}`);
  }
  const chatRow = ({ id, title, tokenId, createdAt }) =>
    row({ title: title || "Untitled", href: `/chat/${id}`, detail: [tokenId && "An MCP client · ", when(createdAt)] });
  return [
    heading("Chat", {
      lead: `The hub's model, ${session.model.name}, uses your Apps under the same approvals as any agent.`,
    }),
    composer(begin),
    section("Earlier Chats", {}, await pagedList("/v1/chats", {}, chatRow, "None yet.")),
  ];
}
