// Keys press the page's own buttons, so the server still decides what may be done.
const KEYS = { " ": ["Play", "Pause"], ArrowLeft: ["Step back"], ArrowRight: ["Step forward"], Home: ["Reset the view"] };

function press(labels) {
  const buttons = [...document.querySelectorAll("button")];
  buttons.find((each) => labels.includes(each.textContent.trim()) && each.checkVisibility())?.click();
}

addEventListener("keydown", (event) => {
  const at = event.target;
  if (event.altKey || event.ctrlKey || event.metaKey || at.matches("[aria-haspopup]")) return;
  const isTyping = at.matches("input:not([type=checkbox])");
  if (event.key === "Enter" && at.matches("input")) {
    setTimeout(() => press(["Enrol"]), 150); // viser holds the last change back for a moment
  } else if (event.key in KEYS && !isTyping && !(event.key === " " && at.matches("input, button:focus-visible"))) {
    event.preventDefault();
    event.stopImmediatePropagation(); // or viser would turn the camera too
    press(KEYS[event.key]);
  }
}, true);

// A button that was clicked keeps the focus, and Space would then press it again.
addEventListener("pointerup", (event) => setTimeout(() => event.target.closest?.("button")?.blur()));
