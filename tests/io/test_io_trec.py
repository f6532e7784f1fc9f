"""TREC runs and qrels, against the dicts that they were written from."""

import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import riskbound as rb

RUN = "a Q0 d1 1 0.9 tag\na Q0 d2 2 0.5 tag\nb Q0 d1 1 0.7 tag\n"
QRELS = "a 0 d2 2\na 0 d3 1\nb 0 d1 1\n"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(run=RUN, qrels=QRELS, **options):
    Path("run.txt").write_bytes(run.encode())
    Path("qrels.txt").write_bytes(qrels.encode())
    return rb.io.read_trec("run.txt", "qrels.txt", **options)


def rows(data):
    columns = (data.units, data.documents, data.scores, data.gains)
    return list(zip(*(column.tolist() for column in columns), strict=True))


EXPECTED = [("a", "d1", 0.9, 0), ("a", "d2", 0.5, 2), ("a", "d3", -np.inf, 1), ("b", "d1", 0.7, 1)]


def test_shuffled_lines_give_the_recall_of_each_query():
    rng = np.random.default_rng(0)
    run = {q: {f"é#{d}": rng.random() for d in rng.choice(60, 55, False)} for q in range(300)}
    qrels = {q: {f"é#{d}": rng.integers(-1, 3) for d in rng.choice(60, 4)} for q in range(5, 310)}
    lines = [f"{q} Q0 {d} 0 {score!r} x\n" for q in run for d, score in run[q].items()]
    judged = [f"{q} 0 {d} {grade}\n" for q in qrels for d, grade in qrels[q].items()]
    data = read("".join(rng.permutation(lines)), "".join(judged))

    assert sorted(data.unjudged) == list("01234")
    assert set(data.units) == set(map(str, qrels))
    assert data.labels.dtype == bool
    for query, document, score, gain in rows(data):
        assert score == run.get(int(query), {}).get(document, -np.inf)
        assert gain == max(qrels[int(query)].get(document, 0), 0)
    certificate = rb.calibrate(data.scores, data.labels, units=data.units, loss="fnr", max_risk=0.3)
    misses = [
        np.mean([run.get(q, {}).get(d, -1) < -certificate.lam for d in relevant])
        for q in qrels
        if (relevant := [d for d, grade in qrels[q].items() if grade > 0])
    ]
    assert certificate.n == len(misses)
    assert certificate.empirical_risk == pytest.approx(np.mean(misses))


@pytest.mark.parametrize(
    ("run", "qrels"),
    [
        (RUN.replace(" ", "\t").replace("\n", "\r\n"), "\ufeff" + QRELS.rstrip()),
        ("\n \n" + RUN.replace("\n", " \n\n"), QRELS.replace(" ", "   ")),
        (RUN, "query-id\tcorpus-id\tscore\n" + QRELS.replace(" 0 ", "\t")),
        ("qid Q0 docno rank score tag\n" + RUN, QRELS.replace(" 0 ", " ")),
        ("a\td1\t1\t0.9\na\td2\t2\t0.5\nb\td1\t1\t0.7\n", QRELS),
        ("qid pid rank score\na d1 1 0.9\na d2 2 0.5\nb d1 1 0.7\n", QRELS),
        ("a d1 0.9\na d2 0.5\nb d1 0.7\n", QRELS + "a 0 d2 2\na 0 d1 -2\na 0 d9 0\n"),
    ],
)
def test_other_forms_of_the_same_files(run, qrels):
    assert rows(read(run, qrels)) == EXPECTED


