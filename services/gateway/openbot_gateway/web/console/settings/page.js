// Settings, with the tabs that the person's role allows.

import { session } from "../core/session.js";
import { heading, tabs } from "../parts/layout.js";
import { oauthClientsTab } from "./oauth-clients.js";
import { platformTab, readRulesTab } from "./policy.js";
import { tokensTab } from "./tokens.js";
import { usersTab } from "./users.js";

export async function settingsPage() {
  const { role, platformAdmin } = session.user;
  const offered = [
    ["/settings", "Tokens", tokensTab],
    role === "admin" && ["/settings/reads", "Reads", readRulesTab],
    platformAdmin && ["/settings/users", "Users", usersTab],
    platformAdmin && ["/settings/platform", "Platform", platformTab],
    platformAdmin && ["/settings/oauth-clients", "OAuth", oauthClientsTab],
  ].filter(Boolean);
  const [, , tab] = offered.find(([href]) => href === location.pathname) ?? offered[0];
  return [heading("Settings"), offered.length > 1 && tabs("Settings", offered), await tab()];
}
