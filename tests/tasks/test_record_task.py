"""A third party's task whose examples are dictionaries."""

import numpy as np
import pytest

import riskbound as rb
from riskbound.plugins.registry import reset


class Keywords(rb.tasks.RecordTask):
    """Outputs map words to scores, and labels hold the true words, proposed or not."""

    name = "keywords"
    form = "a dictionary of scores for each text, with one of its true 'words'"

    def read_records(self, outputs, labels, schema):
        scores, truths, offsets = [], [], [0]
        for at, proposed in enumerate(outputs):
            true = set() if labels is None else labels[at]["words"]
            words = [*proposed, *sorted(true - set(proposed))]
            scores += [proposed.get(word, -np.inf) for word in words]
            truths += [word in true for word in words]
            offsets.append(len(scores))
        return rb.tasks.Items(np.array(scores), np.array(truths), np.array(offsets))


class WordsMissed(rb.Loss):
    task = "keywords"

    def __call__(self, labels, sets):
        return (labels & ~sets).sum(axis=1) / labels.sum(axis=1)


class LikelyWords(rb.families.Threshold):
    task = "keywords"


@pytest.fixture
def registered():
    rb.register(Keywords)
    yield
    reset()


def test_it_gives_what_the_same_lists_do(registered):
    rng = np.random.default_rng(0)
    outputs = [dict(zip("abcd", rng.random(4), strict=True)) for _ in range(200)]
    labels = [{"words": {"a", "b" if at % 20 else "z"}} for at in range(200)]
    cert = rb.calibrate(outputs, labels, loss=WordsMissed, family=LikelyWords, max_risk=0.2)
    lists = [
        np.array([proposed.get(word, -np.inf) for word in true["words"]])
        for proposed, true in zip(outputs, labels, strict=True)
    ]
    assert cert.lam == rb.calibrate(lists, np.ones((200, 2), bool), loss="fnr", max_risk=0.2).lam
    assert cert.predict({"x": 1.0, "y": 0.0}).tolist() == [True, False]
