"""The web driver."""

from morph.gui._web.driver import WebDriver

__all__ = ["WebDriver"]
