// Who is signed in, and what this hub offers. It is loaded once, before the first page.

import { get } from "./api.js";

export const session = { user: null, model: null };

export async function loadSession() {
  const [me, model] = await Promise.all([get("/v1/me"), get("/v1/model")]);
  Object.assign(session, { user: me.user, model });
}
