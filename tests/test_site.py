"""The manual as a site. `make lint` builds it too."""

import json
import re

from mkdocs.commands.build import build
from mkdocs.config import load_config

from tests.support import ROOT


def test_the_site_is_searchable_whole_and_loads_nothing_from_elsewhere(tmp_path):
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(tmp_path)))

    index = json.loads((tmp_path / "search/search_index.json").read_text(encoding="utf-8"))
    assert any(entry["location"].startswith("deposition/") for entry in index["docs"])
    assert "message JobSpec" in (
        tmp_path / "repository/protos/foldlink/v1/job.proto/index.html"
    ).read_text(encoding="utf-8")
    remote = re.compile(r"""(?:\bsrc=|<link[^>]*href=|url\(|@import )["']?(?:https?:)?//""")
    for path in (*tmp_path.rglob("*.html"), *tmp_path.rglob("*.css")):
        assert not remote.search(path.read_text(encoding="utf-8")), path


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w/-]+\.md)", (ROOT / "README.md").read_text("utf-8")))

    assert listed == {p.relative_to(ROOT / "docs").as_posix() for p in ROOT.glob("docs/**/*.md")}
