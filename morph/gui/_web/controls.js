// What each kind of element shows, and the events that it offers.

const ROLES = {
  button: "button",
  link: "link",
  tab: "button",
  menuitem: "button",
  option: "button",
  checkbox: "check box",
  switch: "check box",
  menuitemcheckbox: "check box",
  radio: "radio button",
  menuitemradio: "radio button",
};
const INPUTS = {
  button: "button",
  submit: "button",
  reset: "button",
  image: "button",
  file: "file chooser",
  checkbox: "check box",
  radio: "radio button",
  range: "slider",
};
const TAGS = {
  BUTTON: "button",
  SUMMARY: "button",
  TEXTAREA: "text area",
  SELECT: "drop-down",
  PROGRESS: "progress",
  METER: "progress",
  IMG: "image",
  CANVAS: "canvas",
};
// Fields whose pickers take no plain typing, with values to choose from.
const PICKED = {
  date: ["2024-01-15", "2024-02-29", "2023-12-31"],
  time: ["09:30", "23:59", "00:00"],
  month: ["2024-01", "2023-12"],
  week: ["2024-W03", "2023-W52"],
  "datetime-local": ["2024-01-15T09:30", "2023-12-31T23:59"],
  color: ["#ff0000", "#0000ff", "#000000"],
};
// Values that pass a field's own validation, which most short texts would not.
const VALID = { email: ["ada@example.com", "bob@example.org"], url: ["https://example.com"] };
const MOST_CHOICES = 200;

const filledIn = ([kind, value = null, label = "", idle = false]) => [kind, value, label, idle];
const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
const isDialog = (element) => element.matches("dialog, [role=dialog], [role=alertdialog]");
// An id that a framework seems to have made up names nothing.
function ownId(element) {
  const id = element.getAttribute("id") ?? "";
  return /\d{4}|[:«]|[0-9a-f]{8}/.test(id) ? "" : id;
}

function roleOf(element) {
  if (element.tagName === "INPUT") return INPUTS[element.type] ?? "field";
  if (element.isContentEditable && !element.parentElement?.isContentEditable) return "text area";
  const isLink = element.tagName === "A" && element.hasAttribute("href");
  return ROLES[element.role] ?? TAGS[element.tagName] ?? (isLink ? "link" : undefined);
}

function childrenOf(element) {
  if (element.tagName === "IFRAME") return [element.contentDocument?.body].filter(Boolean);
  if (element.tagName === "DETAILS" && !element.open)
    return element.querySelectorAll(":scope > summary");
  const slotted = element.tagName === "SLOT" ? element.assignedNodes({ flatten: true }) : [];
  return slotted.length ? slotted : (element.shadowRoot ?? element).childNodes;
}

function captionOf(element) {
  const named = (element.getAttribute("aria-labelledby") ?? "").split(" ");
  const labels = [
    ...named.map((id) => element.getRootNode().getElementById(id)),
    ...(element.labels ?? []),
  ];
  const words = (label) =>
    [...label.childNodes]
      .filter((node) => !node.contains(element))
      .map((node) => node.textContent)
      .join("");
  return tidy(element.ariaLabel || labels.filter(Boolean).map(words).join(" "));
}

// What is written on a button or a link.
function faceOf(element) {
  if (element.tagName !== "INPUT") return tidy(element.innerText);
  return element.value || ({ submit: "Submit", reset: "Reset" }[element.type] ?? "");
}

function looksOf(element) {
  const style = styleOf(element);
  const upward = [...outward(element)].map((at) => styleOf(at));
  const marks = [
    style.fontWeight >= 600 && "bold",
    style.fontStyle !== "normal" && "italic",
    ...["underline", "line-through"].filter((line) =>
      upward.some((at) => at.textDecorationLine.includes(line)),
    ),
  ];
  return {
    foreground: style.color,
    background:
      upward.map((at) => at.backgroundColor).find((colour) => colour !== "rgba(0, 0, 0, 0)") ??
      null,
    font: marks.filter(Boolean).join(" "),
  };
}

function decorationOf(element, part) {
  const style = styleOf(element, part);
  return style.display !== "none" && /^".+"$/.test(style.content) ? style.content.slice(1, -1) : "";
}

// An empty element that is drawn all the same, such as an icon or a square of a board.
function isDrawn(element, style) {
  if (!element.offsetWidth || !element.offsetHeight || element.tagName === "HR") return false;
  return (
    style.backgroundColor !== "rgba(0, 0, 0, 0)" ||
    style.backgroundImage !== "none" ||
    style.borderTopWidth !== "0px" ||
    Boolean(decorationOf(element, "::before") || decorationOf(element, "::after"))
  );
}

