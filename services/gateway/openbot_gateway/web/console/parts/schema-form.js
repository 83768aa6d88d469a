// Fields made from a JSON Schema. What has no plain control is typed as JSON. The hub checks the answer.

import { h } from "../core/dom.js";
import { pretty } from "./data.js";
import { checkbox, field, input, jsonIn, select } from "./forms.js";
import { inWords } from "./layout.js";

const INPUT_TYPES = new Map([
  ["email", "email"],
  ["uri", "url"],
  ["date", "date"],
  ["date-time", "datetime-local"],
]);

/** Gives the fields, and `read`, which gives their values and leaves out those that are empty. */
export function schemaFields(schema) {
  const required = Array.isArray(schema?.required) ? schema.required : [];
  const properties = Object.entries(schema?.properties ?? {});
  if (!properties.length && (schema?.anyOf || schema?.oneOf || schema?.allOf || schema?.$ref)) {
    const { control, read } = json({ default: {} }, true, "Arguments");
    return { fields: field("Arguments", control, "As JSON."), read };
  }
  const entries = properties.map(([name, written]) => {
    const property = plain(written, schema);
    const needed = required.includes(name);
    const title = String(property.title ?? inWords(name));
    const { control, read, wrap = field } = controlFor(property)(property, needed, title);
    const label = [title, !needed && h("span.optional", " optional")];
    return { name, read, element: wrap(label, control, property.description && String(property.description)) };
  });
  return {
    fields: entries.map((entry) => entry.element),
    read: () =>
      Object.fromEntries(entries.map(({ name, read }) => [name, read()]).filter(([, value]) => value !== undefined)),
  };
}

/** Looks through "this or null", and through a reference to the schema's own definitions. */
function plain(written, root) {
  const others = Array.isArray(written?.anyOf) ? written.anyOf.filter((each) => each?.type !== "null") : [];
  const property = others.length === 1 ? { ...others[0], ...written, anyOf: undefined } : { ...written };
  const [, group, name] = String(property.$ref).split("/");
  const merged = { ...root[group]?.[name], ...property };
  const types = [merged.type].flat().filter((type) => type !== "null");
  return { ...merged, type: types.length === 1 ? types[0] : undefined, items: merged.items && { ...merged.items } };
}

function controlFor(property) {
  if (choicesOf(property)) return oneOf;
  if (property.type === "array" && choicesOf(property.items)) return someOf;
  return (
    new Map([
      ["string", text],
      ["number", number],
      ["integer", number],
      ["boolean", yesOrNo],
    ]).get(property.type) ?? json
  );
}

/** Pairs of value and label, in each of the ways that MCP spells them. */
function choicesOf(property) {
  if (Array.isArray(property?.enum))
    return property.enum.map((value, index) => [value, property.enumNames?.[index] ?? value]);
  const options = property?.oneOf ?? property?.anyOf;
  const constant = Array.isArray(options) && options.every((option) => option?.const !== undefined);
  return constant && options.map((option) => [option.const, option.title ?? option.const]);
}

const labelOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function oneOf(property, required, _, choices = choicesOf(property)) {
  const options = [["", "Choose…"], ...choices.map(([, label], index) => [index, labelOf(label)])];
  const control = select(
    null,
    options,
    choices.findIndex(([value]) => value === property.default),
    { required },
  );
  return { control, read: () => choices[control.value]?.[0] };
}

function someOf(property, required) {
  const boxes = choicesOf(property.items).map(([value, label]) => {
    const box = h("input", { type: "checkbox", checked: [property.default].flat().includes(value) });
    return { value, box, element: checkbox(box, labelOf(label)) };
  });
  const read = () => {
    const values = boxes.filter(({ box }) => box.checked).map(({ value }) => value);
    return values.length || required || property.default ? values : undefined;
  };
  const wrap = (label, control, hint) => h("fieldset.field", h("legend", label), control, hint && h("p.hint", hint));
  return { control: boxes.map(({ element }) => element), read, wrap };
}

function yesOrNo(property, required) {
  // A checkbox cannot say "not given".
  if (!required && property.default == null)
    return oneOf(property, false, "", [
      [true, "Yes"],
      [false, "No"],
    ]);
  const control = h("input", { type: "checkbox", checked: property.default === true });
  return { control, read: () => control.checked, wrap: (label, box, hint) => checkbox(box, label, hint) };
}

function text(property, required) {
  const type = INPUT_TYPES.get(property.format) ?? "text";
  const limits = { required, minlength: property.minLength, maxlength: property.maxLength };
  const control = input(null, { type, value: property.default, ...limits });
  if (type !== "datetime-local") return { control, read: () => control.value || undefined };
  return { control, read: () => (control.value ? withOffset(control.value) : (property.default ?? undefined)) };
}

/** RFC 3339, on the person's own clock. */
function withOffset(local) {
  const minutes = -new Date(local).getTimezoneOffset();
  const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${`${local}:00`.slice(0, 19)}${minutes < 0 ? "-" : "+"}${offset}`;
}

function number(property, required, title) {
  const step = property.type === "integer" ? 1 : "any";
  const limits = { required, step, min: property.minimum, max: property.maximum };
  const control = input(null, { type: "number", value: property.default, ...limits });
  const read = () => (/^-?[1-9]\d*$/.test(control.value) ? jsonIn(control.value, title) : control.valueAsNumber);
  return { control, read: () => (control.value ? read() : undefined) };
}

function json(property, required, title) {
  const placeholder = property.type === "array" ? 'A JSON list, such as ["a", "b"]' : "JSON";
  const control = h(
    "textarea.code",
    { required, placeholder, rows: 3 },
    property.default != null && pretty(property.default),
  );
  return { control, read: () => (control.value.trim() ? jsonIn(control.value, title) : undefined) };
}
