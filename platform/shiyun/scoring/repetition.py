"""Over-translation, as the paper measures it."""


def repetition_ratio(text: str) -> float:
    """RR = 1 − distinct characters / all characters (paper, Equation 4)."""
    return 1 - len(set(text)) / len(text) if text else 0.0