function fieldOf(element) {
  const text = element.value ?? element.innerText;
  const properties = { text, placeholder: element.placeholder ?? "", editable: !element.readOnly };
  // No cursor: where that rests depends on whether a page rebuilds its fields or refills them.
  properties.selection = text.slice(element.selectionStart ?? 0, element.selectionEnd ?? 0);
  if (element.type === "password") properties.masked = true;
  if (element.willValidate) properties.valid = element.validity.valid;
  if (element.readOnly) return [properties, []];
  const choices = (PICKED[element.type] ?? VALID[element.type] ?? []).map((one, at) => [
    "select",
    at,
    one,
  ]);
  if (PICKED[element.type]) return [properties, choices];
  const submit = [...(element.form?.elements ?? [])].find((one) => one.type === "submit");
  const presses =
    element.tagName === "INPUT" && submit ? `${submit.id} ${submit.innerText || submit.value}` : "";
  const keys = ["Backspace", "Ctrl+A", ...(element.type === "number" ? ["Up", "Down"] : [])];
  const events = [
    ["type"],
    ...choices,
    ["key", "Enter", tidy(presses)],
    ...keys.map((key) => ["key", key]),
  ];
  return [properties, [...events, ["key", "Escape", "", !heard(element, KEYS, true)]]];
}

function sliderSteps(element) {
  const [low, high] = [Number(element.min || 0), Number(element.max || 100)];
  return Array.from({ length: 11 }, (_, tenth) => String(low + ((high - low) * tenth) / 10));
}

function digest(text) {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (hash * 31 + text.charCodeAt(at)) >>> 0;
  return hash.toString(16);
}

// The properties of a control, and its events as [kind, value, label, idle].
function controlOf(element, role, label) {
  switch (role) {
    case "field":
    case "text area":
      return fieldOf(element);
    case "check box":
    case "radio button": {
      const checked = element.indeterminate
        ? null
        : (element.checked ?? element.ariaChecked === "true");
      return [{ text: label, checked }, [[role === "check box" ? "toggle" : "click", null, label]]];
    }
    case "drop-down": {
      const options = [...element.options].filter((option) => !option.hidden);
      const properties = {
        text: [...element.selectedOptions].map((option) => option.text).join(", "),
        items: options.map((option) => option.text),
      };
      const events = options.map(
        (option, at) => !option.matches(":disabled") && ["select", at, option.text],
      );
      return [properties, events.filter(Boolean).slice(0, MOST_CHOICES)];
    }
    case "slider":
      return [
        { value: element.valueAsNumber },
        sliderSteps(element).map((one, at) => ["select", at, one]),
      ];
    case "progress":
      return [{ value: element.value, range: [element.min ?? 0, element.max] }, []];
    case "file chooser":
      return [
        asked.version > 1 ? { value: [...element.files].map((file) => file.name) } : {},
        [["upload"]],
      ];
    case "image": {
      const source = element.src.startsWith("data:")
        ? digest(element.src)
        : element.src.split("/").pop();
      return [
        { text: element.alt, image: element.src.startsWith("blob:") ? "blob" : source },
        clicksOf(element, label),
      ];
    }
    case "canvas": {
      const idle = !heard(element, CLICKS, true);
      const points = [1, 3, 5, 7, 9].flatMap((y) =>
        [1, 3, 5, 7, 9].map((x) => ["click", [x * 10, y * 10], "", idle]),
      );
      try {
        return [{ image: digest(element.toDataURL()) }, points];
      } catch {
        return [{}, points]; // it holds a picture from another origin
      }
    }
  }
  const properties = { text: faceOf(element), ...looksOf(element) };
  const mark =
    element.ariaPressed ?? element.ariaSelected ?? element.ariaExpanded ?? element.ariaCurrent;
  if (mark !== null) properties.checked = mark !== "false";
  const address = element.tagName === "A" && element.href;
  if (address && !mayVisit(address)) return [{ ...properties, address: outside(address) }, []];
  if (element.hasAttribute("download")) return [properties, []];
  const twice = ["double_click", null, label, !listens(element, ["dblclick"])];
  return [properties, [[element.ariaPressed === null ? "click" : "toggle", null, label], twice]];
}

// What is no control takes clicks too. They are generated only if the page seems to listen.
function clicksOf(element, label, value = null) {
  const isLikely = !label || element.closest("li, td") || Object.keys(element.dataset ?? {}).length;
  const wanted = styleOf(element).cursor === "pointer" || heard(element, CLICKS, isLikely);
  const link = element.closest("a[href]");
  const isLabel = element.closest("label")?.control; // its control has the event
  const click = ["click", value, label, !wanted || Boolean(isLabel || link)];
  if (value !== null) return [click];
  const right = ["click", "right", "", !heard(element, ["contextmenu"], false)];
  return [click, ["double_click", null, label, !heard(element, ["dblclick"], true)], right];
}
