"""Every relative link in the Markdown files leads to a file, and to a heading if it names one."""

import re
from collections import Counter

import pytest
from kit import ROOT

PAGES = sorted(page for pattern in ("*.md", "docs/**/*.md", "bench/**/*.md") for page in ROOT.glob(pattern))


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if not re.match(r"[a-z]+:", target)]


def anchors(page):
    """The anchors that GitHub gives the headings: a repeated one is numbered."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{slug}-{repeat}" if repeat else slug for slug, count in counts.items() for repeat in range(count)}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_a_link_to_no_file_or_no_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# `a.b`, c\n[1](#ab-c) [2](page.md#ab-c) [3](#none) [4](none.md)\n```\n# none\n[5](x)\n```\n")
    assert [link for link in links(page) if not resolves(page, link)] == ["#none", "none.md"]
