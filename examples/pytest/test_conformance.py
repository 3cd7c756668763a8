import pytest


@pytest.mark.refops("my_backend.py", op="sum", max_rank=2, baseline="known.json")
def test_conformance(refops_case):
    refops_case.check()
