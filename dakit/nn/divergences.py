"""Measures on predicted distributions, taken from logits so that large ones stay finite."""

import torch.nn.functional as F
from torch import Tensor


def entropy(logits: Tensor) -> Tensor:
    """One value a row."""
    log_p = logits.log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1)


def teaching_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """The mean of KL(teacher || student) over the rows. The teacher gets no gradient."""
    log_teacher = teacher.detach().log_softmax(-1)
    return F.kl_div(student.log_softmax(-1), log_teacher, reduction="batchmean", log_target=True)
