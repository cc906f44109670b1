"""index.html in Chromium: the graph, the details and the search."""

import json

import pytest

from artifacts.page import SHOP, facts, find, names, node, overlap, search, section, selected

HOSTILE = "</script><script>alert(1)</script><!--<img src=x onerror=alert(2)> &amp; \u2028 😀"
HOSTILE_NAME = "<img src=x onerror=alert(3)>&lt;#%"


def test_the_graph_and_the_timeline_show_the_last_run(show):
    page = show(SHOP)
    assert names(page, ".node.good") == ["alone", "prices"]
    assert names(page, ".node.warning") == ["orders"]
    assert names(page, ".node.bad") == ["broken"]
    assert names(page, ".node.skipped") == ["report"]
    assert len(set(page.each(".node rect", "getComputedStyle(it).fill"))) == 4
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
    assert page.each(f"{section('Columns')} .column") == ["idinteger", "centsinteger"]
    assert names(page, f"{section('Tests')} .warning") == ["accepted_values_orders_cents__5"]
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


def test_search_finds_aliases_and_ids_but_not_by_the_name_of_the_project(show):
    page = show({**SHOP, "models/alone.sql": "{{ config(alias='Solitary') }} select 1 as id"})
    for query in ["solit", "model.shop.alone", "shop.solitary", '"shop"."Solitary"']:
        assert search(page, query) == ["alone"]
    assert search(page, "shop") == []


def test_enter_takes_an_exact_match_over_the_selected_node(show):
    files = {f"models/{name}.sql": "select 1" for name in ["a_sales", "sales", "sales_2"]}
    page = show(files, build=False)
    for query in ["a_sales", "sales", "model.shop.sales_2", "model.shop.sales"]:
        find(page, query)
        assert selected(page) == [query.removeprefix("model.shop.")]


@pytest.mark.parametrize("size", [(1440, 800), (600, 800)])
@pytest.mark.parametrize("others", [0, 70])
def test_a_double_click_finds_the_node_where_it_was(show, size, others):
    """With many nodes, the first click also hides what is not the node's lineage."""
    files = SHOP | {f"models/m{n}.sql": "select {{ ref('prices') }}" for n in range(others)}
    page = show(files, build=False, size=size)
    before = page.boxes(".node")
    place = page.middle(node("report"))
    for count in [1, 2]:
        page.click_at(place, count)
        assert selected(page) == ["report"]
        assert page.middle(node("report")) == pytest.approx(place, abs=2)
    assert (page.boxes(".node") == before) == (others == 0)


def test_a_column_documented_in_another_case_appears_once(show):
    properties = """
        models:
          - name: a
            columns:
              - {name: ID, description: The key.}
              - {name: total, description: Lower.}
              - {name: Total, description: Upper.}
              - {name: NOTE, quote: true}"""
    sql = 'select 1 as id, 2 as "Total", 3 as total, 4 as note'
    page = show({"models/a.sql": sql, "models/a.yml": properties})
    page.click(node("a"))
    assert page.each(f"{section('Columns')} li") == [
        "idintegerThe key.",
        "TotalintegerUpper.",
        "totalintegerLower.",
        "noteinteger",
        "NOTE",
    ]


def test_exposures_and_sources_are_described(show):
    properties = """
        sources:
          - name: till
            description: The shop's own database.
            loader: nightly copy
            tables: [{name: sales, description: One row a sale.}]
        exposures:
          - name: board
            type: dashboard
            url: https://example.invalid/board
            owner: {name: Finance, email: finance@example.invalid}
            depends_on: ["source('till', 'sales')"]
          - {name: odd, type: ml, url: "javascript:alert(1)", owner: {name: Sales}}"""
    page = show({"models/properties.yml": properties}, build=False)
    page.click(node("sales"))
    assert page.each("#details > .text") == ["One row a sale."]
    assert facts(page)["Source"] == "The shop's own database."
    find(page, "finance")
    assert facts(page)["Owner"] == "Finance, finance@example.invalid"
    assert page.each("#details dd a", "it.href") == ["https://example.invalid/board"]
    find(page, "odd")
    assert facts(page)["URL"] == "javascript:alert(1)"
    assert page.each("#details dd a") == []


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
    files = {f"models/{HOSTILE_NAME}.sql": sql, "models/models.yml": properties}
    settings = "name: shop\nflags: {require_resource_names_without_spaces: false}"
    page = show({**files, "dbt_project.yml": settings})
    page.click(".node")
    assert names(page) == selected(page) == [HOSTILE_NAME]
    assert page.each("#details .text") == [HOSTILE]
    assert names(page, section("Columns")) == ["<b>id"]
    assert page.each("#details pre") == [sql]
    assert page.each("img, b, script", "it.tagName") == ["SCRIPT", "SCRIPT"]


def test_descriptions_are_markdown_without_markup(show):
    text = """# Orders
A **row** for *each* `order_id`, in snake_case_names and 2 * 3 * 4.
<b>Raw</b> [bad](javascript:alert(1)) [guide](https://example.invalid/a_(b)) \\*as is\\*

- one
  1. inner
- two

| Code | Means |
|---|---|
| `a` | _open_ |

> Quoted

```sql
select **1**
```"""
    model = {"name": "m", "description": text}
    deep = {"name": "deep", "description": ">" * 5000 + " *a" * 5000}
    files = {f"models/{name}.sql": "select 1 as id" for name in ("m", "deep")}
    page = show({**files, "models/m.yml": json.dumps({"models": [model, deep]})})
    page.click(node("m"))
    for selector, texts in {
        "h4": ["Orders"],
        "strong": ["row"],
        "em": ["each", "open"],
        "code": ["order_id", "a"],
        "ul > li ol": ["inner"],
        "th": ["Code", "Means"],
        "blockquote": ["Quoted"],
        "pre": ["select **1**"],
        "b": [],
    }.items():
        assert page.each(f"#details .text {selector}") == texts
    assert page.each("#details .text a", "it.href") == ["https://example.invalid/a_(b)"]
    assert "<b>Raw</b> [bad](javascript:alert(1)) guide *as is*" in page.each("#details .text")[0]
    page.click(node("deep"))
    assert page.each("#details .text")[0].count("*a") == 5000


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

    find(page, "m51")
    assert selected(page) == ["m51"]
    assert len(names(page)) < 200
    (box,) = page.boxes(".node.selected")
    assert box["height"] > 20
    assert overlap(box, page.boxes("#graph")[0])
