"""The days, weeks, months, quarters and years that rows are counted by."""

from collections.abc import Callable
from datetime import date

# Each name sorts in the order of time. Weeks are ISO 8601's, which start on Monday.
PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: f"{day.isocalendar().year}-W{day.isocalendar().week:02}",
    "month": lambda day: f"{day.year}-{day.month:02}",
    "quarter": lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
    "year": lambda day: str(day.year),
}
