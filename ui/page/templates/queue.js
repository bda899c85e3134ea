// The queue: its keys, approving together, the time left to take an approval back, and renewing an expired plan.
// It runs after page.js, and uses that file's `all`, `one`, `shown`, `approve`, `rest`, `leave` and `typedEarlier`.

for (const button of all("[data-starts-in]")) {
  const end = Date.now() + 1000 * button.dataset.startsIn;
  const tick = () => {
    const seconds = Math.ceil((end - Date.now()) / 1000);
    button.querySelector("span").textContent = seconds > 0 && seconds < 60 ? `${seconds} s` : "";
    // The button stays, since the daemon knows best whether it is too late, and so that nothing moves.
    if (seconds > 0) setTimeout(tick, 250);
  };
  tick();
}

// The passkey signs the digests of the ticked rows, in the order in which the form sends them.
const together = one(".together .primary");
if (together) {
  const count = () => {
    const digests = all(".together :checked").map((box) => box.value);
    together.textContent = digests.length ? `Approve ${digests.length} ticked plan${digests.length > 1 ? "s" : ""}` : "Approve the ticked plans";
    if (together.dataset.deed) together.dataset.subject = digests.join(" ");
  };
  together.form.addEventListener("change", count);
  together.form.addEventListener("submit", count);
  addEventListener("pageshow", count);
  count();
  rest(together, 600);
}

// The GET that showed the expired plan changed nothing. This is an ordinary form, with its key.
async function renew() {
  const form = one("form.rehearse"), status = one(".rehearsal [role=status]"), said = status.textContent;
  status.textContent = "This preview has expired. A fresh one is being worked out.";
  const answer = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) }).catch(() => null);
  if (!answer?.ok) return (status.textContent = said);
  const path = new URL(answer.url).pathname;
  leave(`draft ${path}`, typedEarlier);
  location.replace(`${path}?renewed`);
}
if ("renews" in shown && one("form.rehearse")) {
  if (document.hidden) document.addEventListener("visibilitychange", renew, { once: true });
  else renew();
}

const keys = one(".keys");
function areKeysOff() {
  try { return Boolean(localStorage.getItem("keys off")); } catch { return keys?.matches(".off"); }
}
function showKeys(isOff) {
  keys.classList.toggle("off", isOff);
  keys.querySelector("button").textContent = `Turn the keys ${isOff ? "on" : "off"}`;
}
if (keys) {
  showKeys(areKeysOff());
  keys.querySelector("button").addEventListener("click", () => {
    const isOff = !areKeysOff();
    try { localStorage.setItem("keys off", isOff ? "yes" : ""); } catch { /* so be it */ }
    showKeys(isOff);
  });
}

function act(key) {
  const rows = all(".queue .row"), row = document.activeElement.closest(".row");
  if (rows.length && (key === "j" || key === "k")) {
    const next = row ? rows[rows.indexOf(row) + (key === "j" ? 1 : -1)] : rows[0];
    next?.querySelector(".open").focus({ preventScroll: true });
    next?.scrollIntoView({ block: "nearest" });
  } else if (key === "x") row?.querySelector("[type=checkbox]")?.click();
  else if (key === "a" && together) together.focus(); // rows may be out of sight, so one key does not approve them
  else if (key === "c") one("#correction")?.focus();
  else one(`[data-key="${key}"]`)?.click();
}

// A word typed outside the text box must decide nothing. So "a", "r" and "e" count only with no letter just before or
// after them, and "a" and "r" only once the page has been there for a moment.
const DECIDES = ["a", "r", "e"], MOVES = ["j", "k", "x", "c", "u"];
const readyAt = performance.now() + 600;
const isReady = () => (approve && !approve.disabled) || performance.now() > readyAt;
let pending, strayAt = -Infinity;
document.addEventListener("keydown", (event) => {
  const { key, target, timeStamp } = event;
  const isTyping = target.closest("textarea, select, input:not([type=checkbox])");
  if (isTyping && key === "Escape") target.blur();
  if (isTyping || key.length > 1 || event.ctrlKey || event.metaKey || event.altKey || areKeysOff()) return;
  const isWord = pending || timeStamp - strayAt < 1000;
  pending = clearTimeout(pending);
  if (isWord || ![...DECIDES, ...MOVES].includes(key)) {
    if (isWord || key !== " ") strayAt = timeStamp; // a space alone scrolls
    return;
  }
  event.preventDefault();
  if (MOVES.includes(key)) act(key);
  else if (!event.repeat && (key === "e" || isReady())) {
    pending = setTimeout(() => { pending = undefined; act(key); }, 300);
  }
});

const open = one(".beside [aria-current]");
if (open) one(".beside").scrollTop = open.offsetTop - innerHeight / 2;
