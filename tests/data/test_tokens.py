"""Tokens in every form that transformers gives them are calibrated as their flat rows are."""

import json
from collections import deque

import numpy as np
import pytest
from scipy import special, stats

import riskbound as rb

pytestmark = pytest.mark.slow

NAMES = ["O", "PER", "LOC", "ORG"]
TOKENS = {"loss": "fnr", "background": 0, "ignore": -100}
POOLED = {"average": "pooled", "max_weight": 1}


class Tensor:
    """As much of a bfloat16 or int64 torch tensor as a loop uses."""

    def __init__(self, array, dtype=None):
        self._array, self.shape = array, array.shape
        self.dtype = dtype or ("torch.bfloat16" if array.dtype.kind == "f" else "torch.int64")

    def __len__(self):
        return len(self._array)

    def __iter__(self):
        return (Tensor(row, self.dtype) for row in self._array)

    def detach(self):
        return self

    def cpu(self):
        return self

    def float(self):
        return Tensor(self._array, "torch.float32")

    def numpy(self):
        if "bfloat16" in self.dtype:
            raise TypeError("Got unsupported ScalarType BFloat16")
        return self._array


def made_up_words(sentences=603):
    """Flat rows: each word's logits, which are values of bfloat16, its tag and its sentence."""
    rng = np.random.default_rng(0)
    sentence = np.repeat(np.arange(sentences), rng.integers(2, 25, sentences))
    tags = rng.choice(4, len(sentence), p=[0.76, 0.08, 0.08, 0.08])
    logits = rng.normal(3 * np.eye(4)[tags] - 1).astype(np.float32)
    return (logits.view(np.uint32) & 0xFFFF0000).view(np.float32), tags, sentence


def padded(logits, tags, ids, size=16):
    """Batches with [CLS], [SEP], a second piece for every fifth word, and padding."""
    rng, all_logits, all_labels = np.random.default_rng(1), [], []
    sequences = [np.flatnonzero(ids == each) for each in np.unique(ids)]
    for start in range(0, len(sequences), size):
        batch = sequences[start : start + size]
        longest = max(map(len, batch))
        shape = len(batch), longest + longest // 5 + 2
        outputs = rng.choice(logits.ravel(), (*shape, logits.shape[1]))
        labels = np.full(shape, -100)
        for row, words in enumerate(batch):
            places = 1 + np.arange(len(words)) + np.arange(len(words)) // 5
            outputs[row, places], labels[row, places] = logits[words], tags[words]
        all_logits.append(outputs)
        all_labels.append(labels)
    return all_logits, all_labels


def as_trainer_gives(batches):
    longest = max(batch.shape[1] for batch in batches)
    whole = np.full(
        (sum(map(len, batches)), longest, *batches[0].shape[2:]), -100, batches[0].dtype
    )
    for row, sequence in enumerate(rows_of(batches)):
        whole[row, : len(sequence)] = sequence
    return whole


def rows_of(batches):
    return [row for batch in batches for row in batch]


LOGITS, TAGS, SENTENCES = made_up_words()
BATCHES, LABELS = padded(LOGITS, TAGS, SENTENCES)
DOCUMENTS = np.arange(603) // 4
FORMS = {
    "batches": lambda batches: batches,
    "tensors": lambda batches: list(map(Tensor, batches)),
    "a deque": deque,
    "nested lists": lambda batches: [batch.tolist() for batch in batches],
    "rows of tensors": lambda batches: rows_of(map(Tensor, batches)),
    "Trainer.predict": as_trainer_gives,
}


def miss_rates(lam, ids):
    is_entity = TAGS > 0
    is_missed = LOGITS[np.arange(len(TAGS)), TAGS] < -lam
    return np.array([is_missed[is_entity & (ids == each)].mean() for each in set(ids[is_entity])])


