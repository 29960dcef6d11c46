// Shortcuts. A key presses the element whose data-key names it; the pages work without them.
const TYPING = "textarea, select, input:not([type=radio])";

function move(step) {
  const rows = [...document.querySelectorAll("[data-row]")].filter((row) => row.checkVisibility());
  rows[Math.max(0, rows.indexOf(document.activeElement) + step)]?.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.isComposing) return;
  const chord = event.ctrlKey || event.metaKey || event.altKey;
  if (target.matches(TYPING)) {
    if (key === "Escape") {
      event.preventDefault();
      target.blur();
    } else if (key === "Enter" && chord) target.form.requestSubmit();
    return;
  }
  if (chord || (key === "Enter" && target.matches("a, button, summary"))) return;
  if (key === "j" || key === "k") return move(key === "j" ? 1 : -1);
  // The last, so that a page's own control wins over the header's link.
  const control = [...document.querySelectorAll("[data-key]")].findLast((each) => each.dataset.key === key);
  if (!control || event.repeat) return;
  event.preventDefault();
  control.focus();
  control.click();
});
