// The Diff tab: fetches lines as they come near, and keeps a person's comments and last look in this browser.
(() => {
  const one = (selector, within = document) => within.querySelector(selector);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const { element: make, tooLong } = pinard;
  const files = new Map();
  let facts;

  const stored = (name) => JSON.parse(localStorage.getItem(`review ${name} ${facts.key}`));
  const store = (name, value) => localStorage.setItem(`review ${name} ${facts.key}`, JSON.stringify(value));

  const waiting = new Map();
  let tickets = 0;
  pinard.answerReview = (ticket, answer) => waiting.get(ticket)?.(answer);
  function ask(want, fields) {
    if (tooLong(fields)) return { error: "That is too long to send at once." };
    if (window.did_handshake && !socket.connected) return { error: "Pinard is not connected." };
    const ticket = ++tickets;
    return new Promise((resolve) => {
      waiting.set(ticket, resolve);
      setTimeout(resolve, 40000, { error: "Pinard did not answer." });
      emitEvent("review", { ticket, want, ...fields });
    }).finally(() => waiting.delete(ticket));
  }

  // Lines

  const near = new Set();
  const linesOf = (file) => one(".diff-lines", file);
  const isWhole = (file) => one("[data-whole]", file)?.ariaPressed === "true";
  const watcher = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) isIntersecting ? near.add(target) : near.delete(target);
    loadNear();
  }, { rootMargin: "1200px" });

  let loading = false;
  async function loadNear() {
    const due = [...near].filter((file) => file.open && !linesOf(file).firstChild).slice(0, facts?.mostPaths ?? 0);
    if (loading || !due.length) return;
    loading = true;
    await load(due);
    loading = false;
    loadNear();
  }

  async function load(wanted, start = 0) {
    const whole = isWhole(wanted[0]);
    const { parts, error } = await ask("lines", { paths: wanted.map((file) => file.dataset.path), start, whole });
    // An answer has as many of the files as fit.
    for (const [index, file] of wanted.slice(0, parts?.length).entries()) {
      const lines = linesOf(file);
      // Another answer may have overtaken this one.
      const due = one("[data-more]", lines)?.dataset.more ?? (lines.firstChild ? -1 : 0);
      if (isWhole(file) !== whole || Number(due) !== start) continue;
      all(":scope > :not(.diff-part)", lines).forEach((foot) => foot.remove());
      if (parts) lines.insertAdjacentHTML("beforeend", parts[index]);
      else {
        const again = make("button.button", {}, "Try again");
        again.dataset.more = start;
        lines.append(make("p.diff-remark.diff-trouble", { role: "alert" }, error), again);
      }
    }
    placeNotes();
    placeComments();
  }

  async function goTo(file, find) {
    if (!file) return;
    if (file.hidden) filter((one(".review-tree input").value = ""));
    file.open = true;
    if (!linesOf(file).firstChild) await load([file]);
    const target = find?.();
    (target ?? file).scrollIntoView({ block: target ? "center" : "start" });
  }

  function filter(typed) {
    const words = typed.toLowerCase().split(/\s+/);
    for (const link of all(".review-tree a")) {
      const file = document.getElementById(link.hash.slice(1));
      link.hidden = file.hidden = !words.every((word) => file.dataset.path.toLowerCase().includes(word));
    }
  }

  // Puts it under its line or, if that is not on the page, at the top of its file. False if neither is.
  function place(element, file, row) {
    if (!file) return false;
    if (row && !row.nextElementSibling?.matches(".diff-notes")) row.after(make("div.diff-notes"));
    const holder = row?.nextElementSibling ?? one(".diff-notes", file);
    if (element.parentNode !== holder) holder.append(element);
    return true;
  }

  const copies = new Map();
  function placeNotes() {
    for (const [note, copy] of copies) if (!note.isConnected) copy.remove(), copies.delete(note);
    for (const note of all(".review-notes > a")) {
      if (!copies.has(note)) {
        copies.set(note, make("div.review-note", {}, ...note.cloneNode(true).children));
        copies.get(note).dataset.tone = note.dataset.tone;
      }
      const file = files.get(note.dataset.path);
      note.classList.toggle("placed", place(copies.get(note), file, file && one(`[data-new="${note.dataset.line}"]`, file)));
    }
  }

  // What is new

  let fresh = new Set();
  let lastLook;
  async function look() {
    if (!facts.current) return;
    if (document.hidden) return document.addEventListener("visibilitychange", look, { once: true });
    const [seen, visit] = [stored("look"), `review look ${facts.key} ${facts.head}`];
    // A difference is a look only for someone who has seen what it starts from.
    if (seen !== facts.head && (!facts.since || facts.since === seen)) {
      store("look", facts.head);
      // What was new stays marked in this tab, through a reload.
      sessionStorage.setItem(visit, seen ?? "");
    }
    const since = sessionStorage.getItem(visit);
    if (facts.since || !since) return;
    lastLook = await ask("news", { since });
    fresh = new Set(lastLook.paths);
    showNews();
  }

  // Anyone can link to a difference, the agent too. It stands for the whole only to one who saw the rest.
  const readAll = make("a.button", {}, "Read all of it to approve");
  function guardApprove() {
    const approve = one(".review-approve form");
    if (!approve || !facts.since) return;
    approve.hidden = ![facts.head, facts.since].includes(stored("look"));
    readAll.href = `?commit=${facts.head}`;
    if (!approve.hidden) readAll.remove();
    else if (!readAll.isConnected) approve.after(readAll);
  }

  function showNews() {
    for (const path of fresh) {
      const file = files.get(path);
      for (const each of file ? [file, one(`.review-tree [href="#${file.id}"]`)] : []) each?.classList.add("fresh");
    }
    const link = one("[data-last-look]");
    if (!link?.hidden || !lastLook) return;
    link.hidden = false;
    if (lastLook.error) Object.assign(link, { textContent: "Cannot tell what is new", title: lastLook.error });
    else if (!lastLook.count) link.textContent = "Nothing new";
    else Object.assign(link, { href: lastLook.address }).append(make("span.count", {}, `${lastLook.count}`));
  }

  // Comments. Each change is made to what is stored, so that two tabs do not undo each other's.

  const comments = () => (facts.steers && stored("comments")) || [];
  const written = () => comments().filter(({ text }) => text.trim());
  const keep = (comment) => store("comments", [...comments().filter(({ id }) => id !== comment.id), comment]);
  const drop = (test) => store("comments", comments().filter((comment) => !test(comment)));
  const boxes = new Map();
  let fates = {};

  async function followComments() {
    placeComments();
    if (!comments().length) return;
    const answer = await ask("fates", { comments: comments().map((each) => ({ ...each, text: "", code: "" })) });
    fates = answer.fates ?? fates;
    placeComments();
  }

  function rowOf(comment) {
    // A line of the commit that a difference starts from is on its old side.
    const old = comment.removed || comment.version === facts.base;
    const own = comment.version === (old ? facts.base : facts.head);
    const { path, line } = own ? { path: comment.path, line: comment.place.line } : fates[comment.id] ?? {};
    const file = files.get(path ?? comment.path);
    const row = file && one(`[data-${old ? "old" : "new"}="${line}"]`, file);
    return [file, row && one("code", row).textContent === comment.code ? row : null];
  }

  function placeComments() {
    if (!facts?.steers) return;
    const now = comments();
    for (const [id, box] of boxes) if (!now.some((comment) => comment.id === id)) box.remove(), boxes.delete(id);
    for (const comment of now) {
      if (!boxes.has(comment.id)) boxes.set(comment.id, commentBox(comment));
      const box = boxes.get(comment.id);
      const [file, row] = rowOf(comment);
      if (box.elements[0].value !== comment.text) box.elements[0].value = comment.text;
      one("p.text", box).textContent = comment.text;
      one(".review-warning", box).textContent = fates[comment.id]?.warning ?? "";
      one("pre", box).hidden = Boolean(row);
      // One whose file has left the diff stands above all the files.
      if (!place(box, file, row) && !box.isConnected) one("review-files").prepend(box);
    }
    const unsent = written().length;
    one("[data-request] .count").textContent = unsent || "";
    const approve = one(".review-approve form");
    if (unsent) approve?.setAttribute("data-confirm", "Your comments have not been sent. This merges the change as it is.");
    else approve?.removeAttribute("data-confirm");
    one(".review-drafts").replaceChildren(...written().map((comment) => make(
      "button",
      { type: "button", onclick: () => (toggleRequest(), showComment(comment)) },
      make("code", {}, `${comment.path}:${comment.place.line}`),
      make("span", {}, comment.text),
      make("small.review-warning", {}, fates[comment.id]?.warning ?? ""),
    )));
  }

  function showComment(comment) {
    const [file] = rowOf(comment);
    return file ? goTo(file, () => boxes.get(comment.id)) : boxes.get(comment.id).scrollIntoView({ block: "center" });
  }

  function commentBox(comment) {
    const text = make("textarea", { rows: 3, ariaLabel: "Comment", placeholder: "What should change here?" });
    const edit = (editing) => {
      box.classList.toggle("editing", editing);
      placeComments();
      if (editing) text.focus();
    };
    const remove = () => (drop(({ id }) => id === comment.id), placeComments());
    const box = make(
      "form.review-comment",
      { onsubmit: () => (text.value.trim() ? edit(false) : remove()) },
      make("small", {}, `Your draft, on ${comment.path}:${comment.place.line}`),
      make("small.review-warning"),
      make("pre", {}, comment.code),
      make("p.text"),
      text,
      make(
        "div.buttons",
        {},
        make("button.button.quiet", { type: "button", onclick: remove }, "Delete"),
        make("button.button.quiet.edit", { type: "button", onclick: () => edit(true) }, "Edit"),
        make("button.button.primary", {}, "Add comment"),
      ),
    );
    text.oninput = () => keep({ ...comment, text: text.value });
    box.classList.toggle("editing", !comment.text);
    return box;
  }

  function addComment(row) {
    if (comments().length >= facts.mostComments) {
      return toggleRequest(`A request has at most ${facts.mostComments} comments. Send these first.`);
    }
    const { path, oldPath } = row.closest(".diff-file").dataset;
    const removed = !row.dataset.new;
    const id = `${Date.now()} ${Math.random()}`;
    const place = { path: removed ? oldPath : path, line: Number(row.dataset.new || row.dataset.old) };
    const version = removed ? facts.base : facts.head;
    keep({ id, version, removed, place, path, code: one("code", row).textContent, text: "" });
    // The page may be behind the newest commit already.
    followComments();
    boxes.get(id).elements[0].focus();
  }

  function toggleRequest(trouble = "") {
    const form = one(".review-request");
    form.hidden = !form.hidden && !trouble;
    one("[role=alert]", form).textContent = trouble;
    placeComments();
    if (!form.hidden) one("textarea", form).focus();
  }

  async function sendRequest(form) {
    const [button, overall, send] = [one(".primary", form), one("textarea", form), one(".review-send")];
    if (button.ariaBusy || one("[aria-busy]", send)) return;
    const [sent, words] = [written(), overall.value];
    button.ariaBusy = "true";
    const { action, text, error } = await ask("message", { comments: sent, overall: words });
    button.ariaBusy = null;
    if (error) return toggleRequest(`Not sent. ${error}`);
    // The hidden form could not say so itself.
    if (tooLong(text)) return toggleRequest("Not sent. That is too long to send at once.");
    send.dataset.action = action;
    send.elements.text.value = text;
    // Called once the message was accepted. Whatever has been typed since then stays.
    send.elements.text.oninput = () => {
      drop(({ id, text }) => sent.some((each) => each.id === id && each.text === text));
      if (overall.value === words) store("overall", (overall.value = ""));
      form.hidden = true;
      placeComments();
    };
    send.requestSubmit();
  }

  // The page

  function fitUnderHeadings() {
    let top = 0;
    for (let each = one("nav.tabs"); each; each = each.parentElement) {
      const style = getComputedStyle(each);
      if (style.position === "sticky") top = Math.max(top, parseFloat(style.top) + each.offsetHeight);
    }
    one(".review").style.setProperty("--under", `${top}px`);
  }

  function clicked(event) {
    const at = (selector) => event.target.closest(selector);
    const file = at(".diff-file");
    if (at(".diff-line > button")) addComment(at(".diff-line"));
    else if (at("[data-request]")) toggleRequest();
    else if (at("[data-more]")) {
      at("[data-more]").disabled = true;
      load([file], Number(at("[data-more]").dataset.more));
    } else if (at("[data-whole]")) {
      at("[data-whole]").ariaPressed = !isWhole(file);
      linesOf(file).replaceChildren();
      file.open = true;
      loadNear();
    } else if (at(".review-tree a")) {
      event.preventDefault();
      goTo(document.getElementById(at("a").hash.slice(1)));
    } else if (at(".review-notes > a")) {
      event.preventDefault();
      const note = at("a");
      goTo(files.get(note.dataset.path), () => copies.get(note));
    }
  }

  function start() {
    const review = one(".review");
    const watch = (selector, act) => new MutationObserver(act).observe(one(selector), { childList: true });
    review.addEventListener("click", clicked);
    review.addEventListener("toggle", loadNear, true);
    one(".review-tree input").oninput = ({ target }) => filter(target.value);
    one(".review-tree").open = innerWidth > 900;
    new ResizeObserver(fitUnderHeadings).observe(document.body);
    watch(".review-notes", placeNotes);
    watch(".review-views", showNews);
    watch(".review-tree nav", showNews);
    look();
    if (!facts.steers) return;
    const form = one(".review-request");
    const overall = one("textarea", form);
    overall.value = stored("overall") ?? "";
    overall.oninput = () => store("overall", overall.value);
    form.onsubmit = () => void sendRequest(form);
    watch(".review-approve", () => (guardApprove(), placeComments()));
    guardApprove();
    watch(".review-news", followComments);
    addEventListener("storage", placeComments);
    followComments();
  }

  customElements.define("review-start", class extends HTMLElement {
    connectedCallback() {
      if (facts) return;
      facts = JSON.parse(this.getAttribute("facts"));
      // Not before the rest of the page is drawn.
      queueMicrotask(start);
    }
  });
  customElements.define("review-files", class extends HTMLElement {
    connectedCallback() {
      for (const file of all(".diff-file", this)) {
        files.set(file.dataset.path, file);
        watcher.observe(file);
      }
      queueMicrotask(() => (placeNotes(), placeComments()));
    }
  });

  // As with other drafts, they must not wait for the next person at this browser.
  document.addEventListener("click", ({ target }) => {
    if (!target.closest("[data-sign-out]")) return;
    for (const key of Object.keys(localStorage)) if (/^review (comments|overall) /.test(key)) localStorage.removeItem(key);
  });
})();
