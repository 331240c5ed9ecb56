// What the page adds to textual-serve's terminal: its key, and the input that a browser would keep or lose.
const terminal = document.getElementById("terminal");
const TOUCH_PIXELS_A_STEP = 48;
let socket = null;

terminal.dataset.fontSize = innerWidth < 500 ? 14 : 15;

// The terminal measures its cells as it starts. With a stand-in font, the first resize would find them too small.
const start = window.onload;
window.onload = (event) => document.fonts.load('15px "Roboto Mono"').finally(() => start(event));

// Where the pixel ratio is emulated, this observer reports a wrong size, and the terminal is drawn far too large.
const observe = ResizeObserver.prototype.observe;
ResizeObserver.prototype.observe = function (target, options) {
  if (!String(options?.box).includes("device-pixel")) observe.call(this, target, options);
};

// Cookies are shared by every port of a host name, and this storage is not. The socket needs both.
if (location.hash) localStorage.setItem("key", location.hash.slice(1));
history.replaceState(null, "", "./");
const address = new URL("socket", location.href);
address.protocol = address.protocol.replace("http", "ws");
terminal.dataset.sessionWebsocketUrl = address.href;

window.WebSocket = class extends WebSocket {
  constructor(url) {
    super(url, [localStorage.getItem("key") || "none"]);
    socket = this;
    this.addEventListener("message", (event) => {
      if (event.data !== '["roll call"]') return;
      event.stopImmediatePropagation();
      send("here");
    });
  }
};

function send(...message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

// Nothing counts as read while another tab or window is in front.
function tellFocus() {
  send(document.hasFocus() && !document.hidden ? "focus" : "blur");
}
document.addEventListener("visibilitychange", tellFocus);
window.addEventListener("focus", tellFocus);
window.addEventListener("blur", tellFocus);

new MutationObserver(() => {
  if (document.body.classList.contains("-closed")) {
    document.querySelector("#ended button").focus();
  } else if (document.body.classList.contains("-first-byte") && !terminal.dataset.hasBegun) {
    terminal.dataset.hasBegun = "yes";
    document.querySelector(".xterm-helper-textarea").focus();
    tellFocus();
  }
}).observe(document.body, { attributes: true });
document.querySelector("#ended button").addEventListener("click", () => location.reload());

// The keys of a text field, as a terminal would send them. On a Mac they take the command key.
const WITH_CONTROL = { a: "\x1b[97;6u", backspace: "\x17", delete: "\x1b[3;5~" };
const WITH_COMMAND = { a: WITH_CONTROL.a, c: "\x03", x: "\x1b[120;9u", z: "\x1a", backspace: "\x15" };
const REDO = "\x1b[121;9u";

function usualMeaning(event) {
  const key = event.key.toLowerCase();
  if (event.shiftKey && key === "enter" && !event.isComposing) return "\n";
  if (event.shiftKey && key === "z" && (event.ctrlKey || event.metaKey)) return REDO;
  if (event.altKey && !event.ctrlKey && key === "backspace") return WITH_CONTROL.backspace;
  if (event.metaKey) return WITH_COMMAND[key];
  if (event.ctrlKey && !event.altKey) return WITH_CONTROL[key]; // With both it is AltGr, which types a letter.
}

window.addEventListener("keydown", (event) => {
  const meaning = usualMeaning(event);
  if (event.ctrlKey && event.key.toLowerCase() === "v") {
    event.stopPropagation(); // The browser then pastes, and the terminal takes that as a paste.
  } else if (meaning) {
    event.stopPropagation();
    event.preventDefault();
    send("stdin", meaning);
  }
}, true);

const BUTTONS = { esc: "\x1b", tab: "\t", up: "\x1b[A", down: "\x1b[B", line: "\n" };
for (const button of document.querySelectorAll("#keys button")) {
  button.addEventListener("mousedown", (event) => event.preventDefault()); // Or the phone's keyboard would close.
  button.addEventListener("click", () => send("stdin", BUTTONS[button.dataset.key]));
}

// A finger turns the wheel. The terminal then tells the app, as it does for a mouse.
let touchedAt = 0;
terminal.addEventListener("touchstart", (event) => { touchedAt = event.touches[0].clientY; }, true);
terminal.addEventListener("touchmove", (event) => {
  if (event.touches.length > 1) return;
  event.preventDefault();
  event.stopPropagation();
  const { clientX, clientY } = event.touches[0];
  while (Math.abs(touchedAt - clientY) >= TOUCH_PIXELS_A_STEP) {
    const direction = Math.sign(touchedAt - clientY);
    const wheel = { clientX, clientY, deltaY: direction, deltaMode: WheelEvent.DOM_DELTA_LINE, bubbles: true };
    event.target.dispatchEvent(new WheelEvent("wheel", wheel));
    touchedAt -= direction * TOUCH_PIXELS_A_STEP;
  }
}, { capture: true, passive: false });
