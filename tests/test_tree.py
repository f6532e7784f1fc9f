import tracemalloc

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


def test_nodes_are_named_by_their_paths_in_order_of_appearance():
    tree = rb.Tree.from_paths(["b::x::1", "a::x::1", "root::y", "b::::2", "c"], separator="::")
    assert tree.names[5:] == ("root", "b", "b::x", "a", "a::x", "root", "b::")
    assert tree.parents == (7, 9, 10, 11, 5, -1, 5, 6, 5, 8, 5, 6)


def test_deep_paths_take_memory_in_proportion_to_their_text():
    trunk = ".".join(["node"] * 999)
    paths = [f"{trunk}.{leaf}" for leaf in range(100)]
    tracemalloc.start()
    try:
        tree = rb.Tree.from_paths(paths)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (tree.classes, tree.depth) == (100, 1000)
    assert peak < 10 * sum(map(len, paths))


def test_paths_whose_names_would_not_fit_are_refused_and_work_as_pairs():
    parts = [f"{level:0300}" for level in range(1000)]
    with pytest.raises(rb.InputError, match=r"100,000,000 characters.*from_pairs"):
        rb.Tree.from_paths([".".join(parts)])
    assert rb.Tree.from_pairs(zip(parts, ["root", *parts], strict=False)).depth == 1000


@pytest.mark.parametrize(
    ("paths", "separator", "message"),
    [
        (["/a/b", "/c"], "/", "begin with a name, got '/a/b'"),
        (["a", ""], ".", "begin with a name, got ''"),
        (["ab"], "", "separator"),
        ([], ".", "at least one class"),
    ],
)
def test_bad_paths_are_explained(paths, separator, message):
    with pytest.raises(rb.InputError, match=message):
        rb.Tree.from_paths(paths, separator)
