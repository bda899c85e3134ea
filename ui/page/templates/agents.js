// On the Agents page, shows each account's check as it ends, and copies a new agent's config.
"use strict";
{
  const follow = async (pause) => {
    const list = document.querySelector("#checks[data-checking]");
    if (!list) return;
    await new Promise((done) => setTimeout(done, pause));
    const answer = await fetch("/accounts").catch(() => null);
    const fresh = answer?.ok && new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("#checks");
    if (fresh && !fresh.isEqualNode(list)) list.replaceWith(fresh);
    follow(Math.min(pause * 1.5, 5000));
  };
  follow(300);

  const copy = document.querySelector("#copy");
  if (copy && navigator.clipboard) {
    copy.hidden = false;
    copy.addEventListener("click", async () => {
      const entry = document.querySelector("#entry");
      getSelection().selectAllChildren(entry);
      copy.textContent = await navigator.clipboard.writeText(entry.textContent).then(() => "Copied", () => "Copy the selected text");
    });
  }
}
