"""Colours, fonts and images, by what they show and not by their names."""

from __future__ import annotations

import os
import zlib
from tkinter import TclError
from typing import Any

from morph.gui._tk.widget import Widget

_MOST_PIXELS = 128 * 128


def looks(widget: Widget) -> dict[str, Any]:
    """The colours and the font, where the application has set them."""
    found: dict[str, Any] = {}
    for option in ("foreground", "background", "font"):
        value = widget[option]
        is_set = value and value != widget.texts("configure", f"-{option}")[3]
        found[option] = style(widget, option, value) if is_set else None
    return found


def style(widget: Widget, option: str, value: str) -> str:
    """One spelling for each colour and font. Named fonts are numbered as they are made."""
    if option == "font":
        pairs = widget.split(widget.tcl.call("font", "actual", value))
        font = dict(zip(pairs[::2], pairs[1::2], strict=True))
        marks = [name[1:] for name in ("-underline", "-overstrike") if font[name] == "1"]
        return " ".join([font["-family"], font["-size"], font["-weight"], font["-slant"], *marks])
    if option in ("foreground", "background", "fill", "outline"):
        if widget.tcl.call("catch", ("winfo", "rgb", ".", value)):
            return value  # themed widgets accept any text
        channels = widget.split(widget.tcl.call("winfo", "rgb", ".", value))
        return "#" + "".join(f"{int(channel) >> 8:02x}" for channel in channels)
    return value


def picture(widget: Widget, option: str) -> str | None:
    """An image by what it shows, since its name is a serial number."""
    if not option:
        return None
    image = widget.at(widget.split(option)[0])
    if image.path.startswith("::tk::icons::"):
        return image.path.rpartition(":")[2]
    if source := image["file"]:
        return os.path.basename(source)
    try:
        data = image.tcl.call(image.path, "cget", "-data")
        width, height = (image.tcl.call("image", side, image.path) for side in ("width", "height"))
        if not data and width * height <= _MOST_PIXELS:  # it was drawn, or came from Pillow
            data = image.text("data")
    except TclError:  # the image was deleted, and the widget shows nothing
        return None
    return f"image {zlib.crc32(data if isinstance(data, bytes) else str(data).encode()):08x}"
