site_name: bbox_codec
site_dir: build/site
theme: readthedocs
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            merge_init_into_class: true
            show_signature_annotations: true
nav:
  - index.md
  - Guides:
      - guides/read-payloads.md
      - guides/run-a-model.md
      - guides/find-the-type.md
      - guides/check-accuracy.md
      - guides/convert-a-data-set.md
      - guides/train.md
  - Reference:
      - terms.md
      - cli.md
      - payloads.md
      - pyneat.md
      - frames.md
      - heads.md
      - results.md
      - drawing.md
      - datasets.md
      - yolo.md
      - training.md
      - records.md
      - scaling.md
      - limits.md
      - benchmarks.md
  - API:
      - api/payloads.md
      - api/models.md
      - api/datasets.md
      - api/records.md
  - Project:
      - architecture.md
      - contributing.md
      - adding-a-family.md
