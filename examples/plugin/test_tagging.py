import numpy as np
from riskbound_tagging import LowRecall, ShareOfBest

from riskbound.testing import parametrize_with_checks


@parametrize_with_checks([LowRecall, ShareOfBest])
def test_laws(check):
    check()


def test_three_tags_of_four_are_enough():
    labels = np.ones((2, 4), bool)
    sets = np.array([[1, 1, 1, 0], [1, 1, 0, 0]], bool)
    assert LowRecall(recall=0.75)(labels, sets).tolist() == [False, True]
