"""index.html in Chromium."""

import pytest

from artifacts.browser import Browser

HOSTILE = "</script><script>alert(1)</script><!--<img src=x onerror=alert(2)> &amp; \u2028 😀"
HOSTILE_NAME = "<img src=x onerror=alert(3)>&lt;#%"

SHOP = {
    "seeds/prices.csv": "id,cents\n1,100\n",
    "models/orders.sql": "{{ config(materialized='table') }} select * from {{ ref('prices') }}",
    "models/broken.sql": "select missing from {{ ref('orders') }}",
    "models/report.sql": "select * from {{ ref('broken') }}",
    "models/alone.sql": "select 1 as id",
    "models/models.yml": """
        models:
          - name: orders
            description: What was sold.
            columns:
              - {name: id, description: Counts from one., data_tests: [unique]}
              - name: cents
                data_tests: [{accepted_values: {values: [5], config: {severity: warn}}}]""",
}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = Browser(tmp_path_factory.mktemp("browser"))
    yield chromium
    chromium.close()


@pytest.fixture
def show(db, browser):
    """Opens a project's page. Whatever the test does on it, nothing may be thrown or fetched."""

    def open_page(files, build=True):
        db.load("shop", files)
        if build:
            db.build("shop", raise_on_failure=False)
        browser.open(db.call("artifact", "shop", "index.html")[0][0])
        return browser

    yield open_page
    assert browser.seen("Runtime.exceptionThrown") == []
    assert browser.seen("Log.entryAdded") == []
    assert len(browser.seen("Network.requestWillBeSent")) == 1


def node(name):
    return f'.node[data-id="model.shop.{name}"]'


def names(page, selector=".node"):
    return sorted(page.each(f"{selector} .name"))


def selected(page):
    return page.each("#details h2")


def overlap(a, b):
    is_beside = a["right"] <= b["left"] or b["right"] <= a["left"]
    return not (is_beside or a["bottom"] <= b["top"] or b["bottom"] <= a["top"])


def test_the_graph_and_the_timeline_show_the_last_run(show):
    page = show(SHOP)
    assert names(page, ".node.good") == ["alone", "orders", "prices"]
    assert names(page, ".node.bad") == ["broken"]
    assert names(page, ".node.skipped") == ["report"]
    assert len(set(page.each(".node rect", "getComputedStyle(it).fill"))) == 3
    assert page.each(f"{node('orders')} .tests.warning") == ["1/2 tests"]
    assert len(page.boxes(".edge")) == 3

    for kind in [".node", ".bar"]:
        (orders,) = page.boxes(f'{kind}[data-id="model.shop.orders"]')
        (broken,) = page.boxes(f'{kind}[data-id="model.shop.broken"]')
        assert orders["left"] < broken["left"]
    assert len(page.boxes(".bar")) == 6
    page.click('.bar[data-id="model.shop.orders"]')
    assert selected(page) == ["orders"]


def test_a_click_shows_the_details(show):
    page = show(SHOP)
    page.click(node("orders"))
    assert page.each("#details .text") == ["What was sold.", "Counts from one."]
    assert page.each("#details li div.row") == ["idinteger", "centsinteger"]
    assert names(page, "#details a.warning") == ["accepted_values_orders_cents__5"]
    assert page.each("#details pre")[0].endswith('"shop"."prices"')
    assert names(page, ".node.dimmed") == ["alone"]

    page.click('#details a[href="#model.shop.broken"]')
    assert 'column "missing" does not exist' in page.each("#details .message")[0]


def test_search_and_the_keyboard(show):
    page = show(SHOP)
    page.press("/")
    page.type("FROM one")
    assert names(page, "#matches") == ["orders"]
    page.press("Enter")
    assert selected(page) == ["orders"]
    page.press("Escape")
    assert len(names(page, "#matches")) == 5

    while page.evaluate("document.activeElement.id") != "graph":
        page.press("Tab")
    page.press("ArrowRight", "ArrowRight", "ArrowLeft")
    assert selected(page) == ["broken"]
    page.press("Escape")
    assert selected(page) == []

    page.click("#totals .skipped")
    assert names(page, "#matches") == ["report"]


def test_light_and_dark(show):
    page = show(SHOP, build=False)
    for scheme, is_paper_lighter in [("dark", False), ("light", True)]:
        page.prefer(scheme)
        paper, ink = (
            page.evaluate(f"+getComputedStyle(document.body).{name}.match(/\\d+/)[0]")
            for name in ["backgroundColor", "color"]
        )
        assert (paper > ink) == is_paper_lighter
        assert abs(paper - ink) > 150


def test_text_stays_text(show):
    sql = f'select 1 as "<b>id" /* {HOSTILE} */'
    description = HOSTILE.replace("\u2028", "\\u2028")
    properties = f'models: [{{name: "{HOSTILE_NAME}", description: "{description}"}}]'
    page = show({f"models/{HOSTILE_NAME}.sql": sql, "models/models.yml": properties})
    page.click(".node")
    assert names(page) == selected(page) == [HOSTILE_NAME]
    assert page.each("#details .text") == [HOSTILE]
    assert page.each("#details li .name") == ["<b>id"]
    assert page.each("#details pre") == [sql]
    assert page.each("img, b, script", "it.tagName") == ["SCRIPT", "SCRIPT"]


def test_the_policy_stops_any_other_script(db, browser):
    db.load("shop", {})
    document = db.call("artifact", "shop", "index.html")[0][0]
    browser.open(document.replace("<body>", "<body><script>window.hasRun = true</script>"))
    assert browser.each("#match-count") == ["0 nodes"]
    assert browser.evaluate("window.hasRun") is None


def test_a_thousand_models(show):
    files = {f"models/m{n}.sql": "select 1" for n in range(50)}
    for n in range(50, 1000):
        parents = [n - 50, n - 50 - n % 50 + (n + 7) % 50]
        files[f"models/m{n}.sql"] = "".join(f"{{{{ ref('m{p}') }}}}" for p in parents)
    page = show(files, build=False)
    boxes = sorted(page.boxes(".node rect"), key=lambda box: (box["left"], box["top"]))
    assert len(boxes) == 1000
    assert not any(map(overlap, boxes, boxes[1:]))

    page.press("/")
    page.type("m51")
    page.press("Enter")
    assert selected(page) == ["m51"]
    assert len(names(page)) < 200
    (box,) = page.boxes(".node.selected")
    assert box["height"] > 20
    assert overlap(box, page.boxes("#graph")[0])
