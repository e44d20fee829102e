from unittest.mock import Mock

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import dakit
from dakit.nn import products
from dakit.nn._cpu.packed_grid import PackedGrid
from dakit.nn.attention import tanh_score
from dakit.nn.dropout import Dropout
from dakit.nn.products import dense
from dakit.nn.recurrent import Recurrent
from dakit.utils.precision import products_in
from tests.support import pretend_processor

lengths = st.lists(st.integers(1, 9), min_size=1, max_size=7)
PATHS = [
    ("lstm", "fused"),
    ("lstm", "stepped"),
    ("gru", "stepped"),
    ("lstm", "packed"),
    ("gru", "packed"),
]


@pytest.fixture(params=["amd", "intel"])
def maker(request, monkeypatch):
    """Takes the paths of each maker's processors, whichever this one is."""
    pretend_processor(monkeypatch, sse4a=request.param == "amd", avx512_f=True)


def with_gradients(outputs, *leaves):
    mix = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(1))
    return [outputs, *torch.autograd.grad((outputs * mix).sum(), leaves)]


def ours_and_torchs(layer, path, lengths, dtype):
    """Torch's layer reads each sequence alone."""
    layout = dakit.Segments(lengths)
    vectors = torch.randn(
        layout.total // 3 + 1, layer.layer.input_size, dtype=dtype, requires_grad=True
    )
    ids = torch.randint(len(vectors), (layout.total,))
    if path == "packed":
        ours = layer.packed(vectors[ids], layout)
    else:
        ours = getattr(layer, path)(vectors, ids, PackedGrid.pack(layout))
    torchs = torch.cat([layer.layer(sequence)[0] for sequence in vectors[ids].split(lengths)])
    return [with_gradients(states, vectors, *layer.parameters()) for states in (ours, torchs)]


@pytest.mark.parametrize(("cell", "path"), PATHS)
@given(lengths, st.booleans())
def test_values_and_gradients_equal_torchs(cell, path, lengths, bidirectional):
    torch.manual_seed(0)
    layer = Recurrent(3, 4, cell, bidirectional).double()
    assert_close(*ours_and_torchs(layer, path, lengths, torch.float64))


@pytest.mark.parametrize(("cell", "path"), PATHS[:3])
@pytest.mark.parametrize(("dtype", "slack"), [(torch.float32, 1e-4), (torch.bfloat16, 3e-2)])
def test_at_the_size_where_onednn_takes_over(maker, cell, path, dtype, slack):
    if dtype == torch.bfloat16 and not torch.cpu.get_capabilities().get("avx512_bf16"):
        pytest.skip("this processor has no bfloat16")
    torch.manual_seed(0)
    with products_in(dtype):
        found = ours_and_torchs(Recurrent(200, 100, cell), path, [5, 9, 12] * 60, torch.float32)
    for ours, torchs in zip(*found, strict=True):
        assert (ours - torchs).norm() < slack * torchs.norm()


@given(st.lists(st.integers(1, 60), min_size=1, max_size=200))
def test_packing_keeps_sequences_apart_and_wastes_little(lengths):
    layout = dakit.Segments(lengths)
    packed = PackedGrid.pack(layout)
    grid = torch.full((packed.steps, packed.width), -1)
    grid[packed.step_of, packed.column_of] = layout.rows
    assert (grid >= 0).sum() == layout.total
    assert ((grid[1:] == grid[:-1]) | (grid[1:] < 0) | (grid[:-1] < 0)).all()
    assert grid.numel() <= 1.6 * (layout.total + len(lengths)) + 4 * packed.steps


def test_dense_equals_torchs_linear(maker):
    torch.manual_seed(0)
    leaves = [
        (torch.randn(shape) / 5).requires_grad_() for shape in ((3001, 128), (130, 128), (130,))
    ]
    ours, torchs = dense(*leaves).tanh(), F.linear(*leaves).tanh()
    assert_close(
        with_gradients(ours, *leaves), with_gradients(torchs, *leaves), atol=1e-3, rtol=1e-3
    )


@pytest.mark.parametrize("bias", [True, False])
def test_the_tanh_score_equals_its_formula(bias):
    torch.manual_seed(0)
    layer = torch.nn.Linear(128, 128, bias).double()
    states, context = (
        torch.randn(shape).double().requires_grad_() for shape in ((700, 128), (128,))
    )
    both = tanh_score(states, layer, context), layer(states).tanh() @ context
    assert_close(*(with_gradients(x, states, context, *layer.parameters()) for x in both))


def test_dropout_drops_its_rate_in_every_column_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(20_000, 8))
    assert_close((dropped == 0).float().mean(0), torch.full((8,), 0.3), atol=0.015, rtol=0)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert Dropout(0.3).eval()(torch.ones(5)).equal(torch.ones(5))


def test_directions_side_by_side_equal_directions_in_turn():
    def run(threads):
        torch.manual_seed(0)
        torch.set_num_threads(threads)
        return ours_and_torchs(Recurrent(3, 4), "fused", [2, 5, 3], torch.float32)[0]

    assert_close(run(2), run(1))


@pytest.mark.parametrize("changed", [lambda: None, lambda left, right, bias: left @ right.T])
def test_products_take_the_plain_path_if_torch_s_private_operator_changes(monkeypatch, changed):
    pretend_processor(monkeypatch, sse4a=True, avx512_f=True)
    monkeypatch.setattr(products, "_onednn_product", changed)
    monkeypatch.setattr(products, "_has_onednn_product", products._has_onednn_product.__wrapped__)
    left, right, bias = torch.randn(200, 150), torch.randn(100, 150), torch.randn(100)
    assert products.product(left, right, bias).equal(F.linear(left, right, bias))


@pytest.mark.skipif(not products._has_onednn_product(), reason="torch lacks the operator")
@pytest.mark.parametrize(
    ("amd", "avx512", "calls"), [(True, True, 1), (True, False, 0), (False, True, 0)]
)
def test_only_amd_processors_with_avx512_multiply_in_onednn(monkeypatch, amd, avx512, calls):
    pretend_processor(monkeypatch, sse4a=amd, avx512_f=avx512)
    monkeypatch.setattr(products, "_onednn_product", spy := Mock(wraps=products._onednn_product))
    dense(torch.ones(3000, 128), torch.ones(128, 128))
    assert spy.call_count == calls


def test_mixed_precision_sees_each_update_even_inside_another_autocast():
    layer, inputs = torch.nn.Linear(2, 1, bias=False), torch.ones(1, 2)
    with torch.autocast("cpu", enabled=False), products_in(torch.bfloat16):
        for weight in (1, 2):
            torch.nn.init.constant_(layer.weight, weight)
            with products.mixed_precision(inputs.device):
                assert layer(inputs).item() == 2 * weight
