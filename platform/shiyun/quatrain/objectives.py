"""The losses, each a function of log-probabilities [batch, outputs] and the ids they score."""

from torch import Tensor

from shiyun.quatrain.vocabulary import FILLER_ID

# No token is pushed below this log-probability, which bounds the repetition loss.
LOG_PROBABILITY_FLOOR = -5.0


def negative_log_likelihood(log_probabilities: Tensor, targets: Tensor) -> Tensor:
    """−Σ log p(target). Divided by the token count, it is each half of Equations 1 and 2."""
    return -log_probabilities.masked_fill(targets == FILLER_ID, 0).sum()


def repetition_loss(
    log_probabilities: Tensor, samples: Tensor, ratios: Tensor, tau: Tensor | float
) -> Tensor:
    """Σ over samples of (RR − τ) · mean log p of the sample's own tokens (Equation 5).

    As printed, the equation scores the gold paragraph and is unbounded below where RR > τ. This
    is the policy gradient that it cites: repetitive samples become less likely, others more.
    """
    present = samples != FILLER_ID
    floored = log_probabilities.clamp(min=LOG_PROBABILITY_FLOOR).masked_fill(~present, 0)
    return ((ratios - tau) * floored.sum(1) / present.sum(1)).sum()
