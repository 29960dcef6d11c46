"""Web addresses as they are written out, wherever they stand."""

import re

# It ends before a sentence's or a bracket's own marks.
LINK = re.compile(r"""https?://[^\s"'<>\\\ud800-\udfff]{1,2000}(?<![.,;:!?)\]*_])""")
