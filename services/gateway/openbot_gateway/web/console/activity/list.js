// Every call to an App, newest first.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { onChange } from "../core/live.js";
import { appName, loadConnections } from "../inbox/attention.js";
import { avatar, empty, heading, link, row, when } from "../parts/layout.js";
import { pagedList } from "../parts/paged-list.js";
import { statusBadge } from "./status.js";

const PAGE_SIZE = 30;

function operationRow(operation) {
  const name = appName(operation.connectionId);
  return row({
    mark: avatar(name),
    title: h("code", operation.name),
    href: `/activity/${operation.id}`,
    detail: [name, " · ", when(operation.createdAt), operation.reason && ` · ${operation.reason}`],
    end: statusBadge(operation),
  });
}

export async function activityPage({ signal }) {
  const calls = h("div");
  let shown;
  async function refresh() {
    // Executions are small, while operations carry their results. Someone who has paged on is left in peace.
    const state = JSON.stringify(await get("/v1/executions", { limit: PAGE_SIZE }, signal));
    if (state === shown || calls.querySelectorAll(".row").length > PAGE_SIZE) return;
    const [rows] = await Promise.all([
      pagedList("/v1/app-operations", { limit: PAGE_SIZE }, operationRow),
      loadConnections(),
    ]);
    const start = link("/settings", "Connect an agent");
    fill(
      calls,
      rows.querySelector(".row")
        ? rows
        : empty("activity", "No calls yet", "Each call that an agent makes to an App is recorded here.", start),
    );
    shown = state;
  }
  await refresh();
  onChange(refresh, signal, { everyMs: 4000 });
  return [heading("Activity", { lead: "Every call made to your Apps, with its result." }), calls];
}
