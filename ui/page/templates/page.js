// The page works without this, except for passkeys. It never changes what a waiting plan shows.
"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const shown = document.body.dataset;
const approve = one("button.approve");
let isOutdated = false;

// Stores a value for the next page in this tab. A browser may refuse to store anything.
function leave(name, value) {
  try { value ? sessionStorage.setItem(name, JSON.stringify(value)) : sessionStorage.removeItem(name); } catch { /* so be it */ }
}
function left(name) {
  try { return JSON.parse(sessionStorage.getItem(name)); } catch { return null; }
}

// Moves the forms' CSRF key into storage, which unlike the cookie is private to this port, and tells the daemon to
// leave it out of later pages. A browser that cannot store it keeps getting it with each page.
function fillKeys(given) {
  let key = given;
  try {
    if (given) {
      localStorage.setItem("key", given);
      fetch("/key-taken", { method: "POST", body: new URLSearchParams({ key }), keepalive: true }).catch(() => {});
    }
    key = localStorage.getItem("key") ?? "";
  } catch { /* so be it */ }
  for (const field of all("input[name=key]")) field.value = key;
  const lost = "This browser has forgotten its sign-in, so only Halt works.";
  say("keyless", key ? "" : lost, { href: "/sign-in?again", textContent: "Sign in again" });
}
if (shown.person) fillKeys(one("input[name=key]").value);

// Shows one notice per topic, over the page so that nothing moves. Empty words remove the notice.
function say(topic, words, link) {
  const earlier = one(`#notice .${topic}`);
  if (earlier?.firstChild.data === words + " ") return;
  earlier?.remove();
  if (!words) return;
  const notice = make("p", { className: topic });
  notice.append(words + " ", ...(link ? [make("a", link)] : []));
  one("#notice").prepend(notice);
}
const signIn = { href: "/", target: "_blank", textContent: "Sign in" };

function outdated(words) {
  isOutdated = true;
  if (approve) approve.disabled = true;
  say("outdated", words, { href: shown.here, textContent: "Show it" });
}

// Disables a button briefly, so that a tap meant for the previous page or another app does not press it.
function rest(button, time) {
  if (button.disabled) return;
  button.disabled = true;
  setTimeout(() => { button.disabled = button === approve && isOutdated; }, time);
}
function arm() {
  const tap = left("tap");
  if (tap && Date.now() - tap.at < 10000) {
    if ("keepsPlace" in shown && tap.path === location.pathname) scrollTo(0, tap.scrolled);
    for (const button of all("main button, aside button, footer button")) {
      const box = button.getBoundingClientRect();
      if (tap.x > box.left - 12 && tap.x < box.right + 12 && tap.y > box.top - 12 && tap.y < box.bottom + 12) rest(button, 1200);
    }
  }
  leave("tap");
  if (approve && !document.hidden) rest(approve, 600);
}
document.addEventListener("click", ({ target, detail, clientX: x, clientY: y }) => {
  if (detail && target.closest("a, button")) leave("tap", { x, y, at: Date.now(), path: location.pathname, scrolled: scrollY });
});
addEventListener("pageshow", ({ persisted }) => persisted && arm());
document.addEventListener("visibilitychange", () => document.hidden || arm());
arm();
document.documentElement.classList.add("scripted");

// What is typed or unticked outlasts a reload, until its form is sent.
const draft = `draft ${shown.here.split("?")[0]}`, typedEarlier = left(draft);
const fields = all("form[method=post]:not([data-no-draft]) :is(textarea, input[name=note], input[type=checkbox])");
const nameOf = (field) => `${field.name} ${field.form.querySelector("[name=incident]")?.value ?? ""}`;
const entered = (field) => (field.type === "checkbox" ? !field.checked : field.value);
const keepDraft = () => leave(draft, Object.fromEntries(fields.filter(entered).map((field) => [nameOf(field), entered(field)])));
for (const [name, value] of Object.entries(typedEarlier ?? {})) {
  const field = fields.find((each) => nameOf(each) === name);
  if (field?.type === "checkbox") {
    field.checked = false;
    field.closest("details")?.setAttribute("open", "");
  } else if (field) field.value ||= value;
  else if (value !== true && shown.person) {
    one("main").prepend(make("p", { className: "note lines-kept", textContent: `You had typed: ${value}` }));
    leave(draft);
  }
}
document.addEventListener("input", keepDraft);

