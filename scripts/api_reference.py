"""Print docs/reference/api.md, from the docstrings of the public names. `make docs` saves it."""

import ast
import dataclasses
import inspect
import itertools
import re
import sys
import textwrap
from functools import cached_property

import riskbound as rb

MODULES = ("families", "losses", "bounds", "tails", "tasks", "kernels", "parameters")
MODULES += ("features", "fitting", "report")
MODULES += ("io", "testing", "plots", "sklearn", "simulate")
NEVER_CALLED = ("Audit", "Certificate", "Curve", "Evaluation", "Family", "Loss", "Selection")
NEVER_CALLED += ("Task", "MaskTask", "ClassTask", "IntervalTask", "RecordTask", "Schema")
NEVER_CALLED += ("RetrievalData", "DetectionData", "FileData", "Comparison", "FamilyResult")
HIDDEN = "_", "contents"


def signature(function):
    """As a user would call it: without types and without `self`."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return ""
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return re.sub(r"<function .*? at 0x\w+>", "...", str(inspect.Signature(bare)))


def attribute_docs(cls):
    """The strings that follow attributes in a class's body, which Python does not keep."""
    body = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0].body
    docs = {}
    for node, following in itertools.pairwise([*body, None]):
        if isinstance(node, ast.AnnAssign):
            text = isinstance(following, ast.Expr) and getattr(following.value, "value", "")
            docs[node.target.id] = text or ""
    return docs


def members(cls):
    docs = attribute_docs(cls)
    if cls.__base__.__name__ in ("Plugin", "Named"):
        yield from members(cls.__base__)
    plain_fields = dataclasses.is_dataclass(cls) or issubclass(cls, tuple)
    yield from ((name, text) for name, text in docs.items() if text or plain_fields)
    for name, member in vars(cls).items():
        if isinstance(member, property | cached_property):
            yield name, member.__doc__ or ""
        elif inspect.isroutine(member) and member.__doc__:
            yield name + signature(getattr(cls, name)), member.__doc__


def entry(prefix, name, item):
    """Markdown for one function or class."""
    is_error = inspect.isclass(item) and issubclass(item, Exception)
    call = signature(item) if name not in NEVER_CALLED and not is_error else ""
    lines = [f"### `{prefix}.{name}`", ""]
    if call:
        wrapped = textwrap.fill(name + call, 96, subsequent_indent="    ")
        lines += ["```text", wrapped, "```", ""]
    is_builtin = prefix in ("rb.families", "rb.losses", "rb.bounds") and hasattr(item, "name")
    lines += [(f"`{item.name}`: " if is_builtin else "") + inspect.getdoc(item), ""]
    if inspect.isclass(item) and not is_builtin:
        shown = [(n, t) for n, t in members(item) if not n.startswith(HIDDEN) or "__call__" in n]
        plain = ", ".join(f"`{n}`" for n, t in shown if not t)
        bullets = [f"- {plain}"] * bool(plain)
        bullets += [f"- `{n}`: {' '.join(t.split())}" for n, t in shown if t]
        lines += [*bullets, ""] * bool(bullets)
    return "\n".join(lines)


def public(module):
    names = getattr(module, "__all__", None) or [
        name
        for name, item in vars(module).items()
        if not name.startswith("_") and getattr(item, "__module__", None) == module.__name__
    ]
    items = ((name, getattr(module, name)) for name in names)
    return [(n, item) for n, item in items if inspect.isclass(item) or inspect.isfunction(item)]


def reference():
    parts = [
        "# API reference\n",
        "Made from the docstrings by `make docs`, with `import riskbound as rb`.\n",
    ]
    for prefix, module in [("rb", rb), *((f"rb.{name}", getattr(rb, name)) for name in MODULES)]:
        parts.append(f"## `{prefix}`\n\n{inspect.getdoc(module)}\n")
        parts.extend(entry(prefix, name, item) for name, item in public(module))
    return "\n".join(parts)


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
