"""Ways to damage a valid input. Each takes its bytes and a `random.Random`, and gives new bytes."""

import copy
import io
import json
import re
import zipfile

WORDS = (
    *(
        "",
        " ",
        "\t",
        "\n",
        "\r",
        "\r\n",
        "\0",
        "\x1c",
        "\x85",
        "\ufeff",
        "\u2028",
        "é",
        "ß",
        "²",
        "٣",
    ),
    *('"', '""', "'", ",", ";", "|", "=", "@", "#", "\\", "/", ".", "-", "−", "_", "sep=;\n"),
    *("[", "]", "{", "}", "(", ")", "[]", "{}", "[[]]", "[0, 1]", "[1 2]", "np.int64(1)"),
    *("0", "1", "-1", "2", "0.5", "0,5", "1,234", "1e308", "1e999", "1e-999", "1000000000"),
    *("nan", "inf", "-inf", "true", "null", "none", "label", "id", "score", "rank", "cat", "p0"),
    *(str(2**31), str(2**53 + 1), str(2**63), str(2**64), "9" * 400, "9" * 5000, "[" * 2000),
)
NUMBERS = (
    *(0, 1, -1, 2, 3, 64, 65, 10**5, 10**9, 2**31, 2**53 - 1, 2**63, 2**64, 10**30, 10**400),
    *(0.0, -0.0, 0.5, 1.0, -1.5, 1e-320, 1e308, -1e308, "inf", "-inf"),
)
VALUES = (
    *(None, True, False, "", "x", "nan", "\0", "\ud800", "{0}", [], {}, [[]], [None], [1, "a"]),
    *("0001-01-01T00:00:00+01:00", "class", "group", "multiclass", "regression", "detection"),
    *({"float": "nan"}, {"float": "inf"}, {"tuple": []}, {"dict": [[1, 2]]}, {"tree": [[], []]}),
    *({"scalar": ["float16", 1e9]}, {"array": ["float64", [0, 10**9], []]}),
    *({"array": ["str", [1], ["a"]]}, {"array": ["int8", [2, 2], [0, 1, 2, 3]]}),
)


def of_bytes(data, rng):
    """Overwrite, remove or repeat a few bytes, or cut the end off."""
    start = rng.randrange(len(data) + 1)
    end = start + rng.choice((1, 1, 1, 2, 4, 8))
    if rng.random() < 0.05:
        return data[:start]
    piece = data[start:end]
    middles = rng.randbytes(len(piece)), b"\xff" * len(piece), bytes(len(piece)), b"", piece * 2
    return data[:start] + rng.choices(middles, weights=(8, 2, 2, 1, 1))[0] + data[end:]


def of_text(data, rng):
    """Change a word, in one place or in all, or a whole line."""
    if not data or rng.random() < 0.1:
        return of_bytes(data, rng)
    by_line = rng.random() < 0.2
    pieces = data.splitlines(keepends=True) if by_line else re.findall(rb"[\w.]+|[^\w.]", data)
    at = rng.randrange(len(pieces))
    old = pieces[at]
    new = rng.choice(pieces) if by_line or rng.random() < 0.3 else rng.choice(WORDS).encode()
    if rng.random() < 0.2:
        return b"".join(new if piece == old else piece for piece in pieces)
    pieces[at] = rng.choice((new, new, old + new, new + old, b""))
    return b"".join(pieces)


def of_json(data, rng):
    """Change one value, so that the input gets past the parser and reaches the checks."""
    try:
        root = [json.loads(data)]
        places = list(_places(root))
    except (ValueError, RecursionError):
        return of_text(data, rng)
    if rng.random() < 0.05:
        return of_text(data, rng)
    parent, key = _any_place(root, rng) if rng.random() < 0.5 else rng.choice(places)
    other_parent, other_key = rng.choice(places)
    old, chance = parent[key], rng.random()
    if chance < 0.1 and parent is not root:
        del parent[key]
    elif chance < 0.2 and isinstance(parent, list):
        parent.append(old)
    elif chance < 0.35:
        parent[key] = copy.deepcopy(other_parent[other_key])
    elif chance < 0.8 and type(old) in (int, float):
        parent[key] = rng.choice(NUMBERS)
    else:
        parent[key] = rng.choice((*NUMBERS, *VALUES, [old]))
    return json.dumps(root[0]).encode()


def of_json_lines(data, rng):
    if not data or rng.random() < 0.4:
        return of_text(data, rng)
    lines = data.split(b"\n")
    # With one line alone, a value of another type does not clash with the rest of its column.
    lines = lines[:1] if rng.random() < 0.3 else lines
    at = rng.randrange(len(lines))
    lines[at] = of_json(lines[at], rng)
    return b"\n".join(lines)


def of_workbook(data, rng):
    """Change the XML inside, as damage to the archive itself only fails its checksum."""
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(changed, "w") as new:
        chosen = rng.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 12])
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, of_text(content, rng) if name == chosen else content)
    return changed.getvalue()


def _keys(value):
    if isinstance(value, dict):
        return list(value)
    return range(len(value)) if isinstance(value, list) else ()


def _places(parent):
    for key in _keys(parent):
        yield parent, key
        yield from _places(parent[key])


def _any_place(root, rng):
    """A walk from the top, which a long list of numbers does not draw away from the other keys."""
    parent, key = root, 0
    while _keys(parent[key]) and (parent is root or rng.random() < 0.8):
        parent, key = parent[key], rng.choice(_keys(parent[key]))
    return parent, key
