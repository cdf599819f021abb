// The page as windows of widgets.
//
// It follows what is shown and not the markup: wrappers vanish, and adjacent text is joined.

const GROUPS = {
  UL: "list",
  OL: "list",
  LI: "item",
  TABLE: "table",
  TR: "row",
  TD: "cell",
  TH: "cell",
};

// Lists of flash messages and form errors come and go, so they are numbered apart from the rest.
const MESSAGES = /(^|[\s_-])(flash|message|alert|notice|notification|toast|error)(e?s|list)?($|[\s_-])/i;
const isMessages = (list) =>
  list.closest("[role=alert], [role=status]") ||
  [list, list.parentElement].some((at) => at !== document.body && MESSAGES.test(at?.className));

let asked = { version: Infinity, excepted: [] }; // what the driver last asked a snapshot for
let targets = []; // by widget: its element, and its parts by their text

// Which page an address means. A query or an anchor stays on the page, unlike a route after "#".
const pageAt = ({ host, pathname, hash }) => host + pathname + (/^#[/!]/.test(hash) ? hash : "");

// What a picture stands for, in words.
function iconOf(element) {
  if (element.tagName === "IMG") return element.alt;
  if (element.tagName !== "svg" && element.role !== "img") return "";
  return element.ariaLabel ?? element.querySelector(":scope > title")?.textContent ?? "";
}

class Reader {
  windows = [];
  hoverable = hoverSelector();
  hovered = new Set();
  scrolled = new Set();
  hasMessages = false;

  // `names` is the version of the rules by which widgets are named.
  constructor(root, names) {
    this.names = names;
    targets = [];
    this.open(root, document.title, "main");
  }

  open(element, title, name) {
    const outer = [this.window, this.scope, this.run];
    const visible = name === "main" || shows(element);
    const modal = visible && element.matches(":modal, [aria-modal=true]");
    const target = element.tagName === "DIALOG" ? targets.push({ element }) - 1 : null;
    this.window = { name, title, visible, modal, target, widgets: [] };
    this.windows.push(this.window);
    [this.scope, this.run] = [{ path: () => [], words: [], counts: {}, element }, []];
    this.inside(element);
    this.flush();
    [this.window, this.scope, this.run] = outer;
  }

  // A closed dialog is read as it would look if it were opened.
  shows(element) {
    return !this.window.visible || shows(element);
  }

  inside(element) {
    for (const node of childrenOf(element)) {
      if (node.nodeType === Node.ELEMENT_NODE) this.element(node);
      else if (node.nodeType === Node.TEXT_NODE && styleOf(element).visibility === "visible")
        this.run.push([element, node.data]);
    }
  }

  element(element) {
    const style = styleOf(element);
    const role = roleOf(element);
    const isChoice = role === "check box" || role === "radio button";
    if (isDialog(element)) {
      const title =
        captionOf(element) || tidy(element.querySelector("h1, h2, h3, h4, h5")?.textContent);
      return this.open(element, title, title || ownId(element) || "dialog");
    }
    if (asked.version > 1 && this.scope.kind === "cell" && shows(element))
      this.scope.icons.push(iconOf(element));
    if (style.display === "none" || style.opacity === "0" || (role && !this.shows(element))) {
      const stands = shows(element) || [...(element.labels ?? [])].some(shows);
      if (!(isChoice && stands)) return;
    }
    if (element.tagName === "NOSCRIPT") return;
    const isInline =
      /^(inline|contents)$/.test(style.display) && !/^(BR|IFRAME|svg)$/.test(element.tagName);
    const isApart = role || ownId(element) || !isInline;
    if (isApart) this.flush();
    if (role) return this.control(element, role);
    if (element.tagName === "svg") this.drawing(element);
    else if (GROUPS[element.tagName] && this.shows(element))
      this.group(element, GROUPS[element.tagName]);
    else this.inside(element);
    const isEmpty = !element.childElementCount && !element.shadowRoot && !tidy(element.textContent);
    if (isEmpty && !GROUPS[element.tagName] && shows(element) && isDrawn(element, style)) {
      this.flush();
      const text = decorationOf(element, "::before") + decorationOf(element, "::after");
      this.add(
        element,
        "label",
        ownId(element),
        { text, ...looksOf(element) },
        clicksOf(element, ""),
      );
    }
    if (isApart) this.flush();
  }

  drawing(element) {
    const shapes = [
      ...element.querySelectorAll(
        "path, rect, circle, ellipse, line, polyline, polygon, text, use",
      ),
    ];
    const placed = (shape) =>
      ["x", "y", "width", "height"].map((side) => Math.round(shape.getBBox()[side]));
    const items = shapes
      .filter(shows)
      .map((one) => [one.tagName, tidy(one.textContent), styleOf(one).fill, placed(one)]);
    this.add(element, "canvas", ownId(element), { items }, clicksOf(element, ""));
  }

  // Lists and tables give their contents a place, so that a new row renames nothing outside.
  group(element, kind) {
    const outer = this.scope;
    let place;
    const isApart = kind === "list" && this.names > 1 && !ownId(element) && isMessages(element);
    const word = isApart ? "messages" : kind;
    this.hasMessages ||= Boolean(isApart);
    const path = () => {
      if (!place && ownId(element) && /list|table/.test(kind)) place = [ownId(element)];
      const count = place ? 0 : (outer.counts[word] = (outer.counts[word] ?? 0) + 1);
      const isFirst = count === 1 && /list|table/.test(kind);
      return (place ??= [...outer.path(), isFirst ? word : `${word} ${count}`]);
    };
    const scope = (this.scope = { path, words: [], icons: [], counts: {}, element, kind });
    const before = targets.length;
    this.inside(element);
    this.flush();
    if (targets.length === before && /item|cell/.test(kind))
      this.add(element, "label", "", { text: "", ...looksOf(element) }, clicksOf(element, ""));
    if (/list|table/.test(kind) && (scope.words.length || ownId(element)))
      this.add(element, kind, null, { items: scope.words }, []);
    this.scope = outer;
    if (kind === "row" ? scope.words.length : /item|cell/.test(kind))
      outer.words.push(kind === "row" ? scope.words : tidy([...scope.words, ...scope.icons].join(" ")));
  }

  control(element, role) {
    const hasFace =
      /^(button|link)$/.test(role) || (ROLES[element.role] && element.tagName !== "INPUT");
    const face = hasFace ? faceOf(element) : "";
    const label =
      captionOf(element) || tidy(face || element.placeholder || element.title || element.alt);
    const [properties, events] = controlOf(element, role, label);
    const name =
      ownId(element) ||
      label ||
      (element.getAttribute(role === "radio button" ? "value" : "name") ?? "");
    this.add(element, role, name, { ...properties, enabled: usable(element) }, events);
    if (!hasFace) this.window.widgets.at(-1).caption = label;
    if (element.tagName === "A" && element.protocol === location.protocol)
      this.window.widgets.at(-1).address = pageAt(element);
  }

  // Ends the current stretch of text.
  flush() {
    const run = this.run.splice(0);
    const parts = run.filter(([, text]) => tidy(text));
    if (!parts.length) return;
    const holder = [...outward(parts[0][0])].find((at) =>
      parts.every(([one]) => [...outward(one)].includes(at)),
    );
    const joined = run.map(([, text]) => text).join("");
    const text = styleOf(holder).whiteSpaceCollapse === "collapse" ? tidy(joined) : joined.trim();
    // The nearest id names it, unless that element holds other text too.
    const owner = [...outward(holder)].find((at) => ownId(at) || at === this.scope.element);
    const isNamed =
      owner &&
      owner !== this.scope.element &&
      tidy(owner.textContent) === tidy(joined) &&
      !owner.querySelector("input, select, textarea, button");
    const inner = parts.filter(([one]) => one !== holder).map(([one, words]) => [tidy(words), one]);
    const events = [
      ...clicksOf(holder, tidy(text)),
      ...inner.flatMap(([words, one]) => clicksOf(one, words, words)),
    ];
    this.add(
      holder,
      "label",
      isNamed ? ownId(owner) : "",
      { text, ...looksOf(parts[0][0]) },
      events,
      new Map(inner),
    );
  }

  // A widget with no name of its own is called after its place. Null stands for the place itself.
  add(element, role, name, properties, events, parts) {
    const place = this.scope.path();
    const isOnly = name === null || (role === "label" && place.length && !this.scope.counts.label);
    if (!name && role === "label") this.scope.counts.label = 1;
    if (role === "label" || role === "link" || /field|drop-down/.test(role))
      this.scope.words.push(properties.text);
    const around = [...outward(element)];
    const reveals = around.find(
      (at) => at.matches(this.hoverable) || listens(at, HOVERS),
    );
    const isNew =
      reveals &&
      !this.hovered.has(reveals) &&
      reveals !== document.body &&
      !reveals.matches(":hover");
    const isLegal =
      this.window.visible && events.length && usable(element) && pointOf(element, false);
    if (isLegal) this.hovered.add(reveals);
    const more = [];
    const box = this.window.visible && around.find(isScrollBox);
    const isIdle = box && (this.scrolled.has(box) || !mindsScrolling(box));
    if (box) more.push(...[100, 50, 0].map((to) => ["scroll", to, "", isIdle]));
    this.scrolled.add(box);
    const drags = isLegal && !/field|text area|slider/.test(role) && isDraggable(element);
    if (drags) more.push(["drag", null, properties.text ?? ""]);
    this.window.widgets.push({
      name: name || (isOnly ? place : [...place, role]).join(" > "),
      properties: { class: role, ...properties, visible: this.window.visible },
      caption: "",
      takesDrops: this.window.visible && Boolean(drags || heard(element, DROPS, false)),
      events: [...(isLegal ? [...events, ["hover", null, "", !isNew]] : []), ...more].map(filledIn),
      target: targets.push({ element, parts }) - 1,
    });
  }
}
