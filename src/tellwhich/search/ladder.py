"""The order of a contest: the line-up, and then each rung for as long as there is time and it is likely to pay."""

import math
from dataclasses import dataclass, field, replace

from tellwhich.base.deadline import Deadline, Skipped
from tellwhich.base.display import megabytes
from tellwhich.base.errors import InputError
from tellwhich.base.progress import say, status
from tellwhich.evaluation.outlook import UseOfTime, what_time_would_bring
from tellwhich.families.encoder.family import FrozenEncoder
from tellwhich.families.encoder.planning import MOST_ROWS
from tellwhich.families.protocol import Family, Focus
from tellwhich.features.encoder.defaults import LARGER_SLOWNESS
from tellwhich.search.contest import Contest, TrainedCandidate
from tellwhich.search.focusing import BlendSoFar, Doubts, focus_of
from tellwhich.search.lineup import NEVER, Candidate, Rung
from tellwhich.search.options import Options
from tellwhich.search.recipes import EVIDENCE_ROWS, RecipeChooser
from tellwhich.search.room import Room, no_room_for

# Where a larger encoder could follow, the first has the greater of these: so many seconds, or this share of the time.
FIRST_SECONDS, FIRST_SHARE = 120, 1 / 3
WHOLE_SHARE = 0.7  # Of that time. If every row can be covered within it, the first encoder needs no focus.
MOST_WHOLE_SHARE = 0.8  # It may then take a little more, to read further into long texts.
FEWEST_MISTAKES = 50  # Among fewer, no gain could be clear.
PROMISING_GAIN = 0.02  # The share of the log loss that the first encoder must remove, for a larger one to be tried.
LARGER_LOADING_SECONDS = 5
SPARE_SECONDS = 10  # A rung that leaves more was not cut short.
LARGER_FEWEST_TEXTS = 3000  # With time to embed fewer, a larger encoder would not overtake the first.
KEPT_TIME_MARGIN = 1.25  # The hard rows that it will be given may be longer than the others.


@dataclass(frozen=True)
class _Verdict:
    """What the user is to be told of a rung's turn."""

    lacking_seconds: float = 0.0  # How much more of the budget it could have used.
    reason_to_stop: str = ""  # Why the contest need go no further, as a clause.
    kept_time_back: bool = False  # For the next rung.


NO_ROOM = _Verdict(reason_to_stop="--max-size leaves no room for a larger model")


