// What the driver calls, and the page's ways out, closed or made visible.
// `settings` has `within`, `origins`, `folder`, `patience` and `mostTimers`.

let sentTo = null; // where the page last tried to take the user
let leaving = false;
let pending = 0;

function mayVisit(address) {
  const url = new URL(address, location.href);
  if (url.protocol === "file:")
    return Boolean(settings.folder) && url.href.startsWith(settings.folder);
  return (
    url.protocol === "javascript:" ||
    url.href === "about:blank" ||
    settings.origins.includes(url.origin)
  );
}

// Two versions of an application lie at different addresses, which must not tell them apart.
const outside = (address) => (address.startsWith("file:") ? address.split("/").pop() : address);

function failed(error, fallback) {
  const [name, message] =
    error instanceof Object && "message" in error
      ? [error.name, error.message]
      : ["Error", fallback];
  const frames = String(error?.stack ?? "")
    .split("\n")
    .filter((line) => /^\s+at .*:\/\//.test(line));
  window.__morphFailed?.(JSON.stringify([String(name), String(message), frames.slice(0, 4)]));
}
listen.call(window, "error", (event) => {
  // The browser reports this notice as an error, though no code has failed.
  if (event instanceof ErrorEvent && !event.message.includes("ResizeObserver loop"))
    failed(event.error, event.message);
});
listen.call(window, "unhandledrejection", (event) => failed(event.reason, String(event.reason)));

// A dialog stops all scripts, so the page as it stands travels in the dialog's message.
function ask(kind, message, value) {
  const page = (window.top.__morph ?? window.__morph).read();
  return real.prompt(
    JSON.stringify({ kind, message: String(message ?? ""), value: String(value ?? ""), page }),
  );
}
window.alert = (message) => void ask("alert", message);
window.confirm = (message) => ask("confirm", message) !== null;
window.prompt = (message, value) => ask("prompt", message, value);
window.print = () => {};

// A second tab would stop this one from drawing. The page gets a window that nobody sees.
window.open = (address, target) => {
  if (address && ["_self", "_top"].includes(target)) return (location.assign(address), window);
  sentTo = outside(new URL(address || "about:blank", location.href).href);
  const frame = Object.assign(document.createElement("iframe"), { hidden: true });
  return document.documentElement.appendChild(frame).contentWindow;
};

if (window === top) {
  listen.call(navigation, "navigate", (event) => {
    if (event.downloadRequest !== null || !mayVisit(event.destination.url)) {
      if (event.downloadRequest === null) sentTo = outside(event.destination.url);
      event.preventDefault();
    }
  });
  listen.call(window, "beforeunload", () => (leaving = true));
}
// One tab is read, so links and forms open in that one.
function keepInTab({ target }) {
  const opener = target.closest?.("a[href], form");
  const name = opener?.getAttribute("target") ?? document.querySelector("base[target]")?.target;
  const isFrame = /^_(self|top|parent)$/.test(name) || window[name]?.top === top;
  if (opener && name && !isFrame) opener.setAttribute("target", "_top");
}
for (const type of ["click", "submit"]) listen.call(window, type, keepInTab, true);

// Work that ends in real time, and that a snapshot must wait for.
function awaited(owner, name, end) {
  const original = owner?.[name];
  if (!original) return;
  owner[name] = function (...args) {
    const result = original.apply(this, args);
    pending++;
    let open = true;
    const done = () => void (open && pending--, (open = false));
    real.setTimeout(done, settings.patience); // a long poll never ends
    return end(result, done, this);
  };
}
const promised = (result, done) => result.finally(done);
const onEither = (target, types, done) => types.forEach((type) => listen.call(target, type, done));
awaited(window, "fetch", promised);
for (const name of ["json", "text", "blob", "arrayBuffer"])
  awaited(Response.prototype, name, promised);
for (const name of ["readText", "writeText"]) awaited(window.Clipboard?.prototype, name, promised);
awaited(XMLHttpRequest.prototype, "send", (result, done, request) => {
  if (request.readyState === request.DONE) done();
  onEither(request, ["loadend"], done);
});
awaited(
  IDBFactory.prototype,
  "open",
  (request, done) => (onEither(request, ["success", "error"], done), request),
);
awaited(
  IDBDatabase.prototype,
  "transaction",
  (work, done) => (onEither(work, ["complete", "abort"], done), work),
);
for (const name of ["back", "forward", "go"])
  awaited(History.prototype, name, (result, done) => {
    onEither(window, ["popstate"], done);
    real.setTimeout(done, 300); // there may be nowhere to go
  });

if (generation === 1) navigator.clipboard?.writeText("").catch(() => {}); // it outlives the tab

async function quiet() {
  do {
    await nextTask();
    if (pending) await new Promise((resolve) => real.setTimeout(resolve, 2));
  } while (pending && !leaving);
}

function finishAnimations() {
  let found = false;
  for (const animation of document.getAnimations()) {
    if (animation.playState !== "running") continue;
    if (animation.effect?.getComputedTiming().endTime === Infinity) {
      animation.pause();
      animation.currentTime = 0;
    } else {
      animation.finish();
      found = true;
    }
  }
  return found;
}

const nextFrame = () =>
  new Promise((resolve) => {
    real.requestAnimationFrame(resolve);
    real.setTimeout(resolve, settings.patience / 2); // a page that is out of sight draws none
  });

// Runs what an event set off, with the timers of the next `span` milliseconds.
// Doing so again for the same event lets no more time pass.
let [settled, end] = [null, 0];
async function settle(event, span) {
  if (settled !== event) [settled, end, allowance] = [event, ++elapsed + span, settings.mostTimers];
  for (let round = 0; round < 4; round++) {
    await quiet();
    await advance(end, quiet);
    // Hover, observers and the ends of transitions are all delivered with a frame.
    finishAnimations();
    await nextFrame();
    await quiet();
    if (!finishAnimations() && ![...timers.values()].some((timer) => timer.due <= end)) break;
  }
  for (const frame of document.querySelectorAll("iframe"))
    if (frame.contentDocument && shows(frame))
      await frame.contentWindow.__morph?.settle(event, span);
}

function read() {
  if (!mayVisit(location.href)) return {};
  const root = settings.within ? document.querySelector(settings.within) : document.body;
  const windows = root ? new Reader(root).windows : [];
  const keys = [document.body, document.documentElement, document, window].some(
    (at) => at && listens(at, KEYS),
  );
  return {
    windows,
    sentTo,
    keys,
    timers: timers.size > 0,
    back: navigation.currentEntry?.index > 0,
  };
}

// Readies an event. It returns the point to use the mouse on, if the event needs it.
function aim(index, kind, value) {
  leaving = false; // a download begins like a navigation
  elapsed++; // some frameworks drop an event that is no later than their last render
  if (index === null) return document.activeElement?.blur(); // a key for the page as a whole
  const { element, parts } = targets[index];
  if (kind === "close") return element.requestClose ? element.requestClose() : element.close();
  if (kind === "type" || kind === "key") {
    if (element.getRootNode().activeElement === element) return null;
    element.focus();
    // As if the user had clicked behind the text, unless the page has selected some.
    if (
      typeof element.selectionStart === "number" &&
      element.selectionStart === element.selectionEnd
    )
      element.selectionStart = element.value.length;
    return null;
  }
  if (kind === "select") {
    element.focus();
    if (element.options) {
      const option = [...element.options].filter((one) => !one.hidden)[value];
      if (option.selected && !element.multiple) return null;
      option.selected = !option.selected;
    } else {
      // React notices a change only through the prototype's setter.
      const { set } = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(element), "value");
      set.call(
        element,
        (PICKED[element.type] ?? VALID[element.type] ?? sliderSteps(element))[value],
      );
    }
    for (const type of ["input", "change"])
      element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
    return null;
  }
  const point = (parts?.has(value) && pointOf(parts.get(value), true)) || pointOf(element, true);
  if (!point || !Array.isArray(value)) return point;
  const box = element.getBoundingClientRect();
  return [
    point[0] + (box.width * (value[0] - 50)) / 100,
    point[1] + (box.height * (value[1] - 50)) / 100,
  ];
}

Object.defineProperty(window, "__morph", {
  value: {
    listeners,
    read,
    aim,
    settle,
    async snapshot(event, span) {
      await settle(event, span);
      return JSON.stringify(read());
    },
  },
});
