"""Headless Chromium, driven over its DevTools pipe, so that no port is opened."""

import json
import os
import subprocess

_QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
# Chromium reads commands from descriptor 3, and answers on 4.
_PIPED = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]


class Browser:
    def __init__(self, program, profile):
        flags = ["--headless", *_QUIET.split(), "--disable-sync", "--window-size=1360,2000", "--remote-debugging-pipe"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []  # it refuses to start as root without
        command = [*_PIPED, program, *flags, f"--user-data-dir={profile}"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._unread, self._session, self._count, self.events = b"", {}, 0, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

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

    def open(self, page):
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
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

    def follow(self, label):
        """Clicks the box with this label, and waits for the page to act on it."""
        boxes = "[...document.querySelectorAll('.view:not([hidden]) .box text')]"
        self.value(f"void (box = {boxes}.find((each) => each.textContent === {json.dumps(label)})).scrollIntoView()")
        self.value("void (changed = new Promise((done) => addEventListener('hashchange', () => done())))")
        area = self.value("box.getBoundingClientRect().toJSON()")
        middle = {"x": area["x"] + area["width"] / 2, "y": area["y"] + area["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **middle)
        self.value("Promise.race([changed, new Promise((done) => setTimeout(done, 10000))])")
