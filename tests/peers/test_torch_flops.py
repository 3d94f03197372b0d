"""PyTorch's own flop counter and op table, on real recordings."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.profiler import profile
from torch.utils import flop_counter

MATRIX = {"matmul", "convolution", "attention"}


def ones(*shape):
    return torch.ones(shape, requires_grad=True)


def record(work, path):
    with profile(record_shapes=True) as profiler:
        work()
    profiler.export_chrome_trace(str(path))
    return profiler


def matrix_flops(show, path):
    return sum(row["flops"] for row in show("roofline", path) if row["category"] in MATRIX)


def autocast():
    with torch.autocast("cpu", torch.bfloat16):
        return torch.mm(ones(8, 16), ones(16, 4)).float()


PASSES = {
    "linear": lambda: nn.Sequential(nn.Linear(12, 20), nn.GELU(), nn.Linear(20, 3, bias=False))(torch.ones(2, 5, 12)),
    "batched": lambda: torch.baddbmm(ones(3, 4, 6), ones(3, 4, 5), ones(3, 5, 6)) @ ones(6, 2),
    "einsum": lambda: torch.einsum("bij,bjk->bik", ones(2, 3, 7), ones(2, 7, 5)),
    "strided": lambda: nn.Conv2d(3, 8, (3, 5), stride=2, padding=(1, 2), dilation=(2, 1))(ones(2, 3, 17, 19)),
    "first layer": lambda: nn.Conv1d(4, 6, 3)(torch.ones(2, 4, 11)),
    "volume": lambda: nn.Conv3d(2, 4, 3, padding=1)(ones(1, 2, 5, 6, 7)),
    "transposed": lambda: nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, output_padding=1)(ones(2, 4, 5, 5)),
    "autocast": autocast,
}


@pytest.mark.parametrize("name", PASSES)
def test_forward_and_backward_flops_agree(show, tmp_path, name):
    def work():
        PASSES[name]().sum().backward()

    with flop_counter.FlopCounterMode(display=False) as counter:
        work()
    record(work, tmp_path / "trace.json")
    assert matrix_flops(show, tmp_path / "trace.json") == counter.get_total_flops() > 0


def test_a_grouped_convolution_costs_the_same_for_each_gradient(show, tmp_path):
    layer, image = nn.Conv2d(8, 8, 3, groups=4), ones(2, 8, 9, 9)
    with flop_counter.FlopCounterMode(display=False) as counter:
        layer(image)
    record(lambda: layer(image).sum().backward(), tmp_path / "trace.json")
    assert matrix_flops(show, tmp_path / "trace.json") == 3 * counter.get_total_flops()


@pytest.mark.parametrize("causal", [False, True])
def test_attention_flops_agree_but_for_the_mask(show, tmp_path, causal):
    query, key = (2, 4, 16, 8), (2, 4, 16 if causal else 24, 8)

    def work():
        functional.scaled_dot_product_attention(ones(*query), ones(*key), ones(*key), is_causal=causal).sum().backward()

    record(work, tmp_path / "trace.json")
    dense = flop_counter.sdpa_flop_count(query, key, key) + flop_counter.sdpa_backward_flop_count(
        query, query, key, key
    )
    assert matrix_flops(show, tmp_path / "trace.json") == (dense * 17 // 32 if causal else dense)


def test_host_times_agree(show, tmp_path):
    profiler = record(lambda: PASSES["linear"]().sum().backward(), tmp_path / "trace.json")
    ours = {row["name"]: row for row in show("framework-ops", tmp_path / "trace.json")}
    for op in (
        op for op in profiler.key_averages() if op.key in ("aten::addmm", "aten::mm", "aten::linear", "aten::gelu")
    ):
        row = ours.pop(op.key)
        assert row["count"] == op.count
        assert [row["host_self_us"], row["host_total_us"]] == pytest.approx(
            [op.self_cpu_time_total, op.cpu_time_total], abs=0.01
        )
    assert "aten::addmm" not in ours
