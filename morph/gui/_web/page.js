// What the driver calls, and the page's ways out, closed or made visible.
// `settings` has `within`, `origins`, `folder`, `patience` and `mostTimers`.

let sentTo = null; // where the page last tried to take the user
let leaving = false;
const pending = new Set(); // work that ends in real time, with its path if it is a request
let deadline = 0;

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
    } else if (!event.destination.sameDocument) leaving = true;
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
// `end` calls `done` when it is over, and `address` gives that of a request.
function awaited(owner, name, end, address) {
  const original = owner?.[name];
  if (!original) return;
  owner[name] = function (...args) {
    const result = original.apply(this, args);
    return end(result, begin(address?.(this, ...args)), this);
  };
}
function begin(address) {
  const work = { path: address && URL.parse(address, document.baseURI)?.pathname };
  const done = () => void pending.delete(work);
  pending.add(work);
  if (!work.path) real.setTimeout(done, settings.patience);
  return done;
}
const isAwaited = ({ path }) =>
  !path || !asked.excepted.some((one) => new RegExp(`^(${one})$`).test(path));
const promised = (result, done) => result.finally(done);
const onEither = (target, types, done) => types.forEach((type) => listen.call(target, type, done));
// The browser may never finish a request whose answer nobody reads.
const readBlob = Response.prototype.blob;
function drain(response) {
  if (!response.bodyUsed && !response.body?.locked) readBlob.call(response.clone()).catch(() => {});
}
const fetched = (result, done) =>
  promised(result, done).then((response) => (real.setTimeout(drain, 10, response), response));
awaited(window, "fetch", fetched, (_, wanted) => wanted?.url ?? String(wanted));
for (const name of ["json", "text", "blob", "arrayBuffer"])
  awaited(Response.prototype, name, promised, (response) => response.url);
for (const name of ["readText", "writeText"]) awaited(window.Clipboard?.prototype, name, promised);
for (const name of ["text", "arrayBuffer"]) awaited(Blob.prototype, name, promised);
for (const name of ["readAsText", "readAsDataURL", "readAsArrayBuffer"])
  awaited(FileReader.prototype, name, (_, done, reader) => onEither(reader, ["loadend"], done));
const opened = new WeakMap(); // each XMLHttpRequest's address
awaited(
  XMLHttpRequest.prototype,
  "open",
  (_, done) => done(),
  (request, _, address) => {
    opened.get(request)?.done?.(); // opening it again drops its request without an event
    opened.set(request, { address: String(address) });
  },
);
awaited(
  XMLHttpRequest.prototype,
  "send",
  (_, done, request) => {
    if (request.readyState === request.DONE) done();
    onEither(request, ["loadend"], (opened.get(request).done = done));
  },
  (request) => opened.get(request).address,
);
// The driver follows a socket's messages. A server may greet, so opening takes a little longer.
window.WebSocket = new Proxy(WebSocket, {
  construct(...given) {
    const socket = Reflect.construct(...given);
    const done = begin();
    onEither(socket, ["open"], () => real.setTimeout(done, 250));
    onEither(socket, ["close"], done);
    return socket;
  },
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
    if (name !== "back" || !placeInHistory()) real.setTimeout(done, 300); // may lead nowhere
  });

if (generation === 1) navigator.clipboard?.writeText("").catch(() => {}); // it outlives the tab

// How many of the application's pages come before this one. An earlier run left an empty one.
const placeInHistory = () =>
  navigation
    .entries()
    .slice(0, navigation.currentEntry?.index ?? 0)
    .filter((entry) => entry.url !== "about:blank").length;

const sleep = (span) => new Promise((resolve) => real.setTimeout(resolve, span));

async function quiet() {
  await nextTask();
  while ([...pending].some(isAwaited) && !leaving && real.now() < deadline) {
    await sleep(2);
    await nextTask();
  }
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
async function settle(wanted) {
  const { event, span, left } = (asked = wanted);
  deadline = real.now() + left;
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
      await frame.contentWindow.__morph?.settle(wanted);
}

function read() {
  if (!mayVisit(location.href)) return {};
  const part = settings.within ? document.querySelector(settings.within) : document.body;
  const root = part ?? (asked.isStarting ? document.body : null); // a login page may lack the part
  const reader = root && new Reader(root, asked.version);
  const windows = reader?.windows ?? [];
  // A script may still use the name that a widget had when messages were numbered as lists.
  if (reader?.hasMessages)
    new Reader(root, 1).windows.forEach(({ widgets }, at) =>
      widgets.forEach(({ name }, place) => (windows[at].widgets[place].former = name)),
    );
  const keys = [document.body, document.documentElement, document, window].some(
    (at) => at && listens(at, KEYS),
  );
  return {
    windows,
    isWhole: root !== part,
    sentTo,
    keys,
    timers: timers.size > 0,
    back: placeInHistory() > 0,
    place: placeInHistory(),
    generation,
    path: location.pathname,
    address: pageAt(location),
    scrolls: overflows(document.scrollingElement ?? document.documentElement) && mindsScrolling(window, document),
  };
}

// Readies an event. It returns the point to use the mouse on, if the event needs it.
function aim(index, kind, value) {
  leaving = false; // a download begins like a navigation
  setClock(elapsed + 1); // some frameworks drop an event that is no later than their last render
  if (kind === "scroll") {
    const box = [...outward(targets[index]?.element)].find(isScrollBox) ?? document.scrollingElement;
    const top = ((box.scrollHeight - box.clientHeight) * value) / 100;
    return void box.scrollTo({ top, behavior: "instant" });
  }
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
    tune,
    read,
    aim,
    settle,
    element: (index) => targets[index].element,
    async snapshot(wanted) {
      await settle(wanted);
      // A page that is on its way out is not the one to read, unless it stays after all.
      if (leaving) await sleep(1000);
      leaving = false;
      return JSON.stringify(read());
    },
  },
});
