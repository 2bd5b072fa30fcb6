// Building elements. Text only ever enters the page as a text node, so it cannot become markup.

const find = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") {
      for (const [key, setting] of Object.entries(value)) element.style.setProperty(key, setting);
    } else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** Replace an element's content. Lists may nest, and `null`, `false` and "" are left out. */
function fill(element, ...children) {
  const content = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(...content);
  return element;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function button(attributes, ...children) {
  return html("button", { type: "button", ...attributes }, children);
}

/** Set what a sentence has in backticks as code. */
function prose(text) {
  return text.split(/`([^`]+)`/).map((part, place) => (place % 2 ? html("code", {}, part) : part));
}

function swatch({ tone, label }) {
  return html("span", { class: `swatch ${tone}` }, label);
}

/** Show the first `few` cards, and all on request. Return a way to draw them, and to reach one. */
function unfolding(section, few, cards) {
  const [holder, more] = [".cards", ".more"].map((selector) => section.querySelector(selector));
  let isOpen = false;
  const draw = () => {
    const all = cards();
    fill(
      holder,
      all.slice(0, isOpen ? Infinity : few).map((make) => make()),
    );
    more.hidden = all.length <= few;
    fill(more, isOpen ? "Show fewer" : `Show ${count(all.length - few)} more`);
  };
  more.addEventListener("click", () => {
    isOpen = !isOpen;
    draw();
  });
  const reveal = (row) => {
    const card = () => holder.querySelector(`[data-row="${row}"]`);
    if (!card() && !isOpen) more.click();
    card()?.focus();
  };
  return { draw, reveal };
}
