import pytest
import torch
from dakit_cmd.losses import CentralMoments

import dakit.testing


@dakit.testing.parametrize_with_checks([CentralMoments])
def test_contract(check):
    check()


def test_equal_means_leave_the_variance():
    source, target = torch.tensor([[0.25], [0.75]]).logit(), torch.zeros(3, 1)
    assert CentralMoments(moments=2).loss(source, target).item() == pytest.approx(0.25**2)
