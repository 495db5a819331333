"""Three real ranks under torchrun, and then two that resume their work."""

import json
import os

import pytest

import rank_program
from footage import x264
from labelled import copies
from rank_program import ORDER, digests, query_in
from servers import torchrun

pytestmark = pytest.mark.skipif(
    "TSAN_OPTIONS" in os.environ, reason="ThreadSanitizer cannot follow the ranks' forked workers"
)


def reports(folder, phase, ranks):
    torchrun(ranks, rank_program.__file__, folder, phase)
    return [json.loads((folder / f"{phase}-{rank}.json").read_text()) for rank in range(ranks)]


@pytest.fixture(scope="module")
def folder(encode, tmp_path_factory):
    return copies(encode(x264()), tmp_path_factory.mktemp("run"), ["a.mp4", "b.mp4"])[0].parent


@pytest.fixture(scope="module")
def three(folder):
    return reports(folder, "begin", 3)


@pytest.fixture(scope="module")
def two(folder, three):
    return reports(folder, "resume", 2)


@pytest.fixture(scope="module")
def epochs(folder):
    """The first two, as one process has them."""
    loader = query_in(folder).to_tensor(25, **ORDER)
    return [digests(*loader), digests(*loader)]


def in_order(ranks, name):
    steps = zip(*(report[name] for report in ranks), strict=True)
    return [sample for step in steps for batch in step for sample in batch]


def test_ranks_train_in_step_on_each_sample_once(three, epochs):
    assert len(set(epochs[0])) == 25
    assert in_order(three, "whole") == in_order(three, "singly") == epochs[0]
    assert all(batch for report in three for batch in report["whole"])


@pytest.mark.parametrize("way", ["resumed", "fork", "spawn"])
def test_two_ranks_resume_what_three_began(three, two, epochs, way):
    assert len(in_order(three, "begun")) == 12
    assert in_order(three, "begun") + in_order(two, way) == epochs[1]


def test_a_sampler_alone_shares_a_map_style_dataset(two, epochs):
    taken = in_order(two, "map")
    assert len(taken) == len(set(taken) & set(epochs[0])) == 24
    assert [report["own loaders"] for report in two] == [[50], [50]]


def test_a_pass_that_not_all_ranks_share_is_an_error(two):
    assert sum(report["after a look"] for report in two) == two[0]["alone, and says so"] == 25
    for warnings, error in [two[0]["alone"], two[0]["own seeds"], two[1]["own seeds"]]:
        assert warnings == 1
        assert "only 1 of 2 ranks" in error


def test_a_new_process_group_knows_nothing_of_the_last_ones_passes(two):
    assert sum(report["in a new group"] for report in two) == 25
