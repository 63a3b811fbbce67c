// What the browser does by itself: times, drafts, the theme and keys. Every form goes to the server as one event.
(() => {
  const root = document.documentElement;
  if (localStorage.theme) root.dataset.theme = localStorage.theme;

  const UNITS = [["d", 86400], ["h", 3600], ["min", 60]];
  class LocalTime extends HTMLElement {
    connectedCallback() {
      const at = new Date(this.getAttribute("at"));
      if (isNaN(at)) return;
      const seconds = (Date.now() - at) / 1000;
      const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
      const span = `${Math.floor(Math.abs(seconds) / size)} ${unit}`;
      const day = at.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
      this.title = at.toLocaleString();
      this.textContent = this.hasAttribute("clock")
        ? at.toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit" })
        : !unit ? "now" : seconds > 0 ? `${span} ago` : `in ${span}`;
    }
  }
  customElements.define("local-time", LocalTime);
  setInterval(() => document.querySelectorAll("local-time").forEach((time) => time.connectedCallback()), 30000);

  class KeptDraft extends HTMLElement {
    connectedCallback() {
      const box = this.firstElementChild;
      const key = `draft ${this.getAttribute("key")}`;
      box.value = sessionStorage.getItem(key) ?? "";
      if (box.value) this.closest("details")?.setAttribute("open", "");
      if (box.autofocus) box.focus();
      box.oninput = () => sessionStorage.setItem(key, box.value);
    }
  }
  customElements.define("kept-draft", KeptDraft);

  const fieldsOf = (form) => Object.fromEntries(new FormData(form));
  const waiting = new Map();
  let count = 0;

  window.pinard = {
    // Text leaves its box only once it was accepted, and only if nothing was typed meanwhile.
    settle(ticket, accepted) {
      if (!waiting.has(ticket)) return;
      const { button, box, text } = waiting.get(ticket);
      waiting.delete(ticket);
      button.removeAttribute("aria-busy");
      if (accepted && box && box.value === text) {
        box.value = "";
        box.oninput?.();
      }
    },
  };

  document.addEventListener("submit", (event) => {
    const form = event.target;
    // Only Sign out posts. Drafts must not wait for the next person at this tab.
    if (form.method === "post") return sessionStorage.clear();
    event.preventDefault();
    const button = event.submitter ?? form.querySelector("button:last-of-type");
    if (!form.dataset.action || button.hasAttribute("aria-busy")) return;
    if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
    const fields = fieldsOf(form);
    const box = form.elements.text;
    // NiceGUI drops a larger message, and the connection with it.
    if (new Blob([JSON.stringify(fields.text ?? "")]).size > 400000) {
      box.setCustomValidity("That is too long to send. Put it in a file of the repository.");
      box.reportValidity();
      box.addEventListener("input", () => box.setCustomValidity(""), { once: true });
      return;
    }
    button.setAttribute("aria-busy", "true");
    waiting.set(++count, { button, box, text: box?.value });
    emitEvent("submitted", { ticket: count, action: button.dataset.action ?? form.dataset.action, fields });
  });

  document.addEventListener("input", ({ target }) => {
    if (!target.form?.matches(".filters")) return;
    const fields = fieldsOf(target.form);
    const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
    history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
    emitEvent("filtered", fields);
  });

  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-dismiss]")) emitEvent("dismissed");
    if (target.closest("[data-theme-switch]")) {
      const dark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
      localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
    }
  });

  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (target.closest(".xterm")) return;
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.requestSubmit();
    if (key === "Escape") {
      emitEvent("dismissed");
      return target.blur();
    }
    if (target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    const wanted = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (!wanted) return;
    event.preventDefault();
    if (wanted.matches("a")) wanted.click();
    else wanted.focus();
  });

  // A conversation follows its end, unless its reader has scrolled away from there.
  let height = 0;
  new ResizeObserver(() => {
    if (!document.querySelector(".follows .message")) return;
    const wasAtEnd = scrollY + innerHeight >= height - 80;
    height = root.scrollHeight;
    if (wasAtEnd) scrollTo(0, height);
  }).observe(root);
})();
