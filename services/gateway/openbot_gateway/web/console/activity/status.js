import { badge } from "../parts/layout.js";

const WAITS = { approval: ["warn", "Needs approval"], input: ["info", "Has a question"] };
const STATUSES = {
  queued: ["plain", "Queued"],
  running: ["info", "Running"],
  waiting: ["plain", "Waiting"],
  outcome_unknown: ["bad", "Outcome unknown"],
  cancelling: ["plain", "Cancelling"],
  completed: ["good", "Done"],
  failed: ["bad", "Failed"],
  cancelled: ["plain", "Cancelled"],
};

export function statusBadge({ status, waitingFor, failure, result }) {
  if (failure?.category === "Denied") return badge("plain", "Denied");
  if (result?.value?.isError) return badge("bad", "App error");
  return badge(...(WAITS[waitingFor] ?? STATUSES[status]));
}
