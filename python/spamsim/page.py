"""The page, from a script or a notebook."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import threading
import time
import webbrowser

from . import _native


class Page:
    """A scene that plays in the browser, until it is closed or Python exits. `Scene.play` makes one.

    Attributes:
        address: Like `http://127.0.0.1:7726/SECRET/`. Whoever has it can write in the scene's folder, and run code.
    """

    def __init__(self, page: _native.Page) -> None:
        self.address = page.address
        self._page = page
        self._is_open = True
        atexit.register(self.close)

    def __repr__(self) -> str:
        return f"<spamsim.Page at {self.address}{'' if self._is_open else ', closed'}>"

    def _repr_html_(self) -> str:
        return f'SPAM plays at <a href="{self.address}" target="_blank">{self.address}</a>'

    def __enter__(self) -> Page:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self) -> None:
        """Opens it in the browser. With no screen it does nothing, since a text browser would take over the terminal."""
        screens = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME")
        if sys.platform in ("win32", "darwin") or any(map(os.environ.get, screens)):
            threading.Thread(target=webbrowser.open, args=[self._page.launch_address], daemon=True).start()

    def wait(self) -> None:
        """Waits for Ctrl-C, or for another thread to close it."""
        with self, contextlib.suppress(KeyboardInterrupt):
            while self._is_open:
                time.sleep(0.1)

    def close(self) -> None:
        """Ends the run, and frees the port."""
        self._is_open = False
        atexit.unregister(self.close)
        self._page.close()


def is_interactive() -> bool:
    """Whether Python will still be there when the present statement is done: at a prompt, or in a notebook."""
    return hasattr(sys, "ps1") or bool(sys.flags.interactive) or "ipykernel" in sys.modules
