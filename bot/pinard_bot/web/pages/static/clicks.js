// A click decides what the person saw: a button that has just moved, appeared or changed takes none, and
// Kill and Revert ask first.
(() => {
  const { element } = pinard;
  // Longer than a double tap, and than it takes to stop a finger that is on its way.
  const SETTLE_MS = 800;
  // These send a person's own words or stop a turn, and their place shifts all the while that an agent writes.
  const DECIDES_NOTHING = /^(spawn|command|send|btw|interrupt)(:|$)/;

  // By what a button does and says: where each such button was last seen, and when it will have settled.
  let known = null;
  let unsettled = [];
  let height = 0;
  let timer;

  const apart = (a, b) => Math.abs(a - b) > 2;

  // A person who scrolls moves the buttons themselves, and knows it.
  function measure({ scrolled = false } = {}) {
    if (!document.querySelector("#content")) return;
    // Opening a page takes nobody by surprise. A reload may, as a lost connection causes one.
    const expected = !known && performance.getEntriesByType("navigation")[0]?.type !== "reload";
    const now = performance.now();
    const resized = height !== document.documentElement.scrollHeight;
    const found = new Map();
    const buttons = [];
    height = document.documentElement.scrollHeight;
    for (const button of document.querySelectorAll("form[data-action] button, button[form]")) {
      const action = button.type === "submit" && (button.dataset.action ?? button.form?.dataset.action);
      if (!action || DECIDES_NOTHING.test(action) || !button.checkVisibility()) continue;
      let meaning = `${action} ${button.textContent}`;
      while (found.has(meaning)) meaning += "+";
      const { x, y } = button.getBoundingClientRect();
      const place = { x, y, onPage: y + scrollY };
      const was = known?.get(meaning);
      // On a page that kept its size, a shift on the screen alone is a scroll whose event is still to come.
      const slid = was && apart(was.y, y) && (resized || apart(was.onPage, place.onPage));
      const surprises = !was || (!scrolled && (slid || apart(was.x, x)));
      place.settled = expected ? 0 : surprises ? now + SETTLE_MS : was.settled;
      found.set(meaning, place);
      buttons.push([button, place.settled]);
    }
    known = found;
    // The style sheet takes the pointer away from these. The keyboard's focus follows a button, so keys still work.
    for (const [button, settled] of buttons) button.ariaDisabled = settled > now ? "true" : null;
    const waiting = buttons.filter(([, settled]) => settled > now);
    unsettled = waiting.map(([button]) => button);
    clearTimeout(timer);
    if (waiting.length) timer = setTimeout(measure, Math.min(...waiting.map(([, settled]) => settled)) - now);
  }

  document.addEventListener("DOMContentLoaded", () => {
    const changes = { subtree: true, childList: true, attributeFilter: ["open", "hidden", "data-action"] };
    new MutationObserver(() => measure()).observe(document.body, changes);
    // Made last, so that it also sees where the other scripts' observers have scrolled to.
    new ResizeObserver(() => measure()).observe(document.documentElement);
    addEventListener("scroll", () => measure({ scrolled: true }), { capture: true, passive: true });
  });

  function explain(button) {
    document.querySelector(".too-soon")?.remove();
    const words = "This button has just moved or appeared, so nothing was sent. Look, then press it again.";
    const note = element("p", { className: "too-soon", role: "alert", popover: "manual" }, words);
    (button.closest("dialog") ?? document.body).append(note);
    note.showPopover();
    const { x, bottom } = button.getBoundingClientRect();
    note.style.left = `${Math.max(8, Math.min(x, innerWidth - note.offsetWidth - 8))}px`;
    note.style.top = `${Math.min(bottom + 8, innerHeight - note.offsetHeight - 8)}px`;
    note.onanimationend = () => note.remove();
  }

  addEventListener("click", (event) => {
    const { target, clientX: x, clientY: y } = event;
    const pressed = event.detail > 0 && unsettled.find((button) => {
      const { left, right, top, bottom } = button.getBoundingClientRect();
      return target.contains(button) && left <= x && x <= right && top <= y && y <= bottom;
    });
    if (!pressed) return;
    event.preventDefault();
    event.stopPropagation();
    explain(pressed);
  }, true);

  // The dialog has a form of its own, since the one that was clicked may be drawn again meanwhile.
  addEventListener("submit", (event) => {
    const { target: asked, submitter } = event;
    if (!asked.dataset.confirm) return;
    event.preventDefault();
    event.stopPropagation();
    const deed = submitter.textContent;
    const subject = asked.closest(".tile, .card")?.querySelector(".source a, h3") ?? document.querySelector("h1");
    const cancel = element("button", { type: "button", className: "button", autofocus: true }, "Cancel");
    const form = element(
      "form",
      {},
      element("h2", {}, `${deed}?`),
      element("strong", {}, subject?.textContent ?? ""),
      element("p", {}, asked.dataset.confirm),
      element("div", { className: "buttons" }, cancel, element("button", { className: "button primary" }, deed)),
    );
    form.dataset.action = asked.dataset.action;
    const dialog = element("dialog", { className: "confirm", ariaLabel: `${deed}?` }, form);
    cancel.onclick = form.onsubmit = () => dialog.close();
    dialog.onclose = () => dialog.remove();
    document.body.append(dialog);
    dialog.showModal();
  }, true);
})();