def _least_for_larger(whole_seconds: float, whole_texts: int) -> float:
    """Return the seconds under which a larger encoder is not worth starting, given what it would take for all texts."""
    return LARGER_LOADING_SECONDS + whole_seconds * min(1, LARGER_FEWEST_TEXTS / whole_texts)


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
            contest.bow_out(candidate, no_room_for(size_bytes))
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
        if contest.one_was_unavailable or candidate.least_seconds == NEVER:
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
            # With no time even to load it, there is no forecast. The time that it usually has stands in for one.
            return _Verdict(lacking_seconds=max(0, FIRST_SECONDS - seconds_left) if isinstance(error, Skipped) else 0)
        self._first = candidate.family
        off_ladder = replace(candidate, rung=Rung.NONE)
        if whole_seconds is None:
            self._enter(off_ladder)
            return _Verdict()

        share = self._first_share(whole_seconds) if larger_may_follow else 1.0
        if whole_seconds <= WHOLE_SHARE * share * seconds_left:
            self._enter(replace(off_ladder, share=MOST_WHOLE_SHARE * share))
            return _Verdict()
        if not self._first_can_focus():
            self._enter(off_ladder)
            return _Verdict(lacking_seconds=max(0, whole_seconds - seconds_left))

        needed_seconds = self._focused_seconds(Rung.FIRST_ENCODER)
        self._enter(replace(candidate, share=share))
        if larger_may_follow and needed_seconds > FIRST_SECONDS:
            needed_seconds += LARGER_SLOWNESS * needed_seconds  # A budget that long is shared with the larger one.
        return _Verdict(lacking_seconds=max(0, needed_seconds - seconds_left), kept_time_back=share < 1)

    def _first_share(self, whole_seconds: float) -> float:
        """Return the first encoder's share of the time. None is kept back for a larger one that it would not do for."""
        job = self.contest.job
        seconds_left = job.deadline.seconds_left
        if not FIRST_SECONDS < seconds_left < math.inf:
            return 1.0
        share = max(FIRST_SHARE, FIRST_SECONDS / seconds_left)
        whole_texts = 2 * min(len(job), MOST_ROWS)  # Each row is embedded shuffled, and as it was written.
        larger_seconds = _least_for_larger(LARGER_SLOWNESS * whole_seconds, whole_texts)
        return share if (1 - share) * seconds_left > KEPT_TIME_MARGIN * larger_seconds else 1.0

    def _first_can_focus(self) -> bool:
        """The rows of several label columns are embedded once for them all, and a teacher must answer every text."""
        if self.contest.job.wider or self.options.distil:
            return False
        return len(self._blend_below(Rung.FIRST_ENCODER).evidence) >= EVIDENCE_ROWS

    def _enter_larger_encoder(self, candidate: Candidate) -> _Verdict:
        contest, rung = self.contest, Rung.LARGER_ENCODER
        contest.collect()
        if not self._first or not self._has_an_encoder():
            return _Verdict()
        if reason := self._why_no_gain_could_show(rung):
            return _Verdict(reason_to_stop=reason)
        if not self._first_encoder_paid():
            return _Verdict(reason_to_stop="an encoder adds too little here for a larger one to help")
        size_bytes = candidate.family.least_bytes
        # A second small encoder may have to give way, so it is not counted.
        members = [contest.trained[member].predictor for member in self._blend_below(rung).recipe.members]
        ngrams = [member for member in members if not member.cost]
        if not self.room.may_hold(ngrams, self._first.least_bytes + size_bytes):
            contest.bow_out(candidate, no_room_for(size_bytes))
            return NO_ROOM

        # It is timed by the first encoder, so that it is not downloaded in vain.
        focus = self._focus(rung)
        needed_seconds = LARGER_SLOWNESS * self._focused_seconds(rung)
        seconds_left = contest.job.deadline.seconds_left
        short_of_time = _Verdict(lacking_seconds=max(0, LARGER_LOADING_SECONDS + needed_seconds - seconds_left))
        if seconds_left <= _least_for_larger(needed_seconds, len(focus.learning) + len(focus.unsure)):
            return short_of_time
        say(f"Trying a larger encoder. If it clearly helps, it adds {megabytes(size_bytes)}; --max-size caps that.")
        self._enter(candidate)
        if not self._has_trained(rung):
            return short_of_time
        if self._gave_up_rows(candidate):  # Even if it was forecast to fit, as after a slow download.
            return _Verdict(lacking_seconds=max(short_of_time.lacking_seconds, SPARE_SECONDS))
        if short_of_time.lacking_seconds and contest.job.deadline.seconds_left < SPARE_SECONDS:
            return short_of_time
        return _Verdict(reason_to_stop="it had tried all that was likely to help")

    def _gave_up_rows(self, candidate: Candidate) -> bool:
        """Say whether an encoder on a rung learned from fewer rows than it was asked to."""
        asked = candidate.family
        trained = next(own.family for own in self.contest.trained if own.rung == candidate.rung)
        assert isinstance(asked, FrozenEncoder) and isinstance(trained, FrozenEncoder)
        return trained.rows < min(asked.rows or MOST_ROWS, len(self.contest.job))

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
        if (~blend.outcome.right()).sum() < FEWEST_MISTAKES:
            return "too few mistakes are left for a larger model to prove itself"
        return ""

    def _has_an_encoder(self) -> bool:
        return any(trained.predictor.cost for trained in self.contest.trained)

    def _has_trained(self, rung: Rung) -> bool:
        return any(trained.rung == rung for trained in self.contest.trained)

    @property
    def _lacking_seconds(self) -> float:
        return max((verdict.lacking_seconds for verdict in self._verdicts.values()), default=0)

    def _first_encoder_paid(self) -> bool:
        blend = self._blend_below(Rung.LARGER_ENCODER)
        before = self._ngrams().outcome_on(blend.evidence)
        return blend.outcome.measure("log-loss") < (1 - PROMISING_GAIN) * before.measure("log-loss")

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
            contest, with_spared = self.contest, list(map(self._with_spared_rows, candidates))
            chooser = RecipeChooser.of(with_spared, contest.job, contest.folds.of_row, self.options.metric)
            self._blends[key] = BlendSoFar(chooser)
        return self._blends[key]

    def _note_on_time(self) -> str:
        """It is empty unless this is the default contest, and an encoder has had its turn."""
        if not self._verdicts:
            return ""
        last = self._verdicts[max(self._verdicts)]
        # The first encoder did not lack time, if what it kept back for a larger one was not worth using.
        had_time_to_spare = last.reason_to_stop and any(own.kept_time_back for own in self._verdicts.values())
        if self._lacking_seconds and not had_time_to_spare:
            return self._what_time_would_bring()
        smaller_may_have_lacked_time = any(not skipped.remedy for skipped in self.contest.skipped)
        if not last.reason_to_stop or (last is NO_ROOM and smaller_may_have_lacked_time):
            return ""
        return f"A larger --budget would change little: the contest ended because {last.reason_to_stop}."

    def _what_time_would_bring(self) -> str:
        blend = self._blend_below(Rung.FINETUNING)
        metric = blend.chooser.metric
        seconds = self._lacking_seconds / (1 - self.options.reserved_share)
        return what_time_would_bring(metric, blend.outcome.measure(metric), seconds, self._use_of_more_time())

    def _use_of_more_time(self) -> UseOfTime:
        if not self._has_an_encoder():
            return UseOfTime.ANY_ENCODER
        if self._has_trained(Rung.LARGER_ENCODER):
            return UseOfTime.MORE_FOR_LARGER_ENCODER
        if self._verdicts.get(Rung.FIRST_ENCODER, _Verdict()).lacking_seconds:
            return UseOfTime.FIRST_ENCODER
        return UseOfTime.LARGER_ENCODER
