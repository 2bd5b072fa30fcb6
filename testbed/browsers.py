"""Chromium and Firefox behind one small set of calls, with their background networking off.

Playwright drives only its own build of Firefox, so Mozilla's Marionette drives the installed one.
"""

import gc
import json
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright

from testbed.servers import free_port

_CHROMIUM_OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
# Marionette itself turns off updates, telemetry and the like. With these, no name is looked up.
_FIREFOX_OFFLINE = {"network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0}
_FIREFOX_KEYS = {"Escape": Keys.ESCAPE, "ArrowLeft": Keys.LEFT, "ArrowRight": Keys.RIGHT}
_PATIENCE_SECONDS = 60
_WIDTH, _HEIGHT = 1280, 900

_HELPERS = """
const one = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const texts = (selector, within) => all(selector, within).map((each) => each.textContent.trim());
const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
"""
_WATCH = """
window.trouble = [];
for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
  addEventListener(kind, (event) => trouble.push(`${kind}: ${event.message ?? event.reason}`));
}
"""


class Tab:
    """An open report. Each action returns once the page has drawn what it changed."""

    def run(self, body, value=None):
        """Run the body of an async function. It has `value`, `one`, `all`, `texts` and `frame`."""
        return self._evaluate(f"async (value) => {{ {_HELPERS} {body} }}", value)

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.run("return texts(value)", selector)]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def wait_for(self, condition):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self.run(f"await frame(); return Boolean({condition})"):
            if time.monotonic() > deadline:
                raise TimeoutError(condition)

    def settle(self):
        self.run("await frame(); await frame()")
        self.wait_for("!document.body.ariaBusy")

    def go_to(self, url):
        self._navigate(url)
        self.wait_for("document.body.classList.contains('ready')")
        self.run(_WATCH)
        return self

    def reload(self):
        return self.go_to(None)

    def click(self, selector, index=0):
        self._click(selector, index)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self._press(key)
            self.settle()

    def fill(self, selector, text):
        self.run(
            """const [input, text] = [one(value[0]), value[1]];
            input.value = text;
            input.dispatchEvent(new Event(input.options ? "change" : "input"));""",
            [selector, text],
        )
        self.settle()


class ChromiumTab(Tab):
    def __init__(self, context):
        self.page = context.new_page()
        self.complaints = []
        self.page.on("pageerror", lambda error: self.complaints.append(error.stack))
        self.page.on("console", lambda message: self.complaints.append(message.text))
        self.page.on("dialog", lambda dialog: self.complaints.append(dialog.message))
        self.page.on("request", self._note_request)

    def _note_request(self, request):
        if not request.is_navigation_request() and not request.url.startswith(("data:", "blob:")):
            self.complaints.append(request.url)

    def _evaluate(self, function, value):
        self.page.bring_to_front()  # behind another tab, it would draw once a second
        return self.page.evaluate(function, value)

    def _navigate(self, url):
        return self.page.goto(url) if url else self.page.reload()

    def _click(self, selector, index):
        self.page.locator(selector).nth(index).click()

    def _press(self, key):
        self.page.keyboard.press(key)

    def upload(self, selector, file):
        self.page.set_input_files(selector, file)

    def download(self, selector):
        with self.page.expect_download() as download:
            self.click(selector)
        return download.value.suggested_filename, Path(download.value.path()).read_bytes()

    def close(self):
        """Return every error, broken policy and request."""
        self.page.close()
        return self.complaints


class FirefoxTab(Tab):
    def __init__(self, driver, downloads):
        self._driver, self._downloads = driver, downloads
        driver.switch_to_window(driver.window_handles[0])
        self._handle = driver.open(type="tab")["handle"]

    @property
    def driver(self):
        self._driver.switch_to_window(self._handle)
        return self._driver

    def _evaluate(self, function, value):
        script = f"return ({function})(JSON.parse(arguments[0]))"
        return self.driver.execute_script(script, [json.dumps(value)], sandbox=None)

    def _navigate(self, url):
        return self.driver.navigate(url) if url else self.driver.refresh()

    def _click(self, selector, index):
        # Marionette would scroll it to the edge, under the bar that stays at the top.
        self.run("all(value[0])[value[1]].scrollIntoView({block: 'center'})", [selector, index])
        self.driver.find_elements("css selector", selector)[index].click()

    def _press(self, key):
        self.driver.actions.sequence("key", "keys").send_keys(
            [_FIREFOX_KEYS.get(key, key)]
        ).perform()

    def upload(self, selector, file):
        self.driver.find_element("css selector", selector).send_keys(str(file))

    def download(self, selector):
        self.click(selector)
        for _ in range(20 * _PATIENCE_SECONDS):
            files = list(self._downloads.iterdir())
            if len(files) == 1 and files[0].suffix == ".csv" and (content := files[0].read_bytes()):
                files[0].unlink()
                return files[0].name, content
            time.sleep(0.05)
        raise TimeoutError("Firefox saved no file")

    def close(self):
        trouble = self.run("return window.trouble ?? []")
        self.driver.close()
        return trouble


@contextmanager
def chromium(program):
    """Yield a function that opens a tab."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_CHROMIUM_OFFLINE)
        context = browser.new_context(viewport={"width": _WIDTH, "height": _HEIGHT})
        yield lambda: ChromiumTab(context)


@contextmanager
def firefox(program):
    """Yield a function that opens a tab."""
    with tempfile.TemporaryDirectory() as folder:
        downloads = Path(folder, "downloads")
        downloads.mkdir()
        preferences = _FIREFOX_OFFLINE | {
            "browser.download.folderList": 2,
            "browser.download.dir": str(downloads),
            "browser.download.alwaysOpenPanel": False,
            "gfx.webrender.software": True,
        }
        driver = Marionette(
            port=free_port(),
            app="fxdesktop",
            bin=os.path.realpath(program),
            headless=True,
            prefs=preferences,
            workspace=folder,
            gecko_log=folder,
        )
        try:
            driver.start_session({"strictFileInteractability": False})
            driver.set_window_rect(width=_WIDTH, height=_HEIGHT)
            yield lambda: FirefoxTab(driver, downloads)
        finally:
            driver.quit(in_app=False, clean=True)
            driver.cleanup()
            driver.instance = None
            gc.collect()  # its profile tidies up when it is freed, which fails at Python's exit
