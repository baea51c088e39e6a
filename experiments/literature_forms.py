#!/usr/bin/env python
"""Which kinds of text make good quatrains?

Five texts each of modern prose, modern poems, song lyrics and Song ci become quatrains. There are
no reference poems, so the result is a table for `shiyun study create`. The champion writes them, or
--model. Given settings, such as profile=desk, a model is trained first.
"""

from shiyun.cli.experiment import run_literature_forms

if __name__ == "__main__":
    run_literature_forms(about=__doc__)
