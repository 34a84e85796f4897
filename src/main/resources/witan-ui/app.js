// Asks the member for its feed while somebody looks, and signs in if it wants a user.

import { part, showCluster, showLeaderless, showSignIn, showTrouble } from "./view.js";
import { nameOf, sentence } from "./words.js";

const PAUSE_MILLIS = 1000;
const PATIENCE_MILLIS = 4000;
const TOKEN = "witan-token";

/** The codes of gRPC for no user, no permission, and a token that is no good. */
const WANTS_USER = [3, 7, 16];

/** The codes for a timeout and for a member that cannot serve, which pass by themselves. */
const PASSING = [4, 14];

/** Anyone may ask this. An alarm would hide the answer. */
const HEALTH = "health?exclude=NOSPACE&exclude=CORRUPT";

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
    return response.ok ? { answer: body } : { message: body.message ?? body.reason, code: body.code };
  } catch {
    return {};
  }
}

const isSilent = ({ answer, message }) => !answer && !message;
const lacksLeader = ({ message }) => /no leader/i.test(message ?? "");

let last = null;
let leaderless = false;
let refusalHolds = () => true;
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
  const reply = await call("ui/feed", { headers: token ? { authorization: token } : {} });
  const { answer, message, code } = reply;
  const health = WANTS_USER.includes(code) && (await call(HEALTH, {}));
  if (mine !== round) return;
  timer = setTimeout(refresh, PAUSE_MILLIS);

  if (answer || !refusalHolds(health || reply)) refuse("");
  if (answer) {
    if (!answer.auth) sessionStorage.removeItem(TOKEN);
    answer.members.sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
    last = answer;
    leaderless = false;
    showCluster(answer);
  } else if (health) {
    if (!isSilent(health)) leaderless = lacksLeader(health);
    if (token) refuse("Your sign-in has ended. Sign in again.");
    forget();
  } else if (lacksLeader(reply)) {
    leaderless = true;
    showLeaderless();
  } else {
    const name = last ? nameOf(last, last.self) : "This member";
    const [title, cause] = message
      ? [`${name} cannot tell how the cluster is`, sentence(message)]
      : [`${name} does not answer`, "It has stopped, or the way to it is cut. This page keeps trying."];
    showTrouble(title, cause, last, leaderless);
  }
  part("sign-out").hidden = !sessionStorage.getItem(TOKEN);
}

function forget() {
  sessionStorage.removeItem(TOKEN);
  last = null;
  showSignIn(leaderless);
}

/** The text stays until the visitor types, or `holds` denies it of a later reply from the member. */
function refuse(text, holds = () => true) {
  part("refusal").textContent = text;
  refusalHolds = holds;
}

function explain(reply) {
  if (isSilent(reply)) refuse("The member does not answer.", isSilent);
  else if (lacksLeader(reply)) refuse("This member has no leader, and cannot check a password without one.", lacksLeader);
  else if (PASSING.includes(reply.code)) refuse(sentence(reply.message), (later) => !later.answer);
  else refuse(sentence(reply.message));
}

async function signIn(event) {
  event.preventDefault();
  const { user, password } = event.target.elements;
  refuse("");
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
    explain(reply);
    password.focus();
  }
}

part("unencrypted").hidden = isSecureContext;
part("sign-in").addEventListener("submit", signIn);
part("sign-in").addEventListener("input", () => refuse(""));
part("sign-out").addEventListener("click", () => {
  forget();
  refresh();
});
document.addEventListener("visibilitychange", refresh);
refresh();
