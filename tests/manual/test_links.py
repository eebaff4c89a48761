import re

import pytest
from support.cli import ROOT
from support.markdown import PAGES, anchors, links, prose

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path = ROOT / page
    for link in links(path):
        if not link.startswith("https://"):
            name, _, anchor = link.partition("#")
            target = path.parent / name if name else path
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES)
def test_named_files_exist(page):
    """A word in capitals stands for any name."""
    names = re.findall(r"`((?:src|tests|tools|bench|cmake|examples)/[a-z0-9_./-]*)`", prose(ROOT / page))
    assert [name for name in names if not (ROOT / name).exists()] == []


def test_the_readme_lists_every_page():
    assert {page for page in PAGES if page.startswith("docs/")} - set(links(ROOT / "README.md")) == set()
