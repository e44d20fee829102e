site_name: dakit
site_description: Plugin-based domain adaptation on PyTorch
theme: {name: readthedocs, highlightjs: false}
extra_css: [manual.css]
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
markdown_extensions: [attr_list, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {docstring_style: numpy, show_root_heading: true, show_root_full_path: false,
            show_source: false, show_bases: false, heading_level: 3, members_order: source,
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}}
nav:
  - Start: index.md
  - Understand:
      - domain-shift.md
      - choosing.md
      - glossary.md
  - Examples:
      - Texts: examples/text.md
      - Aspects: examples/aspects.md
      - A table: examples/table.md
      - Regression: examples/regression.md
      - Images: examples/images.md
      - Reproducing a paper: examples/paper.md
  - Use:
      - runs.md
      - Assess, pick and adapt: assessing.md
      - data.md
      - Files and folders: formats.md
      - Tables of features: tables.md
      - images.md
      - Pretrained models: pretrained.md
      - python.md
      - Export a model: export.md
      - methods.md
      - comparing.md
      - scaling.md
  - Extend:
      - write-a-recipe.md
      - write-a-plugin.md
      - test-a-loss.md
  - Reference:
      - recipes.md
      - api.md
      - components.md
      - results.md
      - performance.md
  - Develop:
      - architecture.md
      - contributing.md
