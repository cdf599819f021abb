"""The web driver."""

from morph.gui._web.driver import WebDriver
from morph.gui._web.site import Site

__all__ = ["Site", "WebDriver"]
