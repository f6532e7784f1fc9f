"""The headers that ids and indices go by."""

import re

from riskbound.io.names import fold

UNNAMED_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|(index )?level \d+|\.\.\.\d+")
_NAMED_INDEX = re.compile(r"(.+[ .-])?(idx|index)|#|row( number)?")
_ID = re.compile(
    r"(.+[ .-])?(id|uid|uuid)s?|patient|docno"
    # Words such as "valid" and "lipid" end like these, so the joined forms are listed.
    r"|(q|p|query|question|doc|document|passage|image|patient|subject|user|session)ids?"
)
_CAMEL_CASE_ID = re.compile(r".*[a-z]I[Dd]s?")
ID_OF_A_CLASS = re.compile(r"(.+ )?(class|label|category|fold)[ .-]?ids?")
"""Many independent examples share such an id."""


def is_id_or_index(header: str) -> bool:
    """Whether a header says that its column tells the rows apart, or numbers them."""
    return is_index(header) or is_id(header)


def is_index(header: str) -> bool:
    return any(pattern.fullmatch(fold(header)) for pattern in (UNNAMED_INDEX, _NAMED_INDEX))


def is_id(header: str) -> bool:
    return bool(_ID.fullmatch(fold(header)) or _CAMEL_CASE_ID.fullmatch(header))
