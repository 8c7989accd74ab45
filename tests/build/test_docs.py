"""Links in the Markdown files, and the docs/ paths that the code names, lead somewhere."""

import re
from collections import Counter

from support import TOP, run

LINK = re.compile(r"\]\((?![a-z]+:)([^)#]*)(?:#([^)]*))?\)")
DOCS_PATH = re.compile(r"(?<![\w/.-])(docs/[\w/.-]*\w)(?:#([\w-]+))?")
# This template's links are relative to the page that it generates, which is checked.
CATALOGUE_TEMPLATE = TOP / "crates/lab/pqiot-lab/src/catalogue.md"


def tracked(*arguments):
    listing = run("git", "-C", TOP, *arguments).stdout
    return [TOP / name for name in listing.splitlines()]


def without_code_blocks(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """Returns the anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.+)", without_code_blocks(page), re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {*slugs, *(f"{slug}-{n}" for slug, count in slugs.items() for n in range(1, count))}


def exists(target, anchor):
    return target.exists() and (not anchor or anchor in anchors(target))


def links(page):
    """Returns the file and the anchor of each relative link."""
    found = LINK.findall(without_code_blocks(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def broken_links(page):
    return [(target, anchor) for target, anchor in links(page) if not exists(target, anchor)]


def test_a_missing_file_or_anchor_is_found(tmp_path):
    page, other = tmp_path / "page.md", tmp_path / "other.md"
    other.write_text("## The `card`'s wear\n```\n# comment\n```\n")
    page.write_text(
        "# Top\n[a](#top) [b](other.md#the-cards-wear) [c](https://example.org/gone.md)\n"
        "[d](gone.md) [e](other.md#comment) [f](#gone)\n"
    )
    assert broken_links(page) == [(tmp_path / "gone.md", ""), (other, "comment"), (page, "gone")]


def test_every_relative_link_and_anchor_exists():
    pages = set(tracked("ls-files", "*.md")) - {CATALOGUE_TEMPLATE}
    assert TOP / "README.md" in pages
    assert [(page, link) for page in sorted(pages) for link in broken_links(page)] == []


def test_every_docs_path_in_the_code_exists():
    # The samples are never rewritten, and the changelog names paths that have gone.
    excluded = (":!tests/formats/samples", ":!CHANGELOG.md")
    files = tracked("grep", "-I", "--files-with-matches", "docs/", "--", *excluded)
    named = [(file, *found) for file in files for found in DOCS_PATH.findall(file.read_text())]
    assert named
    assert [(file, path) for file, path, anchor in named if not exists(TOP / path, anchor)] == []


def test_the_index_lists_every_page():
    index = TOP / "docs/README.md"
    listed = {target for target, _ in links(index)}
    assert set(tracked("ls-files", "docs/*.md")) - listed == {index}
