site_name: dakit
site_description: Plugin-based domain adaptation on PyTorch
theme: {name: readthedocs, highlightjs: false}
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
markdown_extensions: [attr_list, pymdownx.superfences]
nav:
  - Start: index.md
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
      - components.md
      - results.md
      - performance.md
  - Develop:
      - architecture.md
      - contributing.md