@pytest.mark.parametrize("groups", [None, "class"])
@pytest.mark.parametrize("per_document", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_threshold_of_the_flat_rows(form, per_document, groups):
    ids = DOCUMENTS[SENTENCES] if per_document else SENTENCES
    options = {**TOKENS, "groups": groups, **(POOLED if per_document else {})}
    flat = rb.calibrate(LOGITS, TAGS, units=ids, groups=groups, max_risk=0.2, **TOKENS)
    data, units = (FORMS[form](BATCHES), FORMS[form](LABELS)), DOCUMENTS if per_document else None
    cert = rb.calibrate(*data, units=units, max_risk=0.2, **options)
    streamed = rb.Calibrator(**options).update(*data, units=units).calibrate(max_risk=0.2)
    for each in cert, streamed:
        assert each.lams == flat.lams if groups else each.lam == flat.lam
        assert (each.n, each.examples) == (flat.n, flat.examples)
    risk = flat.empirical_risk if groups else miss_rates(flat.lam, ids).mean()
    assert cert.evaluate(*data, units=units).risk == pytest.approx(risk)
    monitor = rb.Monitor(cert).update(*data, units=units)
    expected = rb.Monitor(flat).update(LOGITS, TAGS, units=ids)
    assert monitor.examples == expected.examples
    assert monitor.evidence == pytest.approx(expected.evidence)


def test_a_document_may_span_the_batches_of_a_stream():
    documents = np.arange(603) // 7
    stream = rb.Calibrator(**TOKENS, **POOLED)
    for index, batch in enumerate(zip(BATCHES, LABELS, strict=True)):
        stream.update(*map(Tensor, batch), units=documents[16 * index : 16 * index + 16])
    flat = rb.calibrate(LOGITS, TAGS, units=documents[SENTENCES], max_risk=0.2, **TOKENS)
    assert stream.calibrate(max_risk=0.2).lam == flat.lam


def test_no_entity_word_is_missed_is_an_order_statistic():
    own = np.where(TAGS > 0, LOGITS[np.arange(len(TAGS)), TAGS], np.inf)
    weakest = np.sort([own[DOCUMENTS[SENTENCES] == each].min() for each in set(DOCUMENTS)])
    count = np.isfinite(weakest).sum()
    allowed = np.flatnonzero(stats.binom.cdf(np.arange(count), count, 0.2) <= 0.1).max()
    options = TOKENS | {"loss": rb.losses.Exceeds("fnr", 0)}
    cert = rb.calibrate(BATCHES, LABELS, units=DOCUMENTS, max_risk=0.2, **options)
    assert cert.lam == -weakest[allowed]
    assert "Beware" not in str(cert)


def test_columns_may_be_collected_batch_by_batch():
    sites = np.where(DOCUMENTS % 2, "north", "south")
    cuts, options = np.arange(16, 603, 16), {"max_risk": 0.3, **TOKENS}
    units = list(map(Tensor, np.split(DOCUMENTS, cuts)))
    groups = [part.tolist() for part in np.split(sites, cuts)]
    cert = rb.calibrate(BATCHES, LABELS, units=units, groups=groups, **options)
    assert cert == rb.calibrate(BATCHES, LABELS, units=DOCUMENTS, groups=sites, **options)
    assert rb.Monitor(cert).update(BATCHES, LABELS, groups, units=units).examples == 151
    for sets, batch, names in zip(cert.predict(BATCHES, groups), BATCHES, groups, strict=True):
        thresholds = np.array([-cert.lams[name] for name in names])
        np.testing.assert_array_equal(sets, batch >= thresholds[:, None, None])


def test_the_printed_certificate_says_how_a_document_is_averaged():
    options = {"units": DOCUMENTS, "max_risk": 0.2, **TOKENS}
    plain = str(rb.calibrate(rows_of(BATCHES), rows_of(LABELS), **options))
    assert "a sequence's true labels" in plain
    assert 'over all its tokens, pass average="pooled", max_weight=1' in plain
    assert "Beware" not in str(rb.calibrate(rows_of(BATCHES), rows_of(LABELS), **options, **POOLED))


@pytest.mark.parametrize("channel", [(), (1,)])
def test_one_score_for_each_token(channel):
    scores = [(-batch[..., 0]).reshape(*batch.shape[:2], *channel) for batch in BATCHES]
    sensitive = [np.where(labels > 0, 1, labels) for labels in LABELS]
    flat = rb.calibrate(-LOGITS[:, 0], TAGS > 0, units=SENTENCES, loss="fnr", max_risk=0.1)
    cert = rb.calibrate(scores, sensitive, loss="fnr", max_risk=0.1, ignore=-100)
    assert (cert.lam, cert.n) == (flat.lam, flat.n)
    assert cert.evaluate(scores, sensitive).risk == pytest.approx(flat.empirical_risk)
    for hidden, batch in zip(cert.predict(scores), scores, strict=True):
        np.testing.assert_array_equal(hidden, batch >= -cert.lam)


UNCLEAR = {
    "padded on the left": ([labels[:, ::-1] for labels in LABELS], -100),
    "of one length": ([np.where(np.arange(each.shape[1]), 1, each) for each in LABELS], -100),
    "padded with -1": ([np.maximum(labels, -1) for labels in LABELS], -1),
    "padded with the background": ([np.maximum(labels, 0) for labels in LABELS], None),
}


@pytest.mark.parametrize("case", UNCLEAR)
def test_what_could_be_batches_or_images_is_refused_with_the_fix(case):
    labels, ignore = UNCLEAR[case]
    options = TOKENS | {"ignore": ignore}
    with pytest.raises(rb.InputError, match=r"\[row for batch in logits for row in batch\]"):
        rb.calibrate(BATCHES, labels, max_risk=0.2, **options)
    with pytest.raises(rb.InputError, match="each batch would count as one example"):
        rb.Calibrator(**options).update(BATCHES, labels)
    assert rb.calibrate(rows_of(BATCHES), rows_of(labels), max_risk=0.2, **options).examples == 603


ROW, COLUMN = np.indices((12, 12))
VOIDS = {
    "a border": (ROW % 11 == 0) | (COLUMN % 11 == 0),
    "a letterbox": COLUMN > 8,
    "a diagonal": COLUMN > ROW,
    "a disc": (ROW - 5.5) ** 2 + (COLUMN - 5.5) ** 2 > 30,
    "scribbles": np.random.default_rng(2).random((12, 12)) < 0.7,
}


@pytest.mark.parametrize("void", VOIDS)
def test_the_rows_of_images_are_never_taken_for_examples(void):
    rng = np.random.default_rng(3)
    scores, maps = list(rng.random((40, 12, 12, 3))), rng.integers(3, size=(40, 12, 12))
    options = {"loss": "miscoverage", "max_risk": 0.3}
    with pytest.raises(rb.InputError, match="another label, such as -1"):
        rb.calibrate(scores, list(np.where(VOIDS[void], -100, maps)), ignore=-100, **options)
    assert rb.calibrate(scores, list(np.where(VOIDS[void], -1, maps)), ignore=-1, **options).n == 40


def test_labels_in_other_batches_are_refused():
    with pytest.raises(rb.InputError, match="labels must be in the same ones"):
        CERT.evaluate(BATCHES[-2:], LABELS[:-3:-1])


CERT = rb.calibrate(rows_of(BATCHES), rows_of(LABELS), classes=NAMES, max_risk=0.2, **TOKENS)
ID2LABEL = {2: "LOC", 0: "O", 3: "ORG", 1: "PER"}


@pytest.mark.parametrize(
    "classes",
    [ID2LABEL, json.loads(json.dumps(ID2LABEL)), {name: at for at, name in ID2LABEL.items()}],
)
def test_a_models_own_mapping_names_the_classes(classes):
    options = TOKENS | {"classes": classes, "background": "O"}
    cert = rb.calibrate(
        as_trainer_gives(BATCHES), as_trainer_gives(LABELS), max_risk=0.2, **options
    )
    assert (cert.classes, cert.lam) == (tuple(NAMES), CERT.lam)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (dict(enumerate(NAMES, start=1)), "map each of 0 to 3 to a name"),
        (dict(enumerate("1032")), "a label could be either"),
        (dict(enumerate("OOAB")), "names 'O' 2 times"),
    ],
)
def test_a_mapping_that_is_unclear_is_refused(classes, message):
    with pytest.raises(rb.InputError, match=message):
        rb.calibrate(LOGITS, TAGS, loss="miscoverage", max_risk=0.2, classes=classes)


