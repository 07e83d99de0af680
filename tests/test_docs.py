"""The manual's examples are valid, and its links lead somewhere."""

import asyncio
import re

import pytest
import yaml

from simeval.engine.preflight import check_files
from tests.support.project import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(language, text, id=f"{page.name}-{number}")
    for page in PAGES
    for number, (language, text) in enumerate(re.findall(r"(?ms)^```(yaml|json)\n(.*?)^```", page.read_text()), 1)
    if "jobs" not in yaml.safe_load(text)  # a GitHub workflow
]


@pytest.mark.parametrize(("language", "text"), EXAMPLES)
def test_each_config_and_evalset_is_valid(tmp_path, language, text):
    (file := tmp_path / f"example.{language}").write_text(text)
    errors = [each for each in asyncio.run(check_files([file])) if each.severity == "error"]
    # Most examples show one section, and so have nothing to score by.
    assert [str(each) for each in errors if "no criteria or checks" not in each.problem] == []


def test_there_are_examples():
    assert len(EXAMPLES) > 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.+)", (page.parent / target if target else page).read_text())
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
