"""What workers earned."""

from evalkit_hits.store.database import Store


def pay_in_words(store: Store, study_id: int) -> dict[str, str]:
    """Return the reward, the median hourly wage and the total spend, by label."""
    return {}
