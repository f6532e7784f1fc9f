"""Distributions that exist only as files in a folder, which is all that discovery needs."""

import textwrap

PRELUDE = "from dataclasses import dataclass\nimport numpy as np\nimport riskbound as rb\n"

MISSES_ANY = '''
@dataclass(frozen=True)
class MissesAny(rb.Loss):
    """One if the set leaves out any true label."""

    name = "misses-any"
    task = "multilabel"

    def __call__(self, labels, sets):
        return (labels & ~sets).any(axis=1).astype(float)


@rb.hookimpl
def riskbound_losses():
    return [MissesAny]
'''

NEAR_BEST = '''
@dataclass(frozen=True)
class NearBest(rb.Family):
    """Labels that score within λ of the best."""

    name = "near-best"
    task = "multilabel"

    def levels(self, outputs):
        return outputs.max(axis=1, keepdims=True) - outputs


@rb.hookimpl
def riskbound_families():
    return [NearBest]
'''


def write(folder, name, source, version="1.0", point=None):
    """Lay out the distribution `name`, with one module and one entry point."""
    module = name.replace("-", "_")
    info = folder / f"{module}-{version}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "entry_points.txt").write_text(f"[riskbound]\n{point or module} = {module}\n")
    (folder / f"{module}.py").write_text(PRELUDE + textwrap.dedent(source), encoding="utf-8")
    return module
