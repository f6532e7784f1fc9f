import numpy as np
from riskbound_tagging import LowRecall, MoneyMissed, ShareOfBest

from riskbound.testing import parametrize_with_checks


@parametrize_with_checks([LowRecall, MoneyMissed, ShareOfBest])
def test_laws(check):
    check()


def test_three_tags_of_four_are_enough():
    labels = np.ones((2, 4), bool)
    sets = np.array([[1, 1, 1, 0], [1, 1, 0, 0]], bool)
    assert LowRecall(recall=0.75)(labels, sets).tolist() == [False, True]


def test_an_amount_counts_up_to_the_cap():
    labels = np.ones((2, 2), bool)
    sets = np.array([[1, 0], [1, 0]], bool)
    assert MoneyMissed(cap=100)(labels, sets, amount=np.array([40, 900])).tolist() == [20, 50]
