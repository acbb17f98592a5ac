"""One network that imitates the mean of the members, and so predicts at the cost of one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from stormscale.geo.sphere import Field
from stormscale.geo.vortex import Vortex
from stormscale.surrogate.model import Saved, State, TrainingData
from stormscale.surrogate.models.field.batches import Batch, both_inputs
from stormscale.surrogate.models.field.budget import BATCH_CELLS, BATCH_HOURS
from stormscale.surrogate.models.field.descent import Descent, Hyperparameters
from stormscale.surrogate.models.field.network import Network

# The members are asked about invented storms: those of training, moved, turned and given another's strength.
SHIFT_KM, TURN, SWAPPED = 30.0, np.radians(15), 0.5
PROFILE = slice(Vortex._fields.index("peak"), None)
# Asking all members costs more than a step, so each batch of answers is used this often.
REUSE = 4
# The members' answers hold no noise, so nothing needs to be held back.
IMITATION = Hyperparameters(learning_rate=0.005, weight_decay=0.0, cell_decay=0.0)


def distil(data: TrainingData, members: Sequence[Saved], steps: int) -> State:
    """Go on training the first member. Its expected error learns to include the members' spread."""
    teachers = [Network.restore(data.domain, member.load()).to(data.device) for member in members]
    hours = np.concatenate([both_inputs(data.domain, case) for case in data.training])
    hours = hours.reshape(-1, *hours.shape[2:])
    random = np.random.default_rng(0)
    answers = [_ask(teachers, _invent(hours, random), random) for _ in range(-(-steps // REUSE))]
    descent = Descent(student := teachers[0], IMITATION, steps)
    for step in range(steps):
        storm, cells, taught = answers[step % len(answers)]
        estimate = student(storm, cells)
        descent.descend(
            mse_loss(estimate[:3], taught[:3]) + 0.3 * mse_loss(estimate[3].log(), taught[3].log())
        )
    return student.state()


def _invent(hours: Field, random: np.random.Generator) -> Field:
    """A batch of `storm_inputs`, whose first four columns are the centre and its motion."""
    storm, other = hours[random.integers(len(hours), size=(2, BATCH_HOURS))]
    swapped = random.random(BATCH_HOURS) < SWAPPED
    storm[swapped, :, PROFILE] = other[swapped, :, PROFILE]
    centre, motion = np.moveaxis(storm[..., :4].view(np.complex64), -1, 0)
    turn = np.exp(1j * random.normal(0, TURN, (BATCH_HOURS, 1)))
    shift = random.normal(0, SHIFT_KM, (BATCH_HOURS, 2)).view(complex)
    centre[:], motion[:] = centre[:, :1] + shift + turn * (centre - centre[:, :1]), turn * motion
    return storm


@torch.no_grad()
def _ask(teachers: Sequence[Network], hours: Field, random: np.random.Generator) -> Batch:
    device = teachers[0].places.device
    storm = torch.tensor(hours, device=device)
    cells = torch.tensor(random.integers(len(teachers[0].places), size=BATCH_CELLS), device=device)
    each: Tensor = torch.stack([teacher(storm, cells) for teacher in teachers])
    mean = each.mean(dim=0)
    mean[3] = torch.hypot(mean[3], each[:, 2].std(dim=0))
    return storm, cells, mean
