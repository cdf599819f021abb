// What a user can see and get at, and which gestures the page listens for.

const listeners = new WeakMap();
const listen = EventTarget.prototype.addEventListener;
EventTarget.prototype.addEventListener = function (type, ...rest) {
  const target = this ?? window;
  if (!listeners.has(target)) listeners.set(target, new Set());
  listeners.get(target).add(type);
  return listen.call(target, type, ...rest);
};

const CLICKS = ["click", "mousedown", "mouseup", "pointerdown", "pointerup"];
const KEYS = ["keydown", "keyup", "keypress"];
const DROPS = ["drop", "dragover"];
const HOVERS = ["mouseenter", "mouseover", "pointerenter", "pointerover"];

const styleOf = (element, part) =>
  element.ownerDocument.defaultView.getComputedStyle(element, part);
const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;

function* outward(element) {
  for (let at = element; at; at = parentOf(at)) yield at;
}

function listens(target, types) {
  const keys = Object.keys(target);
  // React listens for everything at its root, and keeps the real handlers in props.
  if (keys.some((key) => key.startsWith("_reactListening"))) return false;
  const props = target[keys.find((key) => key.startsWith("__reactProps"))] ?? {};
  const handled = Object.keys(props).map((name) => name.toLowerCase().replace("double", "dbl"));
  const view = target.ownerDocument?.defaultView ?? window;
  const heard = view.__morph?.listeners.get(target);
  return types.some((t) => heard?.has(t) || target[`on${t}`] || handled.includes(`on${t}`));
}

// Whether the event would reach a listener as it bubbles. Nearly every page listens for clicks
// on the document, so `whole` says whether that counts.
function heard(element, types, whole) {
  const page = element.ownerDocument;
  const outer = [page.body, page.documentElement, page, page.defaultView];
  const inner = [...outward(element)].filter((at) => !outer.includes(at));
  return [...inner, ...(whole ? outer : [])].some((at) => at && listens(at, types));
}

const shows = (element) => element.checkVisibility({ visibilityProperty: true });

function usable(element) {
  if (element.matches(":disabled")) return false;
  return ![...outward(element)].some((at) => at.inert || at.ariaDisabled === "true");
}

// Where on `element` a click would land on it, in its own frame's coordinates.
function exposed(element) {
  for (const box of element.getClientRects())
    for (const [across, down] of [
      [0.5, 0.5],
      [0.1, 0.5],
      [0.9, 0.5],
      [0.5, 0.1],
      [0.5, 0.9],
    ]) {
      const [x, y] = [box.left + box.width * across, box.top + box.height * down];
      const hit = element.getRootNode().elementFromPoint(x, y);
      for (const at of outward(hit)) {
        if (at === element) return [x, y];
        if (roleOf(at)) break; // another control, inside this element
      }
    }
  return null;
}

// The point in the tab to click for `element`, or null if something covers it.
// It scrolls if it must, and back again unless it may `stay`.
function pointOf(element, stay) {
  let point = exposed(element);
  if (!point) {
    const places = [...outward(element)].map((at) => [at, at.scrollLeft, at.scrollTop]);
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    point = exposed(element);
    if (!stay)
      for (const [at, left, top] of places) at.scrollTo({ left, top, behavior: "instant" });
  }
  const frame = element.ownerDocument.defaultView.frameElement;
  if (point && frame) {
    const middle = pointOf(frame, stay);
    const box = frame.getBoundingClientRect();
    return (
      middle && [
        point[0] + middle[0] - box.width / 2 + frame.clientLeft,
        point[1] + middle[1] - box.height / 2 + frame.clientTop,
      ]
    );
  }
  // A styled checkbox is often hidden behind its label.
  for (const label of element.labels ?? []) point ??= shows(label) ? pointOf(label, stay) : null;
  return point;
}

// Whether the page seems to do something when it, or a box in it, is scrolled.
let observesScrolling = false;
const observe = IntersectionObserver.prototype.observe;
IntersectionObserver.prototype.observe = function (target) {
  observesScrolling = true;
  return observe.call(this, target);
};
const overflows = (box) => box.scrollHeight > box.clientHeight + 1;
const isScrollBox = (at) =>
  at !== document.body &&
  at !== document.documentElement &&
  /auto|scroll/.test(styleOf(at).overflowY) &&
  overflows(at);
const mindsScrolling = (...boxes) =>
  observesScrolling || boxes.some((box) => listens(box, ["scroll", "scrollend"]));

// Libraries that drag with plain mouse events show that only by the cursor.
const isDraggable = (element) =>
  element.closest("[draggable=true]") || /^(grab|move)$/.test(styleOf(element).cursor);

// A selector for the elements that reveal something while the mouse is over them.
function hoverSelector() {
  const found = [];
  const scan = (rules) => {
    for (const rule of rules) {
      if (rule.cssRules) scan(rule.cssRules);
      if (!rule.selectorText?.includes(":hover")) continue;
      if (!(rule.style.display || rule.style.visibility || rule.style.opacity)) continue;
      for (const [, start] of rule.selectorText.matchAll(/(?:^|,)([^,()]+?):hover\s*[^\s,:]/g))
        found.push(start);
    }
  };
  for (const sheet of document.styleSheets)
    try {
      scan(sheet.cssRules);
    } catch {} // a sheet from another origin is closed to scripts
  return `:is(${found.join(",")})`;
}
