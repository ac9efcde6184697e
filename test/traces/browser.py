"""Drives one tab of headless Chromium through its DevTools pipe, with real mouse and key events."""

import base64
import fcntl
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

CHROMIUM = os.environ.get("PTXI_CHROMIUM") or shutil.which("chromium")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-extensions", "--remote-debugging-pipe",
         *(["--no-sandbox"] if os.geteuid() == 0 else [])]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


class Browser:
    def __init__(self, profile: Path) -> None:
        commands, answers = os.pipe(), os.pipe()

        def connect() -> None:  # Chromium reads descriptor 3 and writes descriptor 4.
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (commands[0], answers[1])]
            for number, end in enumerate(ends, start=3):
                os.dup2(end, number)

        self.process = subprocess.Popen([str(CHROMIUM), *FLAGS, f"--user-data-dir={profile}", "about:blank"],
                                        preexec_fn=connect, close_fds=False, stderr=subprocess.DEVNULL)
        os.close(commands[0])
        os.close(answers[1])
        self.commands, self.answers = os.fdopen(commands[1], "wb"), os.fdopen(answers[0], "rb", buffering=0)
        self.unread = b""
        self.session: dict[str, str] = {}
        self.count = 0
        self.events: set[str] = set()
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Runtime.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self) -> None:
        self.commands.close()  # That ends it.
        self.process.wait()
        self.answers.close()

    def receive(self) -> Any:
        """The next message. An exception in the page's scripts is raised here."""
        while b"\0" not in self.unread:
            more = self.answers.read(1 << 20)
            if not more:
                raise RuntimeError("Chromium has ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        self.events.add(message.get("method"))
        if "error" in message or message.get("method") == "Runtime.exceptionThrown":
            raise AssertionError(json.dumps(message, indent=1)[:2000])
        return message

    def call(self, method: str, **params: Any) -> Any:
        self.count += 1
        self.commands.write(json.dumps({"id": self.count, "method": method, "params": params, **self.session}).encode())
        self.commands.write(b"\0")
        self.commands.flush()
        while (message := self.receive()).get("id") != self.count:
            pass
        return message["result"]

    def value(self, script: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise AssertionError(f"{script}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def open(self, url: str, width: int = 1400, height: int = 900, scheme: str = "light", scale: float = 1) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale,
                  mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        for address in ("about:blank", url):  # Otherwise an address that differs only after its # loads nothing.
            self.events.clear()
            self.call("Page.navigate", url=address)
            while "Page.loadEventFired" not in self.events:
                self.receive()
        self.value(NEXT_FRAME)

    def point(self, x: float, y: float) -> None:
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def click(self, x: float, y: float) -> None:
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self.value(NEXT_FRAME)

    def press(self, *keys: str) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else "" if key in KEY_CODES else key
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))
        self.value(NEXT_FRAME)

    def back(self) -> None:
        self.value("new Promise((done) => { addEventListener('popstate', () => done()); history.back(); })")
        self.value(NEXT_FRAME)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
