// The API's reference, drawn from /openapi.json.

import { fill, h } from "../console/core/dom.js";
import { badge, disclosure, heading, link, list, section } from "../console/parts/layout.js";

const TONES = { get: "info", post: "good", put: "warn", patch: "warn", delete: "bad" };
const LIMITS = {
  minimum: "at least",
  maximum: "at most",
  maxLength: "length up to",
  maxItems: "items up to",
  default: "default",
};

const api = await (await fetch("/openapi.json")).json();

const nameOf = (schema) => schema.$ref?.split("/").at(-1);
const resolve = (schema) => (schema.$ref ? api.components.schemas[nameOf(schema)] : schema);
const variantsOf = (schema) => schema.oneOf ?? schema.anyOf;
const prose = (text) =>
  text &&
  h(
    "p",
    text.split("`").map((part, index) => (index % 2 ? h("code", part) : part)),
  );

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema);
  if (variantsOf(schema)) return variantsOf(schema).map(typeOf).join(" | ");
  if (schema.enum || "const" in schema)
    return (schema.enum ?? [schema.const]).map((value) => JSON.stringify(value)).join(" | ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties?.constructor === Object) return `map of ${typeOf(schema.additionalProperties)}`;
  return schema.type ?? "any";
}

/** The named shapes that a schema is made of. */
function shapesIn(schema) {
  if (schema.$ref) return [schema];
  return (variantsOf(schema) ?? [schema.items ?? schema.additionalProperties])
    .filter((each) => each?.constructor === Object)
    .flatMap(shapesIn);
}

const nested = (schema) => shapesIn(schema).map((shape) => disclosure(nameOf(shape), () => members(shape)));

function member(name, schema, required, description = schema.description) {
  const limits = Object.entries(LIMITS)
    .filter(([key]) => schema[key] != null)
    .map(([key, words]) => `${words} ${JSON.stringify(schema[key])}`);
  const notes = [typeOf(schema), required && "required", ...limits].filter(Boolean).join(" · ");
  return h("div.member", h("code", name), " ", h("span.hint", notes), prose(description), nested(schema));
}

function members(reference) {
  const schema = resolve(reference);
  if (!schema.properties) return h("div.members", h("span.hint", typeOf(schema)), nested(schema));
  const fields = Object.entries(schema.properties).map(([name, each]) =>
    member(name, each, schema.required?.includes(name)),
  );
  return h("div.members", prose(schema.description), fields);
}

function content(title, carrier) {
  const [type, media] = Object.entries(carrier.content ?? {})[0] ?? [];
  return h("div.stack.tight", h("h3", title, type && ` · ${type}`), media?.schema && members(media.schema));
}

function details({ description, parameters, requestBody, responses, security }) {
  const replies = Object.entries(responses);
  const given = parameters?.map((each) =>
    member(each.name, each.schema, each.required, `In the ${each.in}. ${each.description ?? ""}`),
  );
  const errors = () =>
    replies
      .filter(([status]) => status >= 400)
      .map(([status, reply]) => [content(status, reply), prose(reply.description)]);
  return [
    prose(description),
    h("p.hint", security ? "Needs a bearer token or a session cookie." : "Needs no token."),
    given && h("div.stack.tight", h("h3", "Parameters"), h("div.members", given)),
    requestBody && content("Body", requestBody),
    replies.filter(([status]) => status < 400).map(([status, reply]) => content(`Reply ${status}`, reply)),
    disclosure("Errors", errors),
  ];
}

function route({ method, path, operation }) {
  const summary = [badge(TONES[method] ?? "plain", method.toUpperCase()), h("code.grow", path)];
  const element = Object.assign(
    disclosure(summary, () => details(operation)),
    { className: "route", id: operation.operationId },
  );
  element.open = location.hash === `#${element.id}`;
  return element;
}

const routes = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ method, path, operation })),
);
const groups = [...Map.groupBy(routes, ({ operation }) => operation.tags?.[0] ?? "Other")];
const anchor = (tag) => tag.toLowerCase().replace(/\W+/g, "-");
const lead = [`Version ${api.info.version}. To generate a client, use `, link("/openapi.json", "openapi.json"), "."];

fill(
  document.body,
  h(
    "nav",
    { "aria-label": "Topics" },
    groups.map(([tag]) => link(`#${anchor(tag)}`, tag)),
  ),
  h(
    "main.stack",
    heading(`${api.info.title} API`, { back: ["/", "Console"], lead }),
    prose(api.info.description),
    groups.map(([tag, its]) => Object.assign(section(tag, {}, list(its.map(route))), { id: anchor(tag) })),
  ),
);
document.getElementById(location.hash.slice(1))?.scrollIntoView();
