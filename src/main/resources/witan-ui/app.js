// Asks the member for its feed while somebody looks, and signs in if it wants a user.

import { part, showCluster, showSignIn, showTrouble } from "./view.js";
import { nameOf, sentence } from "./words.js";

const PAUSE_MILLIS = 1000;
const PATIENCE_MILLIS = 4000;
const TOKEN = "witan-token";

/** The codes of gRPC for no user, no permission, and a token that is no good. */
const WANTS_USER = [3, 7, 16];
const UNAVAILABLE = 14;

/** Such a character in a name could hide, or turn round, the sentence that holds it. */
const INVISIBLE = /[\p{Cc}\p{Bidi_Control}]/gu;

const visible = (key, value) =>
  typeof value === "string" ? value.replace(INVISIBLE, (mark) => `\\u{${mark.codePointAt(0).toString(16)}}`) : value;

/** Gives `answer`, or a refusal's `message` and `code`, or nothing if the member is silent. */
async function call(path, { headers, ...request }) {
  try {
    const response = await fetch(path, {
      ...request,
      // The member gives up first, so that a wait for its leader is not taken for its silence.
      headers: { ...headers, "grpc-timeout": `${PATIENCE_MILLIS - 1000}m` },
      signal: AbortSignal.timeout(PATIENCE_MILLIS),
    });
    const text = await response.text();
    if (!response.headers.get("content-type")?.startsWith("application/json"))
      return { message: `HTTP ${response.status}: ${text.slice(0, 200)}` };
    const body = JSON.parse(text, visible);
    return response.ok ? { answer: body } : { message: body.message, code: body.code };
  } catch {
    return {};
  }
}

let last = null;
let timer;
let round = 0;

async function refresh() {
  clearTimeout(timer);
  const mine = ++round;
  if (document.hidden) {
    // Its tab must not go on saying that all is well.
    document.title = "Witan";
    return;
  }
  const token = sessionStorage.getItem(TOKEN);
  const { answer, message, code } = await call("ui/feed", { headers: token ? { authorization: token } : {} });
  if (mine !== round) return;
  timer = setTimeout(refresh, PAUSE_MILLIS);

  if (answer) {
    if (!answer.auth) sessionStorage.removeItem(TOKEN);
    answer.members.sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
    last = answer;
    showCluster(answer);
  } else if (WANTS_USER.includes(code)) {
    if (token) part("refusal").textContent = "Your sign-in has ended. Sign in again.";
    forget();
  } else {
    const name = last ? nameOf(last, last.self) : "This member";
    if (message) showTrouble(`${name} cannot tell how the cluster is`, sentence(message), last);
    else showTrouble(`${name} does not answer`, "It has stopped, or the way to it is cut. This page keeps trying.", last);
  }
  part("sign-out").hidden = !sessionStorage.getItem(TOKEN);
}

function forget() {
  sessionStorage.removeItem(TOKEN);
  last = null;
  showSignIn();
}

function explain({ message, code }) {
  if (code === UNAVAILABLE && message.endsWith("no leader"))
    return "This member has no leader, and cannot check a password without one. Try another member.";
  return message ? sentence(message) : "The member does not answer.";
}

async function signIn(event) {
  event.preventDefault();
  const { user, password } = event.target.elements;
  part("refusal").textContent = "";
  const reply = await call("v3/auth/authenticate", {
    method: "POST",
    headers: { "grpc-metadata-hasleader": "true" },
    body: JSON.stringify({ name: user.value, password: password.value }),
  });
  password.value = "";
  if (reply.answer) {
    sessionStorage.setItem(TOKEN, reply.answer.token);
    refresh();
  } else {
    part("refusal").textContent = explain(reply);
    password.focus();
  }
}

part("unencrypted").hidden = isSecureContext;
part("sign-in").addEventListener("submit", signIn);
part("sign-out").addEventListener("click", () => {
  forget();
  refresh();
});
document.addEventListener("visibilitychange", refresh);
refresh();
