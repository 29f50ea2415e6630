import re

from tests.shared import PROJECT


def test_every_test_that_the_docs_name_exists():
    written = "".join(page.read_text() for page in (PROJECT / "docs").glob("*.md"))
    named = re.findall(r"`(?:tests/)?(test_\w+\.py)(?:::(\w+))?`", written)
    assert len(named) > 20
    for file, test in named:
        assert f"def {test}" in (PROJECT / "tests" / file).read_text(), (file, test)
