"""The order of a contest: the line-up, and then each rung for as long as there is time and it is likely to pay."""

import math
from dataclasses import dataclass, field, replace

from tellwhich.base.deadline import Deadline, Skipped
from tellwhich.base.display import megabytes
from tellwhich.base.errors import InputError
from tellwhich.base.progress import say, status
from tellwhich.evaluation.metrics import default_metric
from tellwhich.evaluation.outlook import what_time_would_bring
from tellwhich.families.protocol import Family, Focus
from tellwhich.features.encoder.defaults import LARGER_SLOWNESS
from tellwhich.search.contest import Contest, TrainedCandidate
from tellwhich.search.focusing import BlendSoFar, Doubts, focus_of
from tellwhich.search.lineup import Candidate, Rung
from tellwhich.search.options import Options
from tellwhich.search.recipes import EVIDENCE_ROWS
from tellwhich.search.room import Room

# Where a larger encoder could follow, the first has the greater of these: so many seconds, or this share of the time.
FIRST_SECONDS, FIRST_SHARE = 120, 1 / 3
WHOLE_SHARE = 0.7  # Of that time. If every row can be covered within it, the first encoder needs no focus.
MOST_WHOLE_SHARE = 0.8  # It may then take a little more, to read further into long texts.
FEWEST_MISTAKES = 50  # Among fewer, no gain could be clear.
PROMISING_GAIN = 0.02  # The share of the log loss that the first encoder must remove, for a larger one to be tried.
LARGER_LOADING_SECONDS = 5
SPARE_SECONDS = 10  # A rung that leaves more was not cut short.
LARGER_FEWEST_TEXTS = 3000  # With time to embed fewer, a larger encoder would not overtake the first.


@dataclass(frozen=True)
class _Verdict:
    """What the user is to be told of a rung's turn."""

    lacking_seconds: float = 0.0  # How much more of the budget it could have used.
    reason_to_stop: str = ""  # Why the contest need go no further, as a clause.


NO_ROOM = _Verdict(reason_to_stop="--max-size leaves no room for a larger model")


