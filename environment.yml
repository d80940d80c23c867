# conda env create -f environment.yml, from the checkout. The dependencies are those of pyproject.toml.
name: pedb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[adapters,dev]
