"""What differs between the releases of Python that the project supports."""

import sys

# From 3.14, `json` nests as deep as the stack allows, so it reads on to the end of a run of open brackets.
OPEN_BRACKETS = "nested too deeply" if sys.version_info < (3, 14) else "not valid JSON"
# From 3.13, `json` names this fault itself.
TRAILING_COMMA = "a comma" if sys.version_info < (3, 13) else "trailing comma"
