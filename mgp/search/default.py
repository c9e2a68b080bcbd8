"""The default method: laws, plain terms and free-form features each propose, and one rule chooses."""

import math
from dataclasses import dataclass, field
from functools import partial

from mgp.engine.compiling import compile_kernels
from mgp.noise.links import IDENTITY, LOG
from mgp.search import features, laws, terms
from mgp.search.features.toolbox import smooth
from mgp.search.islands import islands_for
from mgp.search.laws.aims import unless_settled
from mgp.search.method import Settings
from mgp.search.schedule import Phase, Plan, at_constant, at_leader, at_target, unless_outdone
from mgp.search.tuning import Tuning

# The cheap phases come first, so that a fit that is cut short has a fair model, and the later ones a noise model.
REGRESSION = (
    Phase(laws.set_up, at_target, share=0.016),
    Phase(terms.set_up, partial(at_leader, link=IDENTITY), share=0.25),
    Phase(terms.set_up, partial(at_leader, link=LOG), share=0.25),
    Phase(features.set_up, partial(at_leader, link=IDENTITY), share=0.02),
    Phase(terms.set_up, partial(unless_outdone, at_leader), share=0.75),
    Phase(laws.set_up, at_target),
    Phase(features.set_up, partial(unless_settled, at_leader)),
)
# A sum of terms with an intercept is hardly ever dimensionally sound.
WITH_UNITS = (Phase(laws.set_up, at_target, share=0.016), Phase(laws.set_up, at_target))
CLASSIFICATION = (
    Phase(terms.set_up, at_constant, share=0.5),
    Phase(terms.set_up, at_leader, share=0.5),
    Phase(features.set_up, at_constant, share=0.6),
    Phase(features.set_up, at_leader, share=0.4),
)


@dataclass(frozen=True)
class DefaultMethod:
    tuning: Tuning = field(default_factory=Tuning)

    def check(self) -> None:
        """It has no settings for users."""

    def compile(self) -> None:
        compile_kernels(features.KERNELS, laws.KERNELS, terms.KERNELS)

    def plan(self, settings: Settings, is_classifier: bool) -> Plan:
        smooth(settings.functions(()))
        most_rows = int(self.tuning.most_rows * max(1, math.sqrt(settings.effort)))
        settings = settings._replace(islands=islands_for(settings.effort))
        if is_classifier:
            return Plan(CLASSIFICATION, settings._replace(tuning=self.tuning.for_classes()), most_rows)
        return Plan(WITH_UNITS if settings.dimensions else REGRESSION, settings._replace(tuning=self.tuning), most_rows)