def names_of(tokens):
    return [[NAMES[at] for at in range(4) if token[at] >= -CERT.lam] for token in tokens.tolist()]


@pytest.mark.parametrize("form", FORMS)
def test_each_word_gets_its_names(form):
    expected = [names_of(LOGITS[each == SENTENCES]) for each in range(48)]
    masks = FORMS[form]([(labels != -100).astype(int) for labels in LABELS[:3]])
    masks = np.maximum(masks, 0) if form == "Trainer.predict" else masks
    assert CERT.predict_names(FORMS[form](BATCHES[:3]), attention_mask=masks) == expected


def test_names_of_one_batch_and_of_one_sequence():
    batch, mask = BATCHES[0], LABELS[0] != -100
    assert CERT.predict_names(Tensor(batch)) == list(map(names_of, batch))
    assert CERT.predict_names(batch[0], attention_mask=mask[0]) == names_of(batch[0][mask[0]])
    first = [sequence.T for sequence in rows_of(BATCHES)]
    cert = rb.calibrate(first, rows_of(LABELS), classes=NAMES, class_axis=1, max_risk=0.2, **TOKENS)
    assert cert.predict_names(batch.swapaxes(1, 2), attention_mask=Tensor(mask)) == [
        names_of(tokens[kept]) for tokens, kept in zip(batch, mask, strict=True)
    ]


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (LABELS[0], "labels != -100"),
        (LABELS[0][1:] > 0, "15 rows"),
        (LABELS[0][:, 1:] > 0, "shape"),
    ],
)
def test_an_attention_mask_that_does_not_fit_is_refused(mask, message):
    with pytest.raises(rb.InputError, match=message):
        CERT.predict_names(BATCHES[0], attention_mask=mask)