def test_gzipped_files():
    Path("run.gz").write_bytes(gzip.compress(RUN.encode()))
    Path("qrels.gz").write_bytes(gzip.compress(QRELS.encode()))
    assert rows(rb.io.read_trec(Path("run.gz"), Path("qrels.gz"))) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.gz", gzip.compress(RUN.encode())[:-9], "run.gz: it is truncated"),
        ("run.gz", RUN.encode(), "run.gz: Not a gzipped"),
        ("run.txt", gzip.compress(RUN.encode()), "run.txt is not UTF-8.*end its name in .gz"),
        ("other.txt", b"", "cannot read run.txt"),
    ],
    ids=["cut", "plain", "unnamed", "missing"],
)
def test_unreadable_files(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(rb.InputError, match=message):
        rb.io.read_trec(name.replace("other", "run"), "qrels.txt")


def test_a_judged_query_counts_whatever_it_has():
    data = read(qrels=QRELS + "c 0 d5 1\nd 0 d6 0\n")
    assert rows(data) == [*EXPECTED, ("c", "d5", -np.inf, 1), ("d", "d6", -np.inf, 0)]


def test_the_lowest_relevance_that_counts():
    data = read(min_relevance=2)
    assert rows(data) == [("a", "d1", 0.9, 0), ("a", "d2", 0.5, 2), ("b", "d1", 0.7, 0)]
    assert data.labels.tolist() == [False, True, False]
    assert read(qrels="a 0 d1 0.5\n").labels.tolist() == [True, False]


@pytest.mark.parametrize("lowest", [0, -1, np.nan, "2", 3])
def test_a_lowest_relevance_that_makes_no_sense(lowest):
    with pytest.raises(rb.InputError, match="min_relevance"):
        read(min_relevance=lowest)


@pytest.mark.parametrize(
    ("run", "scores"),
    [
        ("a d1 1\na d2 2\nb d1 1\n", [-1, -2, -np.inf, -1]),
        ("qid pid rank\na d1 2\na d2 1\nb d1 1\n", [-2, -1, -np.inf, -1]),
        ("qid pid score\na d1 1\na d2 2\nb d1 1\n", [1, 2, -np.inf, 1]),
    ],
)
def test_a_rank_becomes_a_score_that_falls(run, scores):
    assert read(run).scores.tolist() == scores


def test_beir_quotes_the_ids_that_hold_a_quotation_mark():
    data = read('a Q0 "Heroes"_(song) 1 0.9 x\n', 'q\td\tscore\na\t"""Heroes""_(song)"\t1\n')
    assert rows(data) == [("a", '"Heroes"_(song)', 0.9, 1)]


def test_ids_are_text():
    run = "7 Q0 1 1 0.9 x\n007 Q0 01 1 0.8 x\n007 Q0 1 2 0.7 x\n"
    data = read(run, "7 0 1 1\n007 0 01 1\n")
    assert rows(data) == [("7", "1", 0.9, 1), ("007", "01", 0.8, 1), ("007", "1", 0.7, 0)]


@pytest.mark.parametrize(
    ("run", "qrels", "message"),
    [
        (RUN + "\nb Q0 d2 2 0.1\n", QRELS, "run.txt, line 5: expected 6 fields.*found 5"),
        (RUN + "b Q0 d 2 2 0.1 x\n", QRELS, "run.txt, line 4: expected 6 fields.*found 7"),
        (RUN.replace("0.5", "0,5"), QRELS, "run.txt, line 2: the score '0,5' is not a number"),
        (RUN.replace("0.9", "nan"), QRELS, "run.txt, line 1: the score 'nan'"),
        (RUN, QRELS + "b 0 d2 yes\n", "qrels.txt, line 4: the relevance 'yes'"),
        (RUN, QRELS + "b 0 d2 inf\n", "qrels.txt, line 4: the relevance is infinite"),
        (RUN + "a Q0 d2 3 0.1 x\n", QRELS, "run.txt, line 4: .* 'd2', on line 2"),
        (RUN, QRELS + "a 0 d2 0\n", "qrels.txt, line 4: .* and 2 on an earlier line"),
        (QRELS, RUN, "run.txt, line 1: .*give the run first"),
        ("1 0 184 1\n2 0 29 1\n", RUN, "run.txt, line 1: .*give the run first"),
        (RUN, "a d1 1 0.9\na d2 2 0.5\n", "qrels.txt, line 1: the file looks like a run"),
        (RUN, RUN, "qrels.txt, line 1: .*give the run first"),
        ("a d1 1\n", "a d1 1\na d2 2\na d3 3\na d4 4\n", "qrels.txt looks like a run"),
        ("a d1 2\na d2 1\n", QRELS, "run.txt, line 2: .*may be ranks or scores"),
        ("\n", QRELS, "run.txt is empty"),
        (RUN, "query-id corpus-id score\n", "qrels.txt is empty"),
        (RUN, "x 0 d1 1\n", "no query of run.txt .* is judged"),
        (RUN + "7 Q0 d1 1 1 x\n", QRELS + "007 0 d1 1\n", "line 4: the query '7' .* has '007'"),
    ],
)
def test_faults_are_named(run, qrels, message):
    with pytest.raises(rb.InputError, match=message):
        read(run, qrels)


def test_a_fault_far_down_has_its_own_line():
    run = "".join(f"a Q0 d{row} 1 0.5 tag\n\n" for row in range(20_000))
    with pytest.raises(rb.InputError, match="line 40001: the score 'high'"):
        read(run + "a Q0 x 1 high tag\n")


@pytest.mark.parametrize(
    ("run", "qrels", "message"),
    [
        (RUN + "c Q0 d1 1 1 x\n", "a 0 d1 1\n", "2 of the 3 queries in run.txt have no judgement"),
        (RUN, QRELS + "c 0 d 1\nd 0 d 1\ne 0 d 1\n", "3 of the 5 .* having retrieved nothing"),
        (RUN, QRELS.replace("d", "D"), "no document .* like 'd1'.* like 'D2'"),
    ],
)
def test_files_that_barely_match_are_not_read_silently(run, qrels, message):
    with pytest.warns(UserWarning, match=message) as caught:
        read(run, qrels)
    assert caught[0].filename == __file__


@pytest.mark.slow
def test_the_readers_are_imported_on_first_use():
    code = "import sys, riskbound as rb; assert 'riskbound.io' not in sys.modules; rb.io.read_trec"
    subprocess.run([sys.executable, "-c", code], check=True)
