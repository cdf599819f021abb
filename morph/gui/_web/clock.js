// Virtual time and seeded randomness, so that a run does not depend on the machine's load.
// The files of this folder are joined inside one function, which runs before the page's scripts.

// A page may declare its own `Node` or `Event`.
const { Node, Event, Map, Set, Promise, URL, MessageChannel, navigation } = window;
const real = {
  setTimeout: setTimeout.bind(window),
  requestAnimationFrame: requestAnimationFrame.bind(window),
  Date,
  now: performance.now.bind(performance),
  prompt: prompt.bind(window),
};
const EPOCH = Date.UTC(2024, 0, 15, 10);
const FRAME = 16;
const timers = new Map();
let elapsed = 0;
let lastTimer = 0;
let readings = 0;
let allowance = 0; // timers that may still fire for the current event

// The tab's name outlasts a page. It holds how many were loaded, and the time that the last reached.
const isPage = window === top && location.href !== "about:blank";
const [loaded, reached] = (() => {
  try {
    return /^morph (\d+) (\d+)$/.exec(top.name).slice(1).map(Number);
  } catch {
    return [0, 0];
  }
})();
const generation = loaded + (isPage ? 1 : 0);
// Baselines hold the times and numbers that follow from this count, which takes in the empty tab.
const ordinal = generation + 1;
// A later page goes on a little after that, or its time stamps and ids would repeat.
let began = loaded ? reached + 100 : ordinal * 600_000;
let seed = 2463534242 + ordinal * 7919;
let shift = 0;

function setClock(time) {
  elapsed = time;
  if (isPage) window.name = `morph ${generation} ${began + elapsed}`;
}
setClock(0);

// The driver calls this before the page's scripts, if a run is not of the usual kind.
function tune({ version, isShifted }) {
  if (version === 1) began = ordinal * 600_000;
  if (isShifted) [shift, seed] = [3_723_456, seed + 104_729];
}

function now() {
  if (++readings % 1000 === 0) elapsed += 1; // lets a loop that watches the clock end
  return elapsed;
}
const today = () => EPOCH + shift + began + now();

function schedule(callback, delay, repeats, args) {
  const run = typeof callback === "function" ? callback : () => (0, eval)(String(callback));
  const period = Math.max(Math.floor(Number(delay)) || 0, repeats ? 4 : 1);
  timers.set(++lastTimer, { due: elapsed + period, period, repeats, run, args });
  return lastTimer;
}

window.setTimeout = (callback, delay, ...args) => schedule(callback, delay, false, args);
window.setInterval = (callback, delay, ...args) => schedule(callback, delay, true, args);
window.requestAnimationFrame = (callback) =>
  schedule(() => callback(elapsed), FRAME - (elapsed % FRAME), false, []);
window.requestIdleCallback = (callback) =>
  schedule(callback, 1, false, [{ didTimeout: false, timeRemaining: () => 50 }]);
for (const name of ["clearTimeout", "clearInterval", "cancelAnimationFrame", "cancelIdleCallback"])
  window[name] = (id) => void timers.delete(Number(id));

performance.now = now;
Object.defineProperty(Event.prototype, "timeStamp", { get: now });
window.Date = new Proxy(real.Date, {
  construct: (target, args, made) =>
    Reflect.construct(target, args.length ? args : [today()], made),
  apply: () => new real.Date(today()).toString(),
});
real.Date.now = today;

Math.random = () => {
  seed ^= seed << 13; // xorshift
  seed ^= seed >>> 17;
  seed ^= seed << 5;
  return (seed >>> 0) / 2 ** 32;
};
crypto.getRandomValues = (array) => {
  const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  bytes.forEach((_, at) => (bytes[at] = Math.random() * 256));
  return array;
};
if (crypto.randomUUID)
  crypto.randomUUID = () =>
    "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () =>
      Math.floor(Math.random() * 16).toString(16),
    );

// Lets promises and the tasks that are already queued run.
const nextTask = () =>
  new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(0);
  });

// Fires the timers that are due by `end`, in order. `between` is awaited after each.
// The clock stops at the last of them, so a distant timer comes no nearer by itself.
async function advance(end, between) {
  for (; allowance > 0; allowance--) {
    let id, next;
    for (const [key, timer] of timers)
      if (timer.due <= end && !(next?.due <= timer.due)) [id, next] = [key, timer];
    if (!next) break;
    setClock(Math.max(elapsed, next.due));
    if (next.repeats) next.due = elapsed + next.period;
    else timers.delete(id);
    try {
      next.run.apply(window, next.args);
    } catch (error) {
      reportError(error);
    }
    await between();
  }
}
