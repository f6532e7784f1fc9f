"""The library's messages, with its arguments spelled as the command line's options."""

import re

_OPTIONS = {
    "average": "--average",
    "background": "--background",
    "bound": "--bound",
    "categories": "--categories",
    "certify_share": "--certify-share",
    "class_axis": "--class-axis",
    "class_name": "--class",
    "classes": "--classes",
    "delta": "--delta",
    "extras": "--extra-column",
    "families": "--family",
    "family": "--family",
    "group_column": "--group-column",
    "groups": "--group-column",
    "ignore": "--ignore",
    "images": "--images",
    "label_columns": "--label-column",
    "lambdas": "--lambdas",
    "max_risk": "--max-risk",
    "max_weight": "--max-weight",
    "min_relevance": "--min-relevance",
    "n_calibration": "--n-calibration",
    "repeats": "--repeats",
    "sample_weight": "--weight-column",
    "score_columns": "--score-column",
    "test_share": "--test-share",
    "units": "--unit-column",
}

_PHRASES = {
    r"bound=rb\.bounds\.Anytime\(groups=\[\.\.\.\]\)": "--param groups=A,B,...",
    r"(bound=)?rb\.bounds\.PinelisUtev\(cv=\.\.\.\)": "--bound pinelis-utev --param cv=VALUE",
    r"Fdr\(empty='(\w+)'\)": r"--param empty=\1",
    r"SelectiveError\(graded=True\)": "'selective-error' with --param graded=true",
    r"\bselect=True": "--select",
    r"\bpolygons=True": "--polygons",
    r"""groups=['"]class['"]""": "--per-class",
    r"extras=\{'(\w+)': \.\.\.\}": r"--extra-column \1",
    r"extras\[('\w+')\]": r"the extra \1",
    r"sample_weight (holds|must)": r"the weight column \1",
    r"scores\[:, 1\]": "--score-column NAME",
    # A message may begin with an argument's bare name. With an = after it, it is found as one.
    r"^(average|class_axis|max_risk|max_weight|n_calibration) (must|is)\b": r"\1= \2",
    r"^(certify_share|repeats|test_share) (must|is)\b": r"\1= \2",
    r"^(categories|images|min_relevance) (must|lists)\b": r"\1= \2",
}
"""Python that is more than a keyword and its value. These are replaced before the keywords."""

# An argument stands between spaces, unlike the same text in a path, a quoted cell or a --param.
_ARGUMENT = re.compile(
    rf"(?<![^\s(])(?<!--param )(?P<name>{'|'.join(_OPTIONS)})="
    r"""(?P<value>'[^']*'|"[^"]*"|-?\d[\d.]*(e[-+]?\d+)?|None|True|False|\[\.\.\.\]|)"""
    r"(?=[,;:.)]*(\s|$))"
)
_VALUES = {"None": "none", "[...]": "A,B,..."}


def with_options(message: str) -> str:
    """The message as it applies to the command line: `class_axis=1` is `--class-axis 1`."""
    for phrase, spelling in _PHRASES.items():
        message = re.sub(phrase, spelling, message)
    return _ARGUMENT.sub(_as_option, message)


def _as_option(argument: re.Match[str]) -> str:
    value = _VALUES.get(argument["value"], argument["value"])
    if plain_word := re.fullmatch(r"'([\w-]+)'", value):
        value = plain_word[1]
    return f"{_OPTIONS[argument['name']]} {value}".rstrip()
