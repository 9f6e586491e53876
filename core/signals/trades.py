"""Which trades a signal leads to, and what each earns. Costs change no fill, so they can be varied later."""

import math

import numpy as np
import pandas as pd

from .settings import TradingRules


def wanted_sides(chance: np.ndarray, rules: TradingRules) -> np.ndarray:
    """1 for long, -1 for short and 0 for flat."""
    long = (chance > 0.5) & (chance >= rules.confidence) & (rules.sides != "short")
    short = (chance < 0.5) & (1 - chance >= rules.confidence) & (rules.sides != "long")
    return long.astype(int) - short


def find_trades(prices: np.ndarray, sides: np.ndarray, hold: int, rules: TradingRules) -> pd.DataFrame:
    """One position at a time. Every `hold` bars it is kept if the signal still agrees, and closed otherwise.

    `first` is the bar of the entry and `last` that of the exit. `end` is the first bar in which it is not
    held. Prices are before slippage.
    """
    opens, highs, lows, closes = prices.tolist()
    wanted = sides.tolist()
    # A position whose loss reaches its margin is closed, whatever the stop says.
    stop_loss = min(rules.stop_loss or math.inf, 1 / rules.leverage)
    stop_reason = "Stop-loss" if stop_loss == rules.stop_loss else "Liquidation"
    take_profit = rules.take_profit or math.inf

    trades = []
    side, first, entry, stop, target = 0, 0, 0.0, 0.0, 0.0
    for bar in range(1, len(opens)):
        opening, signal = opens[bar], wanted[bar - 1]
        if side and signal != side and (bar - first) % hold == 0:
            trades.append((side, first, bar, bar, entry, opening, "Signal"))
            side = 0
        if not side:
            if not signal:
                continue
            side, first, entry = signal, bar, opening
            # Levels are signed by the side, so that lower is always worse.
            stop, target = entry * (side - stop_loss), entry * (side + take_profit)

        worst, best = (lows[bar], highs[bar]) if side > 0 else (-highs[bar], -lows[bar])
        if side * opening <= stop:
            end, price, reason = bar, opening, stop_reason
        elif side * opening >= target:
            end, price, reason = bar, opening, "Take-profit"
        elif worst <= stop:
            end, price, reason = bar + 1, side * stop, stop_reason
        elif best >= target:
            end, price, reason = bar + 1, side * target, "Take-profit"
        else:
            continue
        trades.append((side, first, bar, end, entry, price, reason))
        side = 0
    if side:
        trades.append((side, first, len(opens) - 1, len(opens), entry, closes[-1], "End of data"))
    types = {"side": int, "first": int, "last": int, "end": int, "entry": float, "exit": float, "reason": str}
    return pd.DataFrame(trades, columns=list(types)).astype(types)


def net_returns(side: np.ndarray, growth: np.ndarray, fee: float, slippage: float) -> np.ndarray:
    """Profit over the position's value at entry, where `growth` is the exit price over the entry price."""
    filled = growth * (1 - side * slippage) / (1 + side * slippage)
    return side * (filled - 1) - fee * (1 + filled)


def compounded(gains: np.ndarray) -> np.ndarray:
    """Equity over starting capital, before the first gain and after each. Once it is zero it stays there."""
    with np.errstate(divide="ignore"):
        logs = np.log1p(np.maximum(gains, -1)).cumsum()
    # A signal that knows the future would overflow.
    return np.exp(np.minimum(np.concatenate([[0], logs]), 230))
