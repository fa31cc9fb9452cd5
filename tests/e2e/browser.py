"""Drives headless Chromium with real mouse and key events, over its DevTools pipe."""

import json
import os
import select
import subprocess
import tempfile
import time

from harness import SCRATCH

FLAGS = (
    "--headless --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --disable-extensions --enable-unsafe-swiftshader"
    " --remote-debugging-pipe"
).split()
PATIENCE_SECONDS = 180
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38}
KEY_CODES |= {"ArrowRight": 39, "ArrowDown": 40}
SHIFT = 8


class Browser:
    """`errors` and `requests` are those of the page that was opened last."""

    def __init__(self, width=1280, height=1400):
        home = tempfile.mkdtemp(dir=SCRATCH)
        flags = [*FLAGS, f"--user-data-dir={home}", *(["--no-sandbox"] * (os.geteuid() == 0))]
        self.process = subprocess.Popen(
            # The pipe is descriptors 3 and 4.
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env={**os.environ, "HOME": home},
        )
        self.unread, self.last_id, self.session = b"", 0, {}
        self.errors, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def close(self):
        """Chromium ends when its pipe closes."""
        self.process.communicate(timeout=PATIENCE_SECONDS)

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            event, details = message.get("method"), message.get("params")
            if event in ("Runtime.exceptionThrown", "Log.entryAdded"):
                if details.get("entry", {"level": "error"})["level"] == "error":
                    self.errors.append(details)
            elif event == "Network.requestWillBeSent":
                self.requests.append(details["request"]["url"])
        assert "result" in message, message
        return message["result"]

    def receive(self):
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE_SECONDS)
            more = self.process.stdout.read(1 << 20) if ready else b""
            assert more, "Chromium ended or does not answer"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def open(self, url):
        self.call("Page.navigate", url="about:blank")
        self.errors, self.requests = [], []
        self.call("Page.navigate", url=url)
        self.wait_for("location.protocol === 'file:' && document.readyState === 'complete'")

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.evaluate(condition):
            assert time.monotonic() < deadline, f"never true: {condition}"
            time.sleep(0.05)

    def texts(self, selector):
        return self.evaluate(f"{self.all(selector)}.map((found) => found.textContent)")

    def text(self, selector):
        return self.texts(selector)[0]

    @staticmethod
    def all(selector):
        return f"[...document.querySelectorAll({json.dumps(selector)})]"

    def box(self, selector, holding=""):
        """Where the first match that holds this text is."""
        return self.evaluate(
            f"{{ const found = {self.all(selector)}"
            f".find((each) => each.textContent.includes({json.dumps(holding)}));"
            "found.scrollIntoView({block: 'nearest'}); found.getBoundingClientRect().toJSON() }"
        )

    def mouse(self, action, box, across=0.5, down=0.5):
        x, y = box["x"] + across * box["width"], box["y"] + down * box["height"]
        button = {"button": "left", "clickCount": 1} if action != "Moved" else {}
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **button)

    def drag(self, box, start, end, down=0.5):
        """From one share of the box's width to another."""
        self.mouse("Pressed", box, start, down)
        self.mouse("Released", box, end, down)

    def click(self, selector, holding=""):
        self.drag(self.box(selector, holding), 0.5, 0.5)

    def focus(self, selector):
        self.evaluate(f"{self.all(selector)}[0].focus()")

    def press(self, *keys, modifiers=0):
        """Each is a character or the name of a key."""
        for key in keys:
            text = "\r" if key == "Enter" else "" if key in KEY_CODES else key
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.call(
                "Input.dispatchKeyEvent", type="keyDown", text=text, modifiers=modifiers, **event
            )
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
