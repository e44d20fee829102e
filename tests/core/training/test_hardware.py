import pytest
import torch

from dakit.training.hardware import choose_dtype
from tests.support import pretend_processor


@pytest.mark.parametrize(
    ("amd", "avx512", "amx", "expected"),
    [
        (True, True, False, torch.bfloat16),
        (True, False, False, torch.float32),
        (False, True, True, torch.bfloat16),
        (False, True, False, torch.float32),
    ],
)
def test_auto_is_bfloat16_only_where_that_is_faster(monkeypatch, amd, avx512, amx, expected):
    pretend_processor(monkeypatch, sse4a=amd, avx512_bf16=avx512, amx_bf16=amx)
    assert choose_dtype("auto", torch.device("cpu")) == expected
    assert choose_dtype("bfloat16", torch.device("cpu")) == torch.bfloat16
