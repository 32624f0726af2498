// Small helpers for the page. Text goes in as text, never as markup.

export const $ = (selector, within = document) => within.querySelector(selector);

export const fromTemplate = (id) => $(`template#${id}`).content.firstElementChild.cloneNode(true);

export function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// Writing only what changed keeps screen readers from repeating it.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setAttribute(node, name, value) {
  if (node.getAttribute(name) !== String(value)) node.setAttribute(name, value);
}

// A tone is a colour and a shape together: low, medium, high, deaf, paused, quiet, unknown or test.
export function setTone(node, tone) {
  setAttribute(node, "data-tone", tone);
  setAttribute($("use", node), "href", `#${tone}`);
}

// A line is its text, or [text, class].
export function setLines(parent, tag, lines) {
  const create = (line) => {
    const [text, className] = [line].flat();
    return element(tag, className, text);
  };
  syncList(parent, lines, String, create, () => {});
}

// Gives `parent` one child for each item, in order, keeping the children that it already has.
export function syncList(parent, items, keyOf, create, update) {
  const leftover = new Map([...parent.children].map((node) => [node.key, node]));
  const nodes = items.map((item) => {
    const key = keyOf(item);
    const node = leftover.get(key) ?? Object.assign(create(item), { key });
    leftover.delete(key);
    update(node, item);
    return node;
  });
  leftover.forEach((node) => node.remove());
  if (nodes.every((node, index) => parent.children[index] === node)) return;
  // A node that is moved loses the focus, so the others move around the one that has it.
  const focused = nodes.findIndex((node) => node.contains(document.activeElement));
  if (focused < 0) return parent.append(...nodes);
  nodes[focused].before(...nodes.slice(0, focused));
  nodes[focused].after(...nodes.slice(focused + 1));
}
