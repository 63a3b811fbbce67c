// What cards do by themselves: copying code, and staying unfolded through a redraw.
(() => {
  document.addEventListener("click", ({ target }) => {
    const button = target.closest(".copy");
    if (!button) return;
    const code = button.previousElementSibling;
    // Not `navigator.clipboard`, which a page on plain HTTP lacks. Safari copies only with a selection.
    const write = (event) => {
      event.preventDefault();
      // With its last line break, a command would run as soon as it was pasted.
      event.clipboardData.setData("text/plain", code.textContent.replace(/\n$/, ""));
    };
    getSelection().selectAllChildren(code);
    document.addEventListener("copy", write);
    button.dataset.said = document.execCommand("copy") ? "Copied" : "Not copied";
    document.removeEventListener("copy", write);
    getSelection().removeAllRanges();
    setTimeout(() => delete button.dataset.said, 2000);
  });

  const unfolded = new Set();
  class KeptOpen extends HTMLElement {
    connectedCallback() {
      const details = this.firstElementChild;
      const key = this.getAttribute("key");
      details.open = unfolded.has(key);
      details.ontoggle = () => (details.open ? unfolded.add(key) : unfolded.delete(key));
    }
  }
  customElements.define("kept-open", KeptOpen);
})();
