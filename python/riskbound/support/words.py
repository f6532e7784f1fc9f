"""Small pieces of English."""


def percent(share: float) -> str:
    """A share as a percentage, which is 0% or 100% only if it is exactly that."""
    text = f"{100 * share:.3g}"
    return f"{100 * share:.12g}%" if text == "100" else f"{text}%"


def plural(noun: str) -> str:
    return f"{noun}es" if noun.endswith(("s", "tch")) else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """Such as "1 batch" or "2,000 batches"."""
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def with_article(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeio" else f"a {noun}"


def printable(text: str, *, keep: str = "") -> str:
    """The text with its control characters spelled out, but for those to `keep`.

    A user's text can then neither pass for a line of ours, hide other text, nor steer a terminal.
    """
    return "".join(
        each if each.isprintable() or each in keep else ascii(each)[1:-1] for each in text
    )
