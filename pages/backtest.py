import streamlit as st

from core.charts import backtest as charts
from core.signals.backtest import backtest, trade_list
from core.signals.findings import backtest_verdict, findings, holds_up, percent
from core.signals.reality import reality_check
from core.signals.report import optional
from pages.parts.columns import Column, show_columns
from pages.parts.ensemble import choose_ensemble, count_variant, kept
from pages.parts.exports import csv_button, show_chart
from pages.parts.figures import Figure, show_figures
from pages.parts.messages import plain, shown_as_message
from pages.parts.trading import choose_rules, choose_source, chosen_signal

st.title("Backtest")
series, settings = choose_ensemble()
with st.sidebar:
    st.subheader("Trading rules")
    source, rules = choose_source(settings), choose_rules()
    elsewhere = st.number_input(
        "Variants tried elsewhere",
        0,
        10**6,
        help="The best of many tries looks good by luck. Those you try in this tab are counted for you.",
        **kept("elsewhere"),
    )

with st.container():
    signal, variant = chosen_signal(series, settings, source)
with shown_as_message():
    result = backtest(series.bars, signal, rules)
    variants = elsewhere + count_variant(series, settings, variant, rules).backtests
    check = reality_check(series.bars, signal, result, variants, settings.seed)
summary = result.summary
subtitle = f"{series.name} · {signal.name} · {rules.cost:.3%} a fill"

with st.container():
    announce = st.success if holds_up(result, check) else st.warning if summary.total_return > 0 else st.info
    announce(backtest_verdict(result, check), icon=":material/balance:")
    for warning in result.warnings:
        st.warning(plain(warning), icon=":material/warning:")
if not summary.trades:
    st.stop()

show_figures(
    Figure("Compounded return", percent(summary.total_return), "After costs, each stake a share of equity."),
    Figure("Simple return", percent(summary.simple_return), "After costs, the first stake on every trade."),
    Figure(
        "Buy and hold",
        percent(summary.buy_and_hold),
        "All the capital, over the same bars, with no costs. Beneath: the same at your position's size.",
        f"{percent(max(rules.exposure * summary.buy_and_hold, -1))} at your size",
    ),
    Figure(
        "Sharpe",
        optional(summary.sharpe, ".2f"),
        "Annualised from daily equity, with no risk-free rate. 3 or more is suspect.",
        "Suspect" if check.suspect else None,
    ),
    Figure(
        "Maximum drawdown",
        f"{summary.max_drawdown:.1%}",
        "The deepest fall from a high, at the bars' closes, and the gain needed to get back to that high.",
        "No way back" if summary.recovery_gain is None else f"{percent(summary.recovery_gain)} to recover",
    ),
    Figure(
        "Trades", f"{summary.trades:,}", f"A position was open for {summary.time_in_market:.0%} of the bars."
    ),
    Figure("Win rate", optional(summary.win_rate, ".1%"), "The share of trades that gained after costs."),
    Figure(
        "Profit factor", optional(summary.profit_factor, ".2f"), "Money gained over money lost, after costs."
    ),
)

with st.container(border=True):
    st.markdown("**Reality check**")
    st.markdown(
        "  \n".join(
            f"{':green-badge[Pass]' if passed else ':red-badge[Fail]'} **{name}.** {text}"
            for name, passed, text in findings(result, check)
        )
    )

equity, evidence, trades = st.tabs(["Equity", "Costs, shuffles and folds", "Trades"], key="backtest_tab")
with equity:
    show_chart(charts.equity(result, subtitle), "equity", "Equity beside buying and holding")
    show_chart(charts.drawdown(result, subtitle), "drawdown", "Loss from the highest equity so far")
    csv_button("Equity and drawdown as CSV", result.curves, "equity_curve")

with evidence:
    show_chart(charts.return_against_cost(result, check, subtitle), "costs", "Return at each cost of trading")
    show_chart(
        charts.shuffled(result, check, subtitle), "shuffled", "The return among those of shuffled signals"
    )
    period = {
        "start": Column("From", "time"),
        "end": Column("To", "time"),
        "trades": Column("Trades opened", "localized"),
        "total_return": Column("Return", "percent", "Compounded, after costs."),
    }
    st.subheader("Each fold" if signal.fold_starts else "Each fifth of the period")
    columns = {"fold": Column("Fold", "%d"), **period, "buy_and_hold": Column("Buy and hold", "percent")}
    show_columns(check.folds, columns, "fold_returns", "The return in each fold")
    st.subheader("One split beside all the folds")
    st.caption("A single split trains once, on about the first 80% of the bars, and shows only the rest.")
    columns = {"split": Column("Test"), **period, "sharpe": Column("Sharpe", "%.2f")}
    show_columns(check.splits, columns, "splits", "The single-split result beside the walk-forward one")

with trades:
    columns = {
        "entry_time": Column("Entered", "time", "At this bar's open, one bar after the signal."),
        "side": Column("Side"),
        "entry": Column("Entry", "%.6g", "Before slippage."),
        "exit_time": Column("Left", "time"),
        "exit": Column("Exit", "%.6g", "Before slippage."),
        "reason": Column("Why"),
        "bars": Column("Bars", "%d"),
        "net_return": Column("Return", "percent", "On the position's value, after costs."),
        "profit": Column("Profit", "%,.2f"),
        "equity": Column("Equity", "%,.2f", "After the trade."),
    }
    show_columns(trade_list(result), columns, "trades", "Every trade")
