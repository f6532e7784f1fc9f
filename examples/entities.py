"""Keep enough tags for each word that at most 10% of a document's entity words lose their own.

    python examples/entities.py [data.npz]

An .npz holds a row for each word: its logits as `scores`, its tag as `labels`, and the ids of its
`sentence` and `document`; and the tags' `class_names`, with "O" for no entity. Without one, they
are simulated. The words are padded into batches, as a transformers loop gives them.
"""

import argparse

import numpy as np

import riskbound as rb

BATCH_SIZE = 32
NO_LABEL = -100


def simulated(sentences=6000):
    """Documents of five sentences, of which some are harder for the model than others."""
    rng = np.random.default_rng(1)
    sentence = np.repeat(np.arange(sentences), rng.integers(3, 25, sentences))
    document = sentence // 5
    tags = rng.choice(4, len(sentence), p=[0.85, 0.05, 0.05, 0.05])
    skill = rng.uniform(2, 5, document[-1] + 1)[document, None]
    return {
        "scores": rng.normal(skill * np.eye(4)[tags]).astype(np.float32),
        "labels": tags,
        "sentence": sentence,
        "document": document,
        "class_names": np.array(["O", "PER", "LOC", "ORG"]),
    }


def batches(data, words):
    """Logits (B, T, K), labels (B, T) and documents (B,) of these words, each as a list."""
    words = words[np.argsort(data["sentence"][words], kind="stable")]
    sentences = np.split(words, np.flatnonzero(np.diff(data["sentence"][words])) + 1)
    logits, labels, documents = [], [], []
    for start in range(0, len(sentences), BATCH_SIZE):
        batch = sentences[start : start + BATCH_SIZE]
        shape = len(batch), max(map(len, batch)) + 2  # [CLS] and [SEP] have no label.
        logits.append(np.full((*shape, len(data["class_names"])), NO_LABEL, np.float32))
        labels.append(np.full(shape, NO_LABEL))
        for row, its_words in enumerate(batch):
            logits[-1][row, 1 : len(its_words) + 1] = data["scores"][its_words]
            labels[-1][row, 1 : len(its_words) + 1] = data["labels"][its_words]
        documents.append([data["document"][its_words[0]] for its_words in batch])
    return logits, labels, documents


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("path", nargs="?", help="an .npz of words")
path = parser.parse_args().path
data = dict(np.load(path)) if path else simulated()
id2label = dict(enumerate(data["class_names"]))

# A document is one example, so it goes to one side whole.
ids = np.random.default_rng(0).permutation(np.unique(data["document"]))
is_held_out = np.isin(data["document"], ids[: len(ids) // 2])
held_out, calibration = np.flatnonzero(is_held_out), np.flatnonzero(~is_held_out)

logits, labels, documents = batches(data, calibration)
cert = rb.calibrate(
    logits,
    labels,
    loss="fnr",
    max_risk=0.1,
    classes=id2label,
    background="O",
    ignore=NO_LABEL,
    units=documents,
    average="pooled",  # With a cap of 1, this pools each document's words, and it counts once.
    max_weight=1,
)
logits, labels, documents = batches(data, held_out)
result = cert.evaluate(logits, labels, units=documents)

print(cert)
print(f"Held out:   risk {result.risk:.4f}, mean size {result.mean_size:.2f} tags a sentence.")
is_word = labels[0] != NO_LABEL
first_sentence = cert.predict_names(logits[0], attention_mask=is_word)[0]
for names, tag in zip(first_sentence, labels[0][0][is_word[0]], strict=True):
    print(f"  truly {id2label[tag]}: {', '.join(names)}")