SCALES = {
    "logits": lambda logits: logits,
    "probabilities": lambda logits: special.softmax(logits, axis=-1),
    "log-probabilities": lambda logits: special.log_softmax(logits, axis=-1),
}


@pytest.mark.parametrize("calibrated", SCALES)
def test_the_scale_check_sees_through_padded_outputs(calibrated):
    labels = as_trainer_gives(LABELS)

    def outputs(scale):
        values = SCALES[scale](as_trainer_gives(BATCHES))
        return np.where(labels[..., None] == -100, np.float32(-100), values)

    cert = rb.calibrate(outputs(calibrated), labels, max_risk=0.2, **TOKENS)
    assert "from -100" not in str(cert)
    for new in outputs(calibrated), SCALES[calibrated](BATCHES[0]), np.full((1, 9, 4), -100.0):
        np.testing.assert_array_equal(cert.predict(new), new >= -cert.lam)
    for other in SCALES.keys() - {calibrated}:
        with pytest.raises(rb.InputError, match="calibrated on were"):
            cert.predict(outputs(other))


def test_real_entities(real):
    data = real("ner")
    logits, tags, documents = data["scores"], data["labels"], data["document"]
    options = {"max_risk": 0.1, "classes": dict(enumerate(data["class_names"])), **TOKENS}
    whole = rb.calibrate(*padded(logits, tags, documents), **options)
    of_sentences = documents[np.unique(data["sentence"], return_index=True)[1]]
    batches = padded(logits, tags, data["sentence"])
    pooled = rb.calibrate(*batches, units=of_sentences, **options, **POOLED)
    assert (whole.lam, whole.n) == (pooled.lam, pooled.n) == (0.51171875, 351)


def test_a_certificate_from_flat_rows_says_how_to_pass_a_batch():
    rng = np.random.default_rng(0)
    tags = rng.integers(4, size=(50, 8))
    logits = rng.normal(3 * np.eye(4)[tags])
    cert = rb.calibrate(logits.reshape(-1, 4), tags.ravel(), max_risk=0.2, **TOKENS)
    for use in cert.predict, lambda batch: cert.evaluate(batch, tags):
        for batch in logits, list(logits):
            with pytest.raises(rb.InputError, match=r"logits\.reshape\(-1, 4\)"):
                use(batch)


def test_a_stream_of_redaction_batches_says_how_to_pass_other_lengths():
    rng = np.random.default_rng(0)
    labels = [rng.choice([0, 1, -100], size=(40, length)) for length in (9, 12)]
    scores = [rng.normal(2.0 * (each == 1)) for each in labels]
    stream = rb.Calibrator(loss="fnr", ignore=-100).update(scores[0], labels[0])
    with pytest.raises(rb.InputError, match=r"list\(scores\) and list\(labels\)"):
        stream.update(scores[1], labels[1])
    stream = rb.Calibrator(loss="fnr", ignore=-100)
    for batch, its_labels in zip(scores, labels, strict=True):
        stream.update(list(batch), list(its_labels))
    sequences = ([*each[0], *each[1]] for each in (scores, labels))
    expected = rb.calibrate(*sequences, loss="fnr", max_risk=0.2, ignore=-100)
    assert stream.calibrate(max_risk=0.2).lam == expected.lam
