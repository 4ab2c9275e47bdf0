import re

from markupsafe import Markup, escape

from peerscope.report.page import whole_page
from peerscope.verdicts.opening import Opening


def page(*titles):
    body = Markup().join(Markup("<section><h2>{}</h2></section>").format(t) for t in titles)
    empty = {"warnings": [], "metrics": {}, "facts": [], "lead": None, "gates": []}
    return whole_page(
        opening=Opening(None, "It."),
        title="T",
        subject="<h2>subject</h2>",
        findings=["Found."],
        body=body,
        **empty,
    )


def test_a_long_page_lists_each_section_and_links_to_it():
    titles = ["Twice", "Twice", "<b>&amp; a name</b>"]
    html = page(*titles)
    links = re.findall(r'<a href="#([^"]+)">(.*?)</a>', html.partition("<main>")[0])
    assert [title for _, title in links] == [
        *map(escape, titles),
        "What was found",
        "About this run",
    ]
    assert len(dict(links)) == len(links)
    for anchor, title in links:
        assert f'<a id="{anchor}"></a><h2>{title}</h2>' in html


def test_a_short_page_has_no_list():
    assert "<nav" not in page("Only")
