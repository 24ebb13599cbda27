"""Headless Chromium, driven over its DevTools pipe, so that no port is opened."""

import json
import os
import subprocess

_QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
# Chromium reads commands from descriptor 3, and answers on 4.
_PIPED = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
_KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self, program, profile):
        flags = ["--headless", *_QUIET.split(), "--disable-sync", "--remote-debugging-pipe"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []  # it refuses to start as root without
        command = [*_PIPED, program, *flags, f"--user-data-dir={profile}"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._unread, self._session, self._count, self.events = b"", {}, 0, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.window()

    def close(self):
        self._process.communicate(timeout=60)  # it exits when its pipe is closed

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium has exited"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        self.events.append(message := json.loads(text))
        return message

    def call(self, method, **params):
        self._count += 1
        command = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != self._count:
            pass
        assert "result" in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, page, fragment=""):
        self.events.clear()
        # The query makes it a new address, so that the page loads even if it is open.
        self.call("Page.navigate", url=f"{page.as_uri()}?{self._count}{fragment}")
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        """Of the elements that are displayed."""
        shown = f"[...document.querySelectorAll({json.dumps(selector)})].filter((each) => !each.closest('[hidden]'))"
        return self.value(f"{shown}.map((each) => each.textContent)")

    def settle(self):
        """Waits for the page's searches to end."""
        pause = "await new Promise((go) => setTimeout(go, 20))"
        self.value(f"(async () => {{ while (document.querySelector('[aria-busy]')) {pause} }})()")

    def middle(self, selector, text=None):
        """Scrolls to the first element that matches, and has this text, and gives its place in the window."""
        has_text = f"{json.dumps(text)} === null || each.textContent === {json.dumps(text)}"
        area = self.value(
            f"""{{ const found = [...document.querySelectorAll({json.dumps(selector)})].find((each) => {has_text});
            found.scrollIntoView({{block: "center", inline: "center"}}); found.getBoundingClientRect().toJSON() }}"""
        )
        return area["x"] + area["width"] / 2, area["y"] + area["height"] / 2

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)

    def click_at(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.mouse(kind, x, y, button="left", clickCount=1)

    def click(self, selector, text=None):
        self.click_at(*self.middle(selector, text))

    def press(self, key):
        code = _KEY_CODES.get(key, 0)
        text = {"text": "\r"} if key == "Enter" else {} if code else {"text": key}
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=code, **text)
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)

    def type(self, selector, text):
        """In place of what the field holds."""
        self.value(f"{{ const field = document.querySelector({json.dumps(selector)}); field.focus(); field.select() }}")
        self.call("Input.insertText", text=text)

    def window(self, width=1360, height=1000, theme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
