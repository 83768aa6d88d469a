// Builds elements. A string child is always a text node, so nothing from an App is ever parsed as markup.

/** `h("p.quiet", {id: "a", onclick}, "text", [more])`. False and null, as attribute or child, are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, children);
}

export function fill(element, ...children) {
  const nodes = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) nodes.append(child);
  element.replaceChildren(nodes);
  return element;
}

/** Shows `items`, and keeps the element of each key that was there: its focus, its typing and its frames. */
export function reconcile(container, items, keyOf, render) {
  const wanted = new Map(items.map((item) => [keyOf(item), item]));
  const shown = new Map();
  for (const child of [...container.children]) {
    if (wanted.has(child.dataset.key)) shown.set(child.dataset.key, child);
    else child.remove();
  }
  let next = container.firstElementChild;
  for (const [key, item] of wanted) {
    const element = shown.get(key) ?? render(item);
    element.dataset.key = key;
    if (element === next) next = next.nextElementSibling;
    else container.insertBefore(element, next);
  }
}

/** A UUIDv4. `crypto.randomUUID` exists only on HTTPS and loopback. */
export function newId() {
  const digits = [...crypto.getRandomValues(new Uint8Array(30))].map((byte) => (byte % 16).toString(16));
  return "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () => digits.pop());
}
