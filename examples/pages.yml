# Publishes the course on GitHub Pages. Copy this file to .github/workflows/ in your own copy of this repository, and
# under Settings > Pages choose GitHub Actions as the source. docs/site.md has the rest.
name: Publish the course

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Keep the models and the recordings between builds
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/huggingface
            build/site
          key: course-${{ github.run_id }}
          restore-keys: course-
      - name: Install
        run: pip install -c constraints.txt -e .
      - name: Record the course
        run: playground site build/site
        env:
          # Optional. Set these under Settings > Secrets and variables > Actions > Variables.
          PLAYGROUND_PUBLIC_URL: ${{ vars.PLAYGROUND_PUBLIC_URL }}
          PLAYGROUND_LESSONS_DIR: ${{ vars.PLAYGROUND_LESSONS_DIR }}
          PLAYGROUND_MODELS_DIR: ${{ vars.PLAYGROUND_MODELS_DIR }}
          PLAYGROUND_STAGES: ${{ vars.PLAYGROUND_STAGES }}
      - uses: actions/upload-pages-artifact@v3
        with:
          path: build/site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