for (const clock of all("[data-seconds-left]")) {
  const end = Date.now() + 1000 * clock.dataset.secondsLeft;
  const tick = () => {
    const seconds = Math.ceil((end - Date.now()) / 1000), minutes = Math.floor(seconds / 60), hours = Math.floor(minutes / 60);
    const left = hours >= 48 ? `${Math.floor(hours / 24)} days` : hours ? `${hours} h ${minutes % 60} min` : minutes >= 10 ? `${minutes} min` : `${minutes}:${String(seconds % 60).padStart(2, "0")}`;
    clock.textContent = seconds > 0 ? `Expires in ${left}` : "Expired";
    if (seconds > 0) setTimeout(tick, 1000);
    else outdated("This preview has expired.");
  };
  tick();
}

let knownHalt = shown.halt, silences = 0, nextLook;
function markHalt(isOn) {
  Object.assign(one("button.halt"), { textContent: isOn ? "Halted" : "Halt all", className: isOn ? "halt on" : "halt" });
  if (isOn) say("alarm");
}
function heard(now) {
  if (now.person === shown.person) fillKeys(now.key);
  const isHaltNews = now.halt !== knownHalt;
  knownHalt = now.halt;
  markHalt(now.halt);
  for (const banner of all(".banner")) banner.style.visibility = now.halt === shown.halt ? "" : "hidden";
  if (isHaltNews || (now.pulse !== shown.pulse && !isOutdated)) {
    if ("follows" in shown && !one("main").contains(document.activeElement)) return location.reload();
    if (isHaltNews) outdated(now.halt ? `All execution is halted, by ${now.by}.` : "Execution has resumed.");
    else outdated(shown.plan ? "Something about this plan has changed." : "The list has changed.");
  } else if (now.person !== shown.person) outdated(`You are now signed in as ${now.person}.`);
  if (now.progress && one("#progress")) {
    one("#progress span").textContent = now.progress;
    const [, step, steps] = now.progress.replaceAll(",", "").match(/step (\d+) of (\d+)/) ?? [];
    if (steps > 1) Object.assign(one("#progress progress"), { max: steps, value: step - 1 });
  }
}
async function listen() {
  try {
    const about = !shown.pulse ? "?standing" : shown.plan ? `?plan=${shown.plan}` : "";
    const answer = document.hidden ? null : await fetch(`/pulse${about}`, { signal: AbortSignal.timeout(10000) });
    if (answer?.status === 401) say("cut-off", "You are signed out, so no button here works, not even Halt.", signIn);
    else if (answer) {
      heard(await answer.json());
      silences = 0;
      say("cut-off");
    }
  } catch {
    if (++silences > 2) say("cut-off", "Foreshow is not answering, so this page may be out of date.");
  }
  clearTimeout(nextLook);
  nextLook = setTimeout(listen, one("#progress") ? 500 : 2000);
}
if (shown.person) {
  nextLook = setTimeout(listen, 500);
  document.addEventListener("visibilitychange", () => document.hidden || listen());
}

// Fetches the halt banner from another page, since a reload would cancel a navigation in progress.
async function showHalt() {
  markHalt(true);
  const fresh = new DOMParser().parseFromString(await (await fetch("/")).text(), "text/html");
  if (!fresh.querySelector(".banner")) return;
  shown.halt = fresh.body.dataset.halt;
  if (knownHalt !== shown.halt) knownHalt = null;  // so that a resume is news, even if the halt was never heard of
  one("body > aside").replaceWith(fresh.querySelector("body > aside"));
  fillKeys(fresh.querySelector("input[name=key]").value);
}

