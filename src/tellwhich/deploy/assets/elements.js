// Making elements. Strings only ever become text, never markup.

function byId(id) {
  return document.getElementById(id);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) {
    made.className = className;
  }
  made.append(...children);
  return made;
}

function paragraph(className, ...children) {
  return element("p", className, ...children);
}

function strong(words) {
  return element("strong", "", words);
}

// Keeps a user's words from turning the direction of what stands around them.
function isolated(words) {
  return element("bdi", "", words);
}

function commaSeparated(names) {
  const parts = names.flatMap(name => [", ", isolated(name)]);
  return parts.slice(1);
}
