"""The files of a watchlist."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..bars.options import ReadOptions
from ..bars.parsing import Rows, parse
from ..bars.reading import content_of, prepare
from ..bars.series import PriceSeries
from ..bars.unpacking import EXTENSIONS, without_extensions
from ..errors import InputError


@dataclass(frozen=True)
class Source:
    name: str
    read: Callable[[], bytes]
    """Called when the bytes are needed, so that a folder is never in memory all at once."""
    stamp: Hashable = None
    """Changes with the bytes, and is cheap to get: it tells a page that its table is out of date."""

    def series(self, symbol: str, options: ReadOptions) -> PriceSeries:
        if (rows := tickers_in(self.read(), self.name, options).get(symbol)) is None:
            raise InputError(f"{self.name} no longer holds {symbol}. Scan again.")
        return prepare(rows, symbol, options).series


def sources_in(path: Path | str, leave_out: Collection[Path] = ()) -> list[Source]:
    """One file, or the price files that lie directly in a folder, by name."""
    path = Path(path).expanduser()
    try:
        files = [path] if path.is_file() else sorted(filter(_is_price_file, path.iterdir()))
    except OSError as error:
        raise InputError(f"Could not open {path}: {error.strerror}.") from error
    left_out = {file.resolve() for file in leave_out}
    files = [file for file in files if file.resolve() not in left_out]
    if not files:
        raise InputError(f"{path} holds no price files. Their names end in {', '.join(EXTENSIONS)}.")
    return [Source(_printable(file.name), partial(content_of, file), _stamp(file)) for file in files]


def tickers_in(content: bytes, name: str, options: ReadOptions) -> dict[str, Rows]:
    """By symbol: the file's own, or else its name. `options.symbol` keeps only that one of several."""
    tickers = parse(content, options)
    if options.symbol and len(tickers) > 1:
        tickers = {
            each: rows for each, rows in tickers.items() if each.casefold() == options.symbol.casefold()
        }
        if not tickers:
            raise InputError(f"The file has no ticker “{options.symbol}”.")
    return {symbol or without_extensions(name): rows for symbol, rows in sorted(tickers.items())}


def _is_price_file(path: Path) -> bool:
    # Excel leaves a lock file, ~$name.xlsx, beside an open workbook.
    hidden = path.name.startswith((".", "~$"))
    return path.name.lower().endswith(EXTENSIONS) and not hidden and (path.is_file() or not path.exists())


def _stamp(file: Path) -> Hashable:
    return (file, file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else file


def _printable(name: str) -> str:
    """A name in another encoding than the system's holds surrogates, which no CSV can."""
    return name.encode(errors="replace").decode()
