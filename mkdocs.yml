site_name: Foldlink
site_description: 3D models of protein complexes from structures, sequences and crosslinking-MS data
strict: true
use_directory_urls: false  # A link to a folder needs a server, and the site also opens from disk.

# Nothing is fetched from elsewhere: this theme brings its own fonts, and highlight.js would not.
theme:
  name: readthedocs
  custom_dir: scripts/manual/theme
  highlightjs: false
  include_search_page: false  # It would be search.html, which is the page on homologues.
  static_templates: [find.html]
  sticky_navigation: false
extra_css: [site.css]
plugins: [search]
hooks: [scripts/manual/links.py, scripts/manual/tables.py, scripts/manual/search.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /repository/

nav:
  - Foldlink: index.md
  - Learn:
      - install.md
      - Tutorial: tutorial.md
      - guides/alphafold-models.md
      - guides/predicted-complexes.md
      - guides/em-map.md
      - guides/moving-proteins.md
      - guides/whole-study.md
      - guides/not-confident.md
      - glossary.md
  - Your data: [inputs.md, tables.md, crosslinks.md, reagents.md]
  - Complexes: [assembly.md, assembly-method.md, predictions.md, screens.md]
  - Single chains: [search.md, network.md, folding.md]
  - Results: [results.md, deposition.md, benchmarks.md]
  - Reference:
      - commands.md
      - options.md
      - python.md
      - python-reference.md
      - batches.md
      - Changelog: repository/CHANGELOG.md
  - Servers: [servers.md, clients.md, api.md, operations.md, monitoring.md]
  - Developing: [architecture.md, development.md, data.md]
