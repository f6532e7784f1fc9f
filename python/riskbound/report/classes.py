"""How often each class is missed, under a certificate that promises nothing for any one class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from riskbound.certificate import evaluation
from riskbound.certificate.contents import Contents, Result
from riskbound.certificate.evaluation import Evaluation
from riskbound.certificate.rule import Rule
from riskbound.contracts import Loss
from riskbound.data.batch import GROUP, Batch
from riskbound.data.class_split import certified_columns
from riskbound.losses import Fnr, ObjectFnr, Uncovered
from riskbound.report.examples import ReportedExamples
from riskbound.report.measures import Risk
from riskbound.support.arrays import Array
from riskbound.support.names import Name
from riskbound.tasks.detection import Detection, GrownBoxes
from riskbound.tasks.masks import Multilabel

_OWN_GROUP = "<own group>"
"""Each row's group, kept aside because splitting by class puts the class in its place."""

_UNUSED_LIMIT = 0.5
"""`evaluate` compares each risk with a limit. No verdict that it reaches on a class is shown."""


class ClassResults(NamedTuple):
    """The miss rate, and its evaluation with the classes as groups."""

    risk: Risk
    evaluation: Evaluation


class _RuleByClass(Rule):
    """Makes another rule's sets, but has its results counted by class."""

    def __init__(self, contents: Contents, rule: Rule) -> None:
        super().__init__(contents)
        self._own_rule = rule

    def sets(self, batch: Batch) -> Array:
        if _OWN_GROUP in batch.extras:
            batch = batch.with_groups(batch.extras[_OWN_GROUP])
        return self._own_rule.sets(batch)


def box_classes(examples: ReportedExamples) -> tuple[Name, ...]:
    """The classes of a detector's boxes and of the true objects. Other tasks have none."""
    task, given = examples.schema.task, examples.given
    if not isinstance(task, Detection):
        return ()
    classes = task.read_records(list(given.outputs), list(given.labels), examples.schema).classes
    assert classes is not None
    return tuple(classes.names)


def class_results(examples: ReportedExamples, of_boxes: Sequence[Name]) -> ClassResults | None:
    """None where the task has no classes, or each has a promise of its own."""
    schema, task = examples.schema, examples.schema.task
    has_classes = task.splits_by_class or (isinstance(task, Multilabel) and task.may_hold_masks)
    if not has_classes or examples.contents.grouping == "class":
        return None
    if isinstance(task, Detection):
        schema = replace(schema, classes=schema.classes or tuple(of_boxes))
    known = schema.classes or schema.columns or range(schema.width or 0)
    names = [known[column] for column in certified_columns(schema)]
    if not names:
        return None
    contents = replace(
        examples.contents,
        schema=schema,
        grouping="class",
        results=tuple(Result(0.0, 0, (), group=name) for name in names),
        max_risks=(_UNUSED_LIMIT,),
    )
    rule, loss = _RuleByClass(contents, examples.rule), _miss_rate(examples)
    outputs, labels, rows = examples.given
    dataset = rule.open_labelled(
        outputs, labels, rows._replace(groups=None), [loss], examples.weighting
    )
    if GROUP in examples.dataset.extras:
        dataset = dataset.with_extra(_OWN_GROUP, examples.dataset.extras[GROUP])
    result = evaluation.evaluate(rule, [loss], dataset, examples.weighting)
    return ClassResults(Risk("missed", None, is_share=True), result)


def _miss_rate(examples: ReportedExamples) -> Loss:
    task = examples.schema.task
    if not isinstance(task, Detection):
        return Fnr()
    # The certificate's own loss says how closely a box must match its object.
    own = (loss for loss in examples.losses if isinstance(loss, ObjectFnr | Uncovered))
    return next(own, Uncovered() if isinstance(task, GrownBoxes) else ObjectFnr())
