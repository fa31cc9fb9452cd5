"""Back and reload in Firefox, which puts its own memory of a page's controls back into them."""

import time

from firefox import Firefox
from harness import ProfTest, build, main
from test_html_comparison import write_comparison

# The controls, and the figures that must agree with them. A zoom may change only its button.
VIEW = """[...document.querySelectorAll(
    'select, input, [aria-pressed], #reset-zoom, #show-rest, #selection, #chosen, #function-rows,' +
    '.flame-box'
)].map((part) => [part.value, part.ariaPressed, part.ariaDisabled, part.textContent])"""


class History(ProfTest):
    browser = None

    def setUp(self):
        super().setUp()
        self.need("firefox-esr")
        if History.browser is None:
            History.browser = Firefox()
            self.addClassCleanup(self.browser.close)

    def assert_view(self, view, step):
        """The page draws in an event that may come after the command has returned."""
        deadline = time.monotonic() + 30
        while self.browser.evaluate(VIEW) != view and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertEqual(self.browser.evaluate(VIEW), view, step)

    def check_history(self, page, steps):
        browser = self.browser
        browser.open(page.as_uri())
        views = [browser.evaluate(VIEW)]
        for act, *arguments in steps:
            act(*arguments)
            self.assertNotIn(browser.evaluate(VIEW), views, arguments)
            views.append(browser.evaluate(VIEW))

        browser.call("Refresh")
        self.assert_view(views[-1], "reload")
        (self.work / "other.html").write_text("<p>Elsewhere")
        browser.open((self.work / "other.html").as_uri())
        browser.call("Back")
        self.assert_view(views[-1], "back from another page")
        for step in reversed(range(len(steps))):
            browser.call("Back")
            self.assert_view(views[step], f"back to {step}")
        browser.call("Refresh")
        self.assert_view(views[0], "reload after going back")
        browser.call("Forward")
        self.assert_view(views[1], "forward")

    def test_a_profile(self):
        self.prof("run", "--wall", "--html", "page.html", build("programs/manual_app.c"))
        click, type_into = self.browser.click, self.browser.type
        steps = (
            (click, "#metric option", "cpu:"),
            (click, "#slowest option", "frame"),
            (click, "#bottom-up"),
            (click, ".flame-box", "burn_until"),
            (type_into, "#search", "main"),
            (click, "#callees td.name"),
        )
        self.check_history(self.work / "page.html", steps)

    def test_a_comparison(self):
        click, type_into = self.browser.click, self.browser.type
        steps = (
            (click, "#side option", "base"),
            (click, "#show-rest"),
            (click, "#findings button", "culprit"),
            (type_into, "#search", "steady"),
        )
        self.check_history(write_comparison(self)[0], steps)


if __name__ == "__main__":
    main()