@dataclass
class Ladder:
    contest: Contest
    options: Options
    room: Room
    _first: Family | None = None  # The first encoder, as it was before any plan.
    _verdicts: dict[Rung, _Verdict] = field(default_factory=dict)
    _aims: dict[Rung, tuple[Doubts, Focus]] = field(default_factory=dict)
    _blends: dict[tuple[int, ...], BlendSoFar] = field(default_factory=dict)  # By the identities of their candidates.

    def run(self, candidates: list[Candidate]) -> None:
        """Ctrl-C ends the contest with the candidates that have finished."""
        contest = self.contest
        try:
            for candidate in candidates:
                if contest.can_do_without(candidate) and contest.is_solved():
                    contest.notes.append("Stopped early, since nearly every held-out row was already right.")
                    break
                self._consider(candidate, candidates)
            else:
                contest.notes += filter(None, [self._note_on_time()])
            contest.collect()
        except KeyboardInterrupt:
            if not contest.trained:
                raise
            contest.notes.append("Interrupted: this is the best model found until then.")
        if not contest.trained:
            raise contest.none_finished()
        contest.trained = [self._with_spared_rows(trained) for trained in contest.trained]

    def _consider(self, candidate: Candidate, line_up: list[Candidate]) -> None:
        contest, size_bytes = self.contest, candidate.family.least_bytes
        if not contest.follows_plan and not self._worth_trying(candidate):
            return
        if not candidate.course and not self.room.may_hold([], size_bytes):
            contest.bow_out(candidate, Skipped(self.room.why_not(size_bytes)))
            if candidate.rung and not contest.follows_plan:
                self._verdicts[candidate.rung] = NO_ROOM
        elif contest.follows_plan or not candidate.rung:
            self._enter(candidate)
        elif candidate.rung == Rung.FIRST_ENCODER:
            larger_sizes = [own.family.least_bytes for own in line_up if own.rung == Rung.LARGER_ENCODER]
            larger_may_follow = any(self.room.may_hold([], size_bytes + larger) for larger in larger_sizes)
            self._verdicts[candidate.rung] = self._enter_first_encoder(candidate, larger_may_follow)
        elif self.options.distil:  # A larger teacher would label too few texts in its time.
            return
        elif candidate.rung == Rung.LARGER_ENCODER:
            self._verdicts[candidate.rung] = self._enter_larger_encoder(candidate)
        else:
            self._verdicts[candidate.rung] = self._enter_finetuning(candidate)

    def _worth_trying(self, candidate: Candidate) -> bool:
        """A late extra is pointless where the encoder before it was not to be had, or could not cover every row."""
        contest = self.contest
        if not candidate.least_seconds:
            return True
        if contest.one_was_unavailable or math.isinf(candidate.least_seconds):
            return False
        if candidate.rung:
            return not self._lacking_seconds
        if contest.job.deadline.seconds_left < candidate.least_seconds:
            return False
        return all(trained.scored.sum() >= contest.trained[0].scored.sum() for trained in contest.trained)

    def _enter(self, candidate: Candidate) -> None:
        self.contest.enter(candidate, self._focus(candidate.rung) if candidate.rung else None)

    def _enter_first_encoder(self, candidate: Candidate, larger_may_follow: bool) -> _Verdict:
        contest = self.contest
        seconds_left = contest.job.deadline.seconds_left
        status(f"Trying {candidate.family.describe()}")
        try:
            whole_seconds = candidate.family.seconds_for_every_row(contest.job)
        except (Skipped, InputError) as error:
            contest.bow_out(candidate, error)
            return _Verdict()
        self._first = candidate.family
        off_ladder = replace(candidate, rung=Rung.NONE)
        if whole_seconds is None:
            self._enter(off_ladder)
            return _Verdict()

        share = 1.0
        if larger_may_follow and FIRST_SECONDS < seconds_left < math.inf:
            share = max(FIRST_SHARE, FIRST_SECONDS / seconds_left)
        if whole_seconds <= WHOLE_SHARE * share * seconds_left:
            self._enter(replace(off_ladder, share=MOST_WHOLE_SHARE * share))
            return _Verdict()
        if not self._first_can_focus():
            self._enter(off_ladder)
            return _Verdict(lacking_seconds=max(0, whole_seconds - seconds_left))

        needed_seconds = self._focused_seconds(Rung.FIRST_ENCODER)
        self._enter(replace(candidate, share=share))
        if larger_may_follow and needed_seconds > FIRST_SECONDS:
            needed_seconds /= FIRST_SHARE
        return _Verdict(lacking_seconds=max(0, needed_seconds - seconds_left))

    def _first_can_focus(self) -> bool:
        """The rows of several label columns are embedded once for them all, and a teacher must answer every text."""
        if self.contest.job.wider or self.options.distil:
            return False
        return len(self._blend_below(Rung.FIRST_ENCODER).evidence) >= EVIDENCE_ROWS

    def _enter_larger_encoder(self, candidate: Candidate) -> _Verdict:
        contest, rung = self.contest, Rung.LARGER_ENCODER
        contest.collect()
        if not self._first or not any(trained.predictor.cost for trained in contest.trained):
            return _Verdict()
        if reason := self._why_no_gain_could_show(rung):
            return _Verdict(reason_to_stop=reason)
        if not self._first_encoder_paid():
            return _Verdict(reason_to_stop="an encoder adds too little here for a larger one to help")
        size_bytes = candidate.family.least_bytes
        members = [contest.trained[member].predictor for member in self._blend_below(rung).recipe.members]
        if not self.room.may_hold(members, size_bytes):
            contest.bow_out(candidate, Skipped(self.room.why_not(size_bytes)))
            return NO_ROOM

        # It is timed by the first encoder, so that it is not downloaded in vain.
        focus = self._focus(rung)
        needed_seconds = LARGER_SLOWNESS * self._focused_seconds(rung)
        seconds_left = contest.job.deadline.seconds_left - LARGER_LOADING_SECONDS
        short_of_time = _Verdict(lacking_seconds=max(0, needed_seconds - seconds_left))
        least_share = min(1, LARGER_FEWEST_TEXTS / (len(focus.learning) + len(focus.unsure)))
        if seconds_left <= least_share * needed_seconds:
            return short_of_time
        say(f"Trying a larger encoder. If it clearly helps, it adds {megabytes(size_bytes)}; --max-size caps that.")
        self._enter(candidate)
        if not self._has_trained(rung):
            return short_of_time
        if short_of_time.lacking_seconds and contest.job.deadline.seconds_left < SPARE_SECONDS:
            return short_of_time
        return _Verdict(reason_to_stop="it had tried all that was likely to help")

    def _enter_finetuning(self, candidate: Candidate) -> _Verdict:
        if reason := self._why_no_gain_could_show(Rung.FINETUNING):
            return _Verdict(reason_to_stop=reason)
        try:
            self.contest.job.deadline.require(candidate.least_seconds)
        except Skipped as reason_to_skip:
            self.contest.bow_out(candidate, reason_to_skip)
        else:
            self._enter(candidate)
        return _Verdict()

    def _why_no_gain_could_show(self, rung: Rung) -> str:
        """It is empty if one could."""
        blend = self._blend_below(rung)
        if len(blend.evidence) < EVIDENCE_ROWS:
            return f"a larger model needs {EVIDENCE_ROWS} scored rows to prove itself"
        if (~blend.outcome(blend.evidence).right()).sum() < FEWEST_MISTAKES:
            return "too few mistakes are left for a larger model to prove itself"
        return ""

    def _has_trained(self, rung: Rung) -> bool:
        return any(trained.rung == rung for trained in self.contest.trained)

    @property
    def _lacking_seconds(self) -> float:
        return max((verdict.lacking_seconds for verdict in self._verdicts.values()), default=0)

    def _first_encoder_paid(self) -> bool:
        blend = self._blend_below(Rung.LARGER_ENCODER)
        loss, loss_before = (own.outcome(blend.evidence).measure("log-loss") for own in (blend, self._ngrams()))
        return loss < (1 - PROMISING_GAIN) * loss_before

    def _focused_seconds(self, rung: Rung) -> float:
        """Return how long the first encoder would take over all that matters to this rung."""
        assert self._first is not None
        job = replace(self.contest.focused_job(self._focus(rung)), deadline=Deadline())
        return self._first.seconds_for_every_row(job) or 0

    def _focus(self, rung: Rung) -> Focus:
        if rung not in self._aims:
            doubts = Doubts.of(self._blend_below(rung), rung)
            self._aims[rung] = doubts, focus_of(doubts, self._ngrams())
        return self._aims[rung][1]

    def _with_spared_rows(self, trained: TrainedCandidate) -> TrainedCandidate:
        """A slow family scores all of one fold, which is a fair sample as it is."""
        if not trained.rung or trained.family.slow:
            return trained
        doubts, _ = self._aims[trained.rung]
        return replace(trained, spared=doubts.spared_by(trained))

    def _blend_below(self, rung: Rung) -> BlendSoFar:
        self.contest.collect()
        return self._blend_of([own for own in self.contest.trained if own.rung < rung])

    def _ngrams(self) -> BlendSoFar:
        return self._blend_of([own for own in self.contest.trained if not own.predictor.cost])

    def _blend_of(self, candidates: list[TrainedCandidate]) -> BlendSoFar:
        key = tuple(map(id, candidates))
        if key not in self._blends:
            self._blends[key] = BlendSoFar.of(list(map(self._with_spared_rows, candidates)), self.contest, self._metric)
        return self._blends[key]

    @property
    def _metric(self) -> str:
        metric = self.options.metric
        return default_metric(self.contest.job.multi_label) if metric == "auto" else metric

    def _note_on_time(self) -> str:
        """It is empty unless this is the default contest, and it has had an encoder."""
        if self._lacking_seconds:
            blend = self._blend_below(Rung.FINETUNING)
            score = blend.outcome(blend.evidence).measure(self._metric)
            seconds = self._lacking_seconds / (1 - self.options.reserved_share)
            return what_time_would_bring(self._metric, score, seconds, self._has_trained(Rung.LARGER_ENCODER))
        if self._verdicts and (reason := self._verdicts[max(self._verdicts)].reason_to_stop):
            return f"A larger --budget would change little: the contest ended because {reason}."
        return ""
