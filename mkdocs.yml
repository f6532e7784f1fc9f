site_name: riskbound
site_description: Prediction sets with a guarantee, from any model's scores
copyright: riskbound is under the MIT license.

# Each page is a file of its own name, so the site can be read without a server.
use_directory_urls: false

theme:
  name: material
  font: false # The default fonts would be fetched from Google.
  icon:
    logo: material/shield-check-outline
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - navigation.top
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: indigo
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: indigo
      toggle: { icon: material/weather-sunny, name: Switch to light mode }

extra_css: [stylesheets/extra.css]
hooks: [scripts/site_links.py]
watch: [python, examples, CHANGELOG.md, CONTRIBUTING.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 4
      # These anchors keep letters such as λ, as those of a repository's viewer do.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: null # The docstrings are plain Markdown.
            filters: ["!^_", "^__call__$", "!^(contents|BOUNDS|BUILT_IN|Guarantee|Values)$"]
            heading_level: 3
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

# scripts/site_links.py makes the pages under repository/, from files outside docs/.
not_in_nav: /repository/
nav:
  - Start:
      - Overview: index.md
      - Ten-minute start: start.md
      - Which call do I need?: choose.md
      - The guarantee: guarantee.md
      - Example scripts: repository/examples.md
  - Guides:
      - Classes and labels:
          - Classification: guides/classification.md
          - Multi-label tagging: guides/multi-label.md
      - Language models:
          - Answer or escalate: guides/abstaining.md
          - Cascades: guides/cascades.md
          - Retrieval: guides/retrieval.md
          - Claims: guides/claims.md
          - Entities and redaction: guides/tokens.md
      - Images and numbers:
          - Segmentation: guides/segmentation.md
          - Object detection: guides/detection.md
          - Regression: guides/regression.md
      - Shaping the promise:
          - Groups and classes: guides/groups.md
          - Units, weights and tails: guides/units-and-weights.md
          - Precision and several risks: guides/learn-then-test.md
          - Getting smaller sets: guides/smaller-sets.md
          - Comparing families: guides/compare.md
      - In production:
          - From logs to an alarm: guides/nightly.md
          - The release gate: guides/gate.md
          - Monitoring: guides/monitor.md
          - A report for a reviewer: guides/report.md
          - Serving: guides/serving.md
          - Large data and clusters: guides/production.md
      - With other code:
          - scikit-learn: guides/sklearn.md
          - Coming from MAPIE: guides/from-mapie.md
          - Write a plugin: guides/plugin-tutorial.md
  - Reference:
      - Python:
          - Tasks, families and losses: reference/tasks.md
          - Inputs: reference/inputs.md
          - scikit-learn estimators: reference/sklearn-wrappers.md
          - Plugins: reference/plugins.md
          - Plugin checks: reference/plugin-checks.md
      - Command line and files:
          - The command line: reference/cli.md
          - Files: reference/files.md
          - More formats: reference/more-formats.md
          - The certificate file: reference/certificate-file.md
      - Production:
          - Evaluation: reference/evaluation.md
          - Monitors: reference/monitors.md
          - The report's page: reference/report-page.md
          - SQL: reference/sql.md
          - Memory: reference/memory.md
      - API:
          - Overview: reference/api.md
          - Calibrating: reference/api/calibrating.md
          - Certificates: reference/api/certificates.md
          - Families, losses and bounds: reference/api/built-ins.md
          - Files, plots and estimators: reference/api/tools.md
          - Plugin contracts: reference/api/contracts.md
          - Building blocks: reference/api/building-blocks.md
  - Project:
      - Benchmarks: benchmarks.md
      - Architecture: architecture.md
      - Contributing: repository/CONTRIBUTING.md
      - Changelog: repository/CHANGELOG.md
