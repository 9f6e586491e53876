import shutil

import pytest

from tests.known_models import MODELS
from tests.made_up import random_walk


@pytest.fixture
def app(dashboard):
    dashboard.query_params.update(lookback="48", horizon="6", samples="8", windows="14")
    return dashboard


def figures(app):
    assert not app.exception
    return {metric.label: metric.value for metric in app.metric}


def test_the_forecast_follows_its_controls(app):
    first = figures(app.run())
    assert {"Median move", "90% range", "Chance of a rise", "Volatility", "Inconsistent"} <= set(first)
    assert figures(app.slider(key="horizon").set_value(12).run()) != first
    app.button(key="back_one_horizon").click().run()
    assert app.slider(key="origin").value == -12
    assert any("12 bars that followed" in caption.value for caption in app.caption)
    app.toggle(key="raw").set_value(True).run()
    assert any("raw view" in caption.value for caption in app.caption)


def test_a_link_past_the_limits_is_refused_with_a_message(app):
    app.query_params["samples"] = "1000000000"
    assert figures(app.run()) and app.slider(key="samples").value == 32
    assert "between 1 and 512" in app.toast[0].value


def test_an_unknown_model_in_a_link_is_not_replaced_silently(app):
    app.query_params["model"] = "gone"
    assert "“gone”" in app.run().toast[0].value


def test_a_new_file_starts_at_its_last_bar_after_a_page_switch(app):
    app.run().slider(key="origin").set_value(-4000).run().switch_page("pages/data.py").run()
    app.file_uploader(key="upload").set_value(
        ("short.csv", random_walk(90).to_csv().encode(), "text/csv")
    ).run()
    assert figures(app.switch_page("pages/forecast.py").run())
    assert (app.slider(key="origin").value, app.slider(key="lookback").value) == (0, 48)


def test_a_short_file_gets_a_message(app):
    app.run().file_uploader(key="upload").set_value(
        ("short.csv", random_walk(30).to_csv().encode(), "text/csv")
    ).run()
    assert not app.exception and "has 30 bars" in app.error[0].value


def test_compare_lists_each_forecast(app):
    app.switch_page("pages/compare.py").run()
    assert not app.exception
    assert list(app.dataframe[0].value.index) == ["Lookback 32", "Lookback 48", "Lookback 256"]


@pytest.mark.parametrize(("page", "rows"), [("evaluate", 8), ("volatility", 6)])
def test_scores_come_with_a_verdict(app, page, rows):
    app.run().switch_page(f"pages/{page}.py").run()
    assert not app.exception and len(app.dataframe[0].value) == rows
    assert any("**Volatility**" in text.value for text in app.markdown)


def test_bias_is_found_and_one_click_applies_the_lookback(app, home):
    shutil.copytree(MODELS / "reverting", home / "models/reverting")
    app.query_params.update(model="reverting", lookback="100", horizon="24", windows="24")
    app.switch_page("pages/bias.py").run()
    assert "pulled to the window mean" in app.warning[0].value
    app.session_state["bias_tab"] = "Tokenizer"
    assert "Round-trip error" in figures(app.run())
    app.session_state["bias_tab"] = "Lookback sweep"
    button = next(button for button in app.run().button if button.label.startswith("Use a lookback"))
    button.click().run()
    assert app.slider(key="lookback").value == int(button.label.split()[-1])
