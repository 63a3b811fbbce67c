// What the browser does by itself: times, drafts, the theme, keys and a lost connection.
// Every form goes to the server as one event.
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
      box.value = sessionStorage.getItem(key) ?? box.value;
      if (box.value) this.closest("details")?.setAttribute("open", "");
      if (box.autofocus) box.focus();
      box.oninput = () => sessionStorage.setItem(key, box.value);
    }
  }
  customElements.define("kept-draft", KeptDraft);

  // An image element cannot send the sign-in's key, so the picture is fetched for it.
  class PrivateImage extends HTMLElement {
    async connectedCallback() {
      const answer = await fetch(this.getAttribute("path"), { headers: keyHeaders }).catch(() => null);
      if (!answer?.ok) return;
      const picture = await answer.blob();
      if (!this.isConnected) return;
      this.firstElementChild.href = this.querySelector("img").src = URL.createObjectURL(picture);
    }
    disconnectedCallback() {
      URL.revokeObjectURL(this.firstElementChild.href);
    }
  }
  customElements.define("private-image", PrivateImage);

  // `name` is "tag.class.class". Strings become text nodes, and never markup.
  const element = (name, properties = {}, ...children) => {
    const [tag, ...classes] = name.split(".");
    const made = Object.assign(document.createElement(tag), properties);
    made.classList.add(...classes);
    made.append(...children);
    return made;
  };
  // NiceGUI drops a larger message, and the connection with it.
  const tooLong = (value) => new Blob([JSON.stringify(value)]).size > 400000;
  const fieldsOf = (form) => Object.fromEntries(new FormData(form));
  const waiting = new Map();
  let count = 0;
  let lost = false;
  let pressed = null;

  const LOST = "The connection to Pinard is lost. Trying again…";
  const NOT_SENT = "That was not sent, because Pinard is not connected. What you typed is kept.";
  const UNSURE = "Pinard did not answer, so that may not have been sent. What you typed is kept.";
  const SILENCE_MS = 5000;
  const sayOffline = (...lines) =>
    document.querySelector(".offline").replaceChildren(...lines.map((line) => element("p", {}, line)));

  function onLost() {
    // The socket would send these when it is back, long after they were given up.
    socket.sendBuffer = [];
    if (lost) return;
    lost = true;
    sayOffline(LOST, ...(waiting.size ? [UNSURE] : []));
    for (const ticket of waiting.keys()) pinard.settle(ticket, false);
  }

  addEventListener("DOMContentLoaded", () => {
    if (!window.socket) return;
    socket.on("connect", () => {
      lost = false;
      sayOffline();
    });
    socket.on("disconnect", onLost);
    socket.on("connect_error", async () => {
      onLost();
      if (!window.did_handshake) return;
      // A server that answers, and refuses the socket, has forgotten this page.
      const answer = await fetch(location.href, { headers: { "NiceGUI-Check": "back" } }).catch(() => null);
      if (answer?.ok && !socket.connected) location.reload();
    });
    // The page ends where the dock begins, so that a toast covers nothing.
    const dock = document.querySelector(".dock");
    if (!dock) return;
    new ResizeObserver(() => {
      root.style.setProperty("--dock", `${dock.offsetHeight}px`);
      const [control, edge] = [pressed?.getBoundingClientRect(), dock.getBoundingClientRect().top];
      if (control && control.top < innerHeight && control.bottom > edge) scrollBy(0, control.bottom - edge + 8);
    }).observe(dock);
    dock.addEventListener("animationend", ({ target }) => (target.hidden = true));
  });

  window.pinard = {
    element,
    tooLong,
    heard(ticket) {
      clearTimeout(waiting.get(ticket)?.timer);
      sayOffline();
    },
    // Text leaves its box only once it was accepted, and only if nothing was typed meanwhile.
    settle(ticket, accepted) {
      if (!waiting.has(ticket)) return;
      const { button, box, text, timer } = waiting.get(ticket);
      clearTimeout(timer);
      waiting.delete(ticket);
      button.removeAttribute("aria-busy");
      if (accepted && box && box.type !== "hidden" && box.value === text) {
        box.value = "";
        box.oninput?.();
      }
    },
  };

  document.addEventListener("submit", (event) => {
    const form = event.target;
    event.preventDefault();
    const button = event.submitter ?? form.querySelector("button:last-of-type");
    if (!form.dataset.action || button.hasAttribute("aria-busy")) return;
    pressed = button;
    if (lost) return sayOffline(LOST, NOT_SENT);
    const fields = fieldsOf(form);
    const box = form.elements.text;
    if (tooLong(fields.text ?? "")) {
      box.setCustomValidity("That is too long to send. Put it in a file of the repository.");
      box.reportValidity();
      box.addEventListener("input", () => box.setCustomValidity(""), { once: true });
      return;
    }
    button.setAttribute("aria-busy", "true");
    // A dead connection can take most of a minute to be noticed.
    const timer = setTimeout(sayOffline, SILENCE_MS, UNSURE);
    waiting.set(++count, { button, box, text: box?.value, timer });
    emitEvent("submitted", { ticket: count, action: button.dataset.action ?? form.dataset.action, fields });
  });

  document.addEventListener("input", ({ target }) => {
    if (!target.form?.matches(".filters")) return;
    const fields = fieldsOf(target.form);
    const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
    history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
    emitEvent("filtered", fields);
  });

  function dismiss() {
    for (const toast of document.querySelectorAll(".toast")) toast.hidden = true;
  }

  async function signOut() {
    await fetch("/sign-out", { method: "POST", headers: keyHeaders }).catch(() => null);
    // With no key the cookie is useless, even if the server did not hear of this.
    localStorage.removeItem(keyName);
    // Drafts must not wait for the next person at this tab.
    sessionStorage.clear();
    location.replace("/");
  }

  // The keys are read from the page, so the list has those of the page that is open.
  function showKeys() {
    const nameOf = (control) =>
      control.matches("input, textarea") ? "Go to the text box" : (control.ariaLabel ?? control.firstChild.textContent);
    const keys = [...document.querySelectorAll("[data-key]")].map((each) => [each.dataset.key, nameOf(each)]);
    keys.push(["Ctrl+Enter", "Submit the form"], ["Esc", "Leave a box, or dismiss a toast"], ["?", "This list"]);
    const rows = keys.map(([key, name]) => element("li", {}, name, element("kbd", {}, key)));
    const close = element("button", { className: "button", onclick: () => dialog.close() }, "Close");
    const dialog = element(
      "dialog",
      { className: "keys", ariaLabel: "Keys", onclose: () => dialog.remove() },
      element("h2", {}, "Keys"),
      element("ul", {}, ...rows),
      close,
    );
    document.body.append(dialog);
    dialog.showModal();
  }

  document.addEventListener("click", ({ target }) => {
    if (target.closest("[data-dismiss]")) dismiss();
    if (target.closest("[data-sign-out]")) signOut();
    if (target.closest("[data-keys]")) showKeys();
    if (target.closest("[data-theme-switch]")) {
      const dark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
      localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
    }
  });

  document.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (target.closest(".xterm")) return;
    // Not on a button: on Cancel, it would submit what the dialog asks about.
    if (key === "Enter" && (event.ctrlKey || event.metaKey) && !target.matches("button")) {
      return target.form?.requestSubmit();
    }
    if (key === "Escape") {
      dismiss();
      return target.blur();
    }
    if (target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "?") return document.querySelector("dialog[open]") || showKeys();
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
