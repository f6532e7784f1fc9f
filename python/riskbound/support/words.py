"""Small pieces of English."""


def percent(share: float) -> str:
    """A share as a percentage, which is 0% or 100% only if it is exactly that."""
    text = f"{100 * share:.3g}"
    return f"{100 * share:.12g}%" if text == "100" else f"{text}%"


def plural(noun: str) -> str:
    return f"{noun}es" if noun.endswith("s") else f"{noun}s"


def with_article(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeio" else f"a {noun}"
