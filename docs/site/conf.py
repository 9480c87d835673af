"""Sphinx's settings for the manual. The README has the command, and is the site's first page.

The source folder is the whole checkout, so that a link means the same in a repository browser and
on the site.
"""

import builtins
import inspect
import re
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))

import linkmeans  # noqa: E402  The checkout's, whichever is installed.

project = "linkmeans"
release = linkmeans.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/generated/*.rst"]
exclude_patterns = [".*", "build"]
nitpicky = True
smartquotes = False  # It would turn the -- of an option into a dash.
highlight_language = "text"
myst_heading_anchors = 4

# In a docstring, a name in single backticks is a link, and must lead somewhere.
default_role = "py:obj"
templates_path = [str(ROOT / "docs" / "site" / "templates")]
autosummary_imported_members = True
autosummary_ignore_module_all = False
autodoc_typehints = "none"  # The docstrings give the types.
autodoc_preserve_defaults = True
toc_object_entries_show_parents = "hide"
autodoc_member_order = "groupwise"
numpydoc_show_class_members = False

html_theme = "furo"
html_title = f"linkmeans {release}"
html_static_path = ["manual.css"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_show_sourcelink = False


def forget_old_names(app, config):
    """autosummary never removes the page of a name that is gone."""
    shutil.rmtree(ROOT / "docs" / "generated", ignore_errors=True)


def add_navigation(app, page, source):
    """The README's table of pages is the navigation, so a page that it leaves out is an error."""
    if page != root_doc:
        return
    table = source[0].partition("\n## Manual\n")[2]
    for topic, links in re.findall(r"(?m)^\| (\w[^|]*) \| (\[.*) \|$", table):
        pages = "\n".join(re.findall(r"\]\(([^)]*\.md)\)", links))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {topic}\n\n{pages}\n```\n"


def skip_member(app, what, name, member, skip, options):
    """Show our properties, and the methods that are for users: those with numpydoc's sections."""
    if what == "module":
        return None
    function = member.fget if isinstance(member, property) else getattr(member, "func", member)
    is_ours = str(getattr(function, "__module__", "")).startswith("linkmeans")
    is_property = function is not member
    has_sections = "\n---" in (inspect.getdoc(member) or "")
    return skip or not (is_ours and (is_property or has_sections))


def resolve_short_name(app, env, node, text):
    """A docstring may name one of Python's built-ins, or a class of another of our modules."""
    if node["refdomain"] != "py":
        return None
    name = node["reftarget"]
    if hasattr(builtins, name):
        return text
    node["refspecific"] = True  # Search all modules.
    python = env.get_domain("py")
    return python.resolve_xref(env, node["refdoc"], app.builder, "obj", name, node, text)


def add_index_page(app, error):
    if error is None and app.builder.format == "html":
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("config-inited", forget_old_names)
    app.connect("source-read", add_navigation)
    app.connect("autodoc-skip-member", skip_member)
    app.connect("missing-reference", resolve_short_name)
    app.connect("build-finished", add_index_page)
