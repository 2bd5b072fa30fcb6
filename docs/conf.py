"""The manual as a site: sphinx-build --fail-on-warning docs build/site"""

import fsdist

project = "fsdist"
version = release = fsdist.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 4
default_role = "literal"
highlight_language = "text"
# Pygments knows neither DuckDB's SQL nor the placeholders in our examples.
suppress_warnings = ["misc.highlighting_failure"]

autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"fsdist {version}"
html_show_copyright = False
html_show_sourcelink = False
