// A connection's commands, each awaited to its result.

import { command, succeeded } from "../core/api.js";

export async function change(connection, method, suffix, fields) {
  const { executionId } = await command(method, `/v1/connections/${connection.id}${suffix}`, fields);
  return succeeded(`/v1/connections/${connection.id}/executions/${executionId}`);
}

/** The same, for a command that touches the sign-in. */
export async function changeSignIn(connection, method, suffix, fields) {
  const { executionId } = await command(method, `/v1/connections/${connection.id}${suffix}`, fields);
  return succeeded(`/v1/app-authorization-actions/${executionId}`);
}

export const verify = (connection) => change(connection, "POST", "/verify");
