"""Symbols where the output cannot hold them as they are."""

import re

SAMPLE_SIZE = re.compile(r"\bn_(ta|so|val)\b")
