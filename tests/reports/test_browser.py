"""The page in a real Chromium."""

import shutil

import pytest
from drawn import CONTROL, ODD, VISITS, odd_network

import natbn
from natbn.words import percent, whole

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
HOSTILE = [
    *ODD,
    CONTROL,
    "</script><script>window.hit = 1</script>",
    '"><img src=x onerror="window.hit = 1">',
    "</title></text></svg><i id=hit>",
    "<!-- {{ 7 * 7 }} ${1}",
    "__proto__",
]


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a network's report. No page may log anything, or ask for anything but itself."""
    page, events, path = browser.new_context(offline=True).new_page(), [], tmp_path / "report.html"
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("request", lambda request: events.append(request.url))

    def opened(net, **options):
        natbn.report(net, path, **options)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert events == [path.as_uri()]


def numbers(page):
    return page.locator("article .state b").all_text_contents()


def expected(net, evidence):
    return [percent(chance, 1) for chance in net.query(evidence).probabilities]


def test_each_click_gives_the_numbers_of_a_query(opened):
    page = opened(VISITS, target="flu")
    assert numbers(page) == expected(VISITS, {})
    for at, name in enumerate(VISITS.variables):
        for state in VISITS.states(name):
            page.locator(f"#v{at} button", has=page.get_by_text(state, exact=True)).dispatch_event("click")
            assert numbers(page) == expected(VISITS, {name: state})
            assert page.inner_text("#given").startswith(f"If {name} = {state},")
    page.click("#clear")
    assert numbers(page) == expected(VISITS, {})


def test_it_works_from_the_keyboard_and_says_which_way_in_text(opened):
    page = opened(VISITS)
    page.focus("#search")
    page.keyboard.type("FEV")
    assert page.locator("article:visible h3").all_text_contents() == ["fever"]
    for key in "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    assert numbers(page) == expected(VISITS, {"fever": "yes"})
    assert f"▲ from {percent(VISITS.query()['flu']['yes'], 1)}" in page.inner_text("#movers")
    for key in "Escape", "Tab", "Enter":
        page.keyboard.press(key)
    assert page.is_hidden("#panel")
    assert page.url.endswith("#v1")
    assert page.is_visible("#v1")


def test_hostile_names_stay_text(opened):
    net = odd_network(HOSTILE)
    page = opened(net, target=HOSTILE[-5], data=net.sample(30, seed=0))
    assert page.locator("article h3").all_text_contents() == list(map(whole, net.variables))
    for at, label in enumerate(HOSTILE):
        page.locator(f"#v{at} button").last.dispatch_event("click")
        assert page.text_content("#given strong") == f"If {whole(label)} = {whole(label)}"
    assert page.locator("img, #hit").count() == 0
    assert page.locator("script").count() == 2
    assert page.evaluate("window.hit") is None


def test_it_fits_a_phone_and_prints(opened):
    net = odd_network(["A very long question " * 8, "x" * 200, "short"])
    page = opened(net, target="effect", data=net.sample(30, seed=0))
    page.set_viewport_size({"width": 340, "height": 640})
    page.locator("#v0 button").last.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.emulate_media(media="print")
    assert page.is_hidden("#search")
    assert page.locator("pre").evaluate("node => node.checkVisibility()")