// Halts by script instead of by form, so that a failure can be reported and typed text is kept.
async function halt() {
  const asked = { method: "POST", redirect: "manual", keepalive: true, signal: AbortSignal.timeout(10000) };
  const answer = await fetch("/halt", asked).catch(() => null);
  if (answer?.type === "opaqueredirect") return showHalt();
  if (answer?.status === 401) say("alarm", "NOT halted: you are signed out. Run “foreshow halt”, or sign in and press again.", signIn);
  else say("alarm", "NOT halted: Foreshow did not confirm it. Press again, run “foreshow halt”, or stop the daemon.");
}

for (const frame of all("iframe")) {
  const fit = () => {
    const { documentElement: page, body } = frame.contentDocument ?? {};
    if (!body) return;
    // A wide mail is shrunk, as a phone's mail program would, so that none of it lies out of sight.
    if (page.scrollWidth > page.clientWidth + 1) body.style.zoom = (body.style.zoom || 1) * page.clientWidth / (page.scrollWidth + 8);
    frame.style.height = Math.min(page.offsetHeight + 4, 4000) + "px";
  };
  frame.addEventListener("load", fit);
  frame.closest("details")?.addEventListener("toggle", fit);
  if (frame.contentDocument?.title) fit();
}

const bytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (char) => char.charCodeAt(0));
const text = (buffer) => btoa(String.fromCharCode(...new Uint8Array(buffer))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

async function sign({ deed, subject = "", name, handle }) {
  const { decision, challenge, passkeys } = await (await fetch(`/challenge?${new URLSearchParams({ deed, subject })}`)).json();
  if (deed === "enrol") {
    const { id, type, response } = await navigator.credentials.create({ publicKey: {
      challenge: bytes(challenge),
      rp: { name: "Foreshow" },
      user: { id: bytes(handle), name, displayName: name },
      pubKeyCredParams: [-8, -7, -257].map((alg) => ({ type: "public-key", alg })),
      authenticatorSelection: { residentKey: "required", userVerification: "required" },
    } });
    const made = { clientDataJSON: text(response.clientDataJSON), attestationObject: text(response.attestationObject) };
    return { decision, credential: { id, rawId: id, type, response: made } };
  }
  const allowCredentials = passkeys.map((id) => ({ type: "public-key", id: bytes(id) }));
  const { id, response } = await navigator.credentials.get({ publicKey: { challenge: bytes(challenge), allowCredentials, userVerification: "required" } });
  return { decision, passkey: id, authenticator_data: text(response.authenticatorData), client_data: text(response.clientDataJSON), signature: text(response.signature) };
}

const pressed = new Set(); // the buttons whose form is on its way
addEventListener("pageshow", () => pressed.clear());

document.addEventListener("submit", async (event) => {
  const form = event.target, button = event.submitter;
  if (form.method !== "post") return;
  const isCorrection = form.elements.text?.value.trim() || form.querySelector("[name^=keep-]:not(:checked)");
  const needsSigning = button?.dataset.deed && !isCorrection && !("isSigned" in form.dataset);
  const isHalt = button?.matches(".halt"), isRepeat = pressed.has(button) && !("isSigned" in form.dataset);
  if (isHalt || isRepeat || needsSigning) event.preventDefault();
  if (isHalt) return halt();
  if (isRepeat) return;
  pressed.add(button);
  if (!needsSigning) {
    if (!("isSigned" in form.dataset)) form.elements.passkey?.remove();
    delete form.dataset.isSigned;
    if (fields.some((field) => field.form === form)) leave(draft);
    return setTimeout(() => pressed.delete(button), 5000);
  }
  form.elements.passkey?.remove();
  try {
    const value = JSON.stringify(await sign(button.dataset));
    form.append(make("input", { type: "hidden", name: "passkey", value }));
    form.dataset.isSigned = "";
    button.disabled = false; // the passkey's own dialog can hide the page, which disarms the button
    form.requestSubmit(button);
  } catch {
    pressed.delete(button);
    const isOptional = "optional" in button.dataset;
    if (isOptional) {
      delete button.dataset.deed;
      (button.querySelector("small") ?? button).append(" without a passkey");
    }
    const remedy = isOptional ? "Press again to go on without it." : location.hostname.match(/^[\d.[]/) ? "Passkeys need a name in the address: use localhost." : "Try again.";
    say("passkey", `No passkey was given, so nothing has changed. ${remedy}`);
  }
});
