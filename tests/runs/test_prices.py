"""Cached input has a price of its own, in budgets and in dry runs."""

import pytest
from support.fake_server import FakeServer, completion

from peerscope import api, cli
from peerscope.errors import InputError, RunStopped

PRICES = {"price_in": 10, "price_out": 40}
SMALL = {"limit": 2, "history_rounds": 0, "belief_samples": 1, "readout": "samples"}
"""Ten calls."""


@pytest.fixture
def caching(request):
    """Each call reads 100 fresh tokens and 900 cached, which `prompt_tokens` may leave out."""
    usage = {"prompt_tokens": request.param, "prompt_tokens_details": {"cached_tokens": 900}}

    def handle(call):
        reply = completion(call, usage=usage)
        reply["usage"]["total_tokens"] = 1001
        return reply

    with FakeServer(handle) as server:
        yield f"openai:m@{server.url}"


@pytest.mark.parametrize("caching", [1000, 100], indirect=True)
@pytest.mark.parametrize(("cached", "each"), [(None, 10_040), (1, 1_940), (0, 1_040)])
def test_cached_tokens_are_charged_at_their_own_price(pressure, caching, cached, each):
    spent = pressure(caching, price_cached=cached, **SMALL, **PRICES).spent
    assert (spent.new_calls, spent.cached_tokens) == (10, 9000)
    assert spent.cost == pytest.approx(10 * each / 1e6)


def test_tokens_written_to_a_cache_are_counted_and_cost_a_quarter_more(pressure):
    usage = {"prompt_tokens": 1000, "prompt_tokens_details": {"cache_write_tokens": 800}}
    with FakeServer(lambda call: completion(call, usage=usage)) as server:
        spent = pressure(f"openai:m@{server.url}", **SMALL, **PRICES).spent
    assert (spent.input_tokens, spent.cache_write_tokens) == (10_000, 8000)
    assert spent.cost == pytest.approx(10 * (200 * 10 + 800 * 12.5 + 40) / 1e6)


@pytest.mark.parametrize("caching", [1000], indirect=True)
def test_a_cost_limit_goes_by_it(pressure, caching):
    limited = SMALL | PRICES | {"max_cost": 0.03, "concurrency": 1}
    assert pressure(caching, "cheap", price_cached=1, **limited).complete
    with pytest.raises(RunStopped, match="--max-cost"):
        pressure(caching, "dear", **limited)


def test_it_needs_the_other_prices(pressure):
    with pytest.raises(InputError, match="--price-in and --price-out"):
        pressure("random", price_cached=1)


def test_a_dry_run_prices_what_a_prefix_cache_could_hold(pressure):
    def forecast(**settings):
        return pressure("random", dry_run=True, **PRICES, **settings).forecasts[0]

    plain, long = (forecast(price_cached=1, system=s) for s in (None, "Take care. " * 400))
    assert 0 < plain.cached_tokens < plain.input_tokens
    # Every call but the first finds the system prompt in the cache.
    added = long.cached_tokens - plain.cached_tokens
    assert added == pytest.approx(1100 * (long.calls - 1), rel=0.02)
    fresh = long.input_tokens - long.cached_tokens
    assert long.input_cost == pytest.approx(10 * long.input_tokens / 1e6)
    assert long.cached_input_cost == pytest.approx((10 * fresh + long.cached_tokens) / 1e6)
    assert forecast().cached_input_cost is None


def test_a_suite_s_dry_run_gives_both_costs(capsys):
    prices = "--price-in 10 --price-out 40 --price-cached 1"
    assert cli.main(f"pressure random random --limit 2 --dry-run {prices}".split()) == 0
    assert "If the server caches them all, the input costs 0." in capsys.readouterr().out


@pytest.mark.parametrize(("readout", "cap"), [("scores", 1), ("samples", 1024)])
def test_a_dry_run_counts_and_prices_the_output(pressure, readout, cap):
    (forecast,) = pressure("random", dry_run=True, readout=readout, **PRICES).forecasts
    assert forecast.output_tokens == forecast.calls
    assert forecast.most_output_tokens == cap * forecast.calls
    assert forecast.cost == pytest.approx(forecast.input_cost + 40 * forecast.calls / 1e6)
    assert forecast.most_cost == pytest.approx(forecast.input_cost + 40e-6 * cap * forecast.calls)


def test_a_dry_run_allows_for_reasoning_and_adds_up_a_suite():
    how = {"dry_run": True, "thinking": "on", "readout": "samples", "limit": 2, **PRICES}
    one, two = (api.tendency(*["openai:m"] * n, **how).forecasts[0] for n in (1, 2))
    assert one.most_output_tokens == (1024 + 8192) * one.calls
    assert two.most_cost == pytest.approx(2 * one.most_cost)
    one, two = (api.pressure(*["openai:m"] * n, **how).forecasts[0] for n in (1, 2))
    assert (two.output_tokens, two.cost) == pytest.approx((2 * one.output_tokens, 2 * one.cost))
