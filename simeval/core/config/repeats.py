"""`multi_run_config`: how often each case is played, and how its trials combine."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Discriminator, NonNegativeInt, PositiveInt, Tag, model_validator

from simeval.core.config.base import CodeReference, Fraction, Settings, without_comments
from simeval.core.diagnostics import Mistake, suggest

SCORE_METHODS = ("mean_over_invocations", "mean_of_runs", "min_over_runs")
K_METHODS = ("pass_at_k", "pass_hat_k")
COUNT_METHODS = ("pass_rate", *K_METHODS)


class CountRule(Settings):
    """A rule that counts passing trials, rather than combining their scores."""

    method: str
    threshold: Fraction | None = None
    k: PositiveInt | None = None


# Choosing the form first keeps a mistake in one from being reported against both.
Rule = Annotated[
    Annotated[CountRule, Tag("counts")] | Annotated[str, Tag("scores")],
    Discriminator(lambda rule: "counts" if isinstance(rule, dict | CountRule) else "scores"),
]


class CustomMethod(Settings):
    code_config: CodeReference
    uses_scores: bool


class Repeats(Settings):
    num_runs: PositiveInt = 1
    max_crashed_runs: NonNegativeInt = 0
    cross_run_scoring: Rule = "mean_over_invocations"
    cross_run_scoring_by_metric: Annotated[dict[str, Rule], BeforeValidator(without_comments)] = {}
    cross_run_criteria: list[CountRule] = []
    custom_methods: Annotated[dict[str, CustomMethod], BeforeValidator(without_comments)] = {}

    def rule_for(self, criterion: str) -> CountRule | str:
        return self.cross_run_scoring_by_metric.get(criterion, self.cross_run_scoring)

    @model_validator(mode="after")
    def _rules_fit_their_methods(self) -> Self:
        for name in self.custom_methods.keys() & {*SCORE_METHODS, *COUNT_METHODS}:
            raise Mistake("A built-in method has this name.", "Rename yours.", "custom_methods", name)
        self._check(self.cross_run_scoring, "cross_run_scoring")
        for name, rule in self.cross_run_scoring_by_metric.items():
            self._check(rule, "cross_run_scoring_by_metric", name)
        for index, rule in enumerate(self.cross_run_criteria):
            self._check(rule, "cross_run_criteria", index)
        return self

    def _check(self, rule: CountRule | str, *keys: str | int) -> None:
        uses_scores = dict.fromkeys(SCORE_METHODS, True) | dict.fromkeys(COUNT_METHODS, False)
        uses_scores |= {name: custom.uses_scores for name, custom in self.custom_methods.items()}
        method = rule if isinstance(rule, str) else rule.method
        if method not in uses_scores:
            raise Mistake(f'Unknown method "{method}".', suggest(method, uses_scores), *keys)
        if isinstance(rule, str):
            if not uses_scores[method]:
                fix = f'Write {{"method": "{method}", "threshold": ...}}.'
                raise Mistake(f"{method} counts passing trials, so it needs a threshold of its own.", fix, *keys)
        elif uses_scores[method]:
            fix = f'Write just "{method}", under cross_run_scoring.'
            raise Mistake(f"{method} combines scores, so the criterion's threshold applies.", fix, *keys)
        elif method not in K_METHODS:
            if rule.threshold is None or rule.k:
                raise Mistake(f"{method} takes a threshold and no k.", 'Set "threshold" alone.', *keys)
        elif keys[0] != "cross_run_criteria":
            raise Mistake(f"{method} counts whole trials.", "Move it to cross_run_criteria.", *keys)
        elif rule.k is None:
            raise Mistake(f"{method} needs the number of trials that it looks at together.", 'Add "k".', *keys)
