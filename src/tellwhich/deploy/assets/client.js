// Talking to the server. Every failure becomes an error whose message gives the cause and the remedy.

const UNAUTHORISED = 401;
const NO_ANSWER = "The server did not answer. Check that tellwhich serve is still running.";

class KeyRefused extends Error {}

function fetchInfo(key) {
  return send("info", key, {});
}

// Return every label's score for one text, as docs/serving.md describes them.
async function fetchScores({inputs, precision}, key, signal) {
  const body = JSON.stringify({inputs, parameters: {precision, explain: true}});
  const [scores] = await send("predict", key, {method: "POST", body, signal});
  return scores;
}

async function send(path, key, options) {
  const headers = {"Content-Type": "application/json", "Authorization": `Bearer ${asHeaderBytes(key)}`};
  let response;
  try {
    response = await fetch(path, {...options, headers});
  } catch {
    throw new Error(NO_ANSWER);
  }
  if (response.status === UNAUTHORISED) {
    throw new KeyRefused(whyKeyWasRefused(key));
  }
  return contentOf(response);
}

async function contentOf(response) {
  // A proxy in front of the server may answer with a page of its own.
  const content = await response.json().catch(() => null);
  if (response.ok && content) {
    return content;
  }
  const unreadable = `The answer could not be read (status ${response.status}). Check that the server is running.`;
  throw new Error(content?.error ?? unreadable);
}

// A header holds bytes, one to a character, and the server compares the key's bytes in UTF-8.
function asHeaderBytes(key) {
  const bytes = new TextEncoder().encode(key);
  return Array.from(bytes, byte => String.fromCharCode(byte)).join("");
}

function whyKeyWasRefused(key) {
  if (!key) {
    return "Enter the API key.";
  }
  const isPlain = /^[ -~]*$/.test(key);
  if (isPlain) {
    return "The server refused that key. Check it, and try again.";
  }
  return "The server refused that key. It has unusual characters, such as the curly quotes that copying can add.";
}
