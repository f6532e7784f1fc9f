import pytest

import riskbound as rb

TREE = rb.Tree.from_paths(["mammal.cat", "bird", "mammal.dog"])


def test_the_classes_under_a_node_are_neighbours_in_the_layout():
    start, end = TREE.layout.spans[TREE.names.index("mammal")]
    assert TREE.layout.order[start:end].tolist() == [0, 2]
    assert tuple(TREE.layout.parents) == TREE.parents


@pytest.mark.parametrize("array", [*TREE.layout, TREE.depths])
def test_cached_arrays_are_read_only(array):
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 1
