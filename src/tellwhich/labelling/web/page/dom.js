// Making elements. A string always becomes text, and never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Return a user's words, which may run right to left without turning what is around them. */
export const isolated = (words, className = "") => element("bdi", { className }, words);

/** As `isolated`, for a name that may wrap after an underscore rather than within a word. */
export function breakable(name) {
  const parts = name.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]);
  return element("bdi", {}, ...parts);
}

export const notice = (words) => element("p", { className: "notice" }, words);

export const fromTemplate = (id) => byId(id).content.cloneNode(true);

export const quantity = (number, noun, plural = `${noun}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

/** Focus a field, unless that would cover half of a phone's screen with its keyboard. */
export function focusIfKeyboard(field) {
  if (matchMedia("(pointer: coarse)").matches) return;
  field.focus({ preventScroll: true });
}

/** Return a function that calls `draw` only with a value unlike the last, so that focus and scrolling survive. */
export function whenChanged(draw) {
  let last;
  return (value) => {
    const written = JSON.stringify(value);
    if (written === last) return;
    last = written;
    draw(value);
  };
}
