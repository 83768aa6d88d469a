// Rows from a paged route, with a button while there are more.

import { get } from "../core/api.js";
import { action } from "./forms.js";
import { list } from "./layout.js";

export async function pagedList(path, params, toRow, nothing) {
  async function load(cursor) {
    const page = await get(path, { ...params, cursor });
    const more = action("Show more", showMore, "more");
    async function showMore() {
      const rows = await load(page.nextCursor);
      more.replaceWith(...rows);
      // The button had the focus, which would otherwise go back to the top of the page.
      rows[0]?.querySelector("a, button")?.focus({ preventScroll: true });
    }
    return [...page.items.map(toRow), ...(page.nextCursor ? [more] : [])];
  }
  return list(await load(), nothing);
}
