#!/bin/sh
# What the tests need beyond Python packages, unless the machine has it already.
set -eu

debian() { [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq && apt-get install -y -qq "$@" >/dev/null; }

.venv/bin/python -c 'from manyref.text.wordnet import find_wordnet; find_wordnet()' 2>/dev/null ||
    debian wordnet-base || .venv/bin/python -m nltk.downloader -e -d .venv/nltk_data wordnet

command -v chromium >/dev/null || debian chromium || .venv/bin/playwright install chromium

command -v firefox-esr >/dev/null || command -v firefox >/dev/null || debian firefox-esr ||
    echo "One test rates a study in Firefox. Install it to run that test." >&2

fc-list 2>/dev/null | grep -q NotoSansCJK || debian fonts-noto-cjk fontconfig ||
    echo "Some tests draw Chinese names. Install Noto Sans CJK to run them." >&2

command -v pdflatex >/dev/null || debian --no-install-recommends texlive-latex-base ||
    echo "One test compiles the LaTeX table. Install pdflatex to run that test." >&2
