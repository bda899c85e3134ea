"""What came of an apply, by its events, by a fresh reading of the resources, and by the cloud account."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from foreshow.adapters.kit import Act, Basis, Blocked, Effect, NotYet, PlannedStep, Unknown, Unreachable, Wire, listing
from foreshow.adapters.terraform import cloud, planning, wording
from foreshow.adapters.terraform.effects import ADDRESS, doubt
from foreshow.adapters.terraform.events import Events
from foreshow.adapters.terraform.masks import MASK, PENDING
from foreshow.adapters.terraform.plan import Change, Plan, Values
from foreshow.adapters.terraform.program import Program
from foreshow.adapters.terraform.run import Run


class Aftermath:
    def __init__(self, program: Program, run: Run, wire: Wire) -> None:
        if not run.events.exists():
            raise Unreachable("The apply's record of events is not on this machine. Check the state and the cloud.")
        self.plan, self._program, self._run, self._wire = planning.saved(program, run), program, run, wire
        is_running = program.runner.is_running(run.events)
        self.events = Events(self.plan.masks, run.events.read_bytes().splitlines())
        if is_running:
            raise NotYet(
                f"Terraform is still running: {self.events.progress()}", within=timedelta(minutes=2), under_way=True
            )
        (self.now, self.lineage), self._there = self._read(), self._look_up()

    def effects(self, step: PlannedStep, act: Act) -> list[Effect]:
        by_address, found = {each.address: each for each in self.plan.changes}, list[Effect]()
        for effect in step.effects:
            if change := by_address.get(str(effect.facts.get(ADDRESS))):
                found += self._seen(effect, change)
            elif self.events.status == 0:
                found.append(effect if effect.kind == "unknown" else _on(effect, "acknowledged"))
        doubts = self._doubts()
        # A step has its error as its detail only if the reply was recorded, and the step does not count as done.
        looks_done = not doubts and _known(found) == _known(step.effects)
        if self.events.status and not self.events.was_killed and (looks_done or act.answer == "none"):
            doubts.append(doubt("what Terraform's error left undone", self.events.errors))
        return [*found, *doubts]

    def _read(self) -> tuple[dict[str, Values] | None, str]:
        """Return the resources and the state's lineage. A state that was not saved lacks them, so it is not read."""
        if (
            self.events.was_killed
            or self._run.rescued.exists()
            or not (self.events.has_begun or self.events.status == 0)
        ):
            return None, ""
        with suppress(Blocked, Unreachable):
            targets = (each for each in self._run.notes.arguments if each != "-destroy")
            fresh, identity = planning.again(self._program, self._run, self.plan, "-refresh-only", *targets)
            return fresh.state, identity.lineage
        return None, ""

    def _look_up(self) -> dict[str, bool]:
        gone = [
            each for each in self.plan.changes if each.verb == "delete" and self.events.has_finished(each, "delete")
        ]
        if gone and (account := self._program.settings.aws):
            with suppress(Blocked, Unreachable):
                return cloud.ask(account, self._wire, lambda each: each.still_there(gone))
        return {}

    def _seen(self, effect: Effect, change: Change) -> Sequence[Effect]:
        is_own = effect.kind == "resource" and "terraform.type" in effect.facts
        if not (is_own and effect.kind == "resource"):
            action = "delete" if change.deletes and effect.kind in ("resource", "breakage") else _last(change)
            return (
                [effect if effect.kind == "unknown" else _on(effect, "inferred")]
                if self._is_done(change, action)
                else []
            )
        if not self._is_done(change, effect.change):
            return []
        if effect.change == "delete" or change.verb == "forget":
            return [_on(effect, "observed" if change.key in self._there else "acknowledged")]
        if self.now is None:
            return [_on(effect, "acknowledged")]
        if (values := self.now.get(change.key)) is None:
            return []
        after = {name: self._as_found(name, value, values) for name, value in (effect.after or {}).items()}
        return [_on(effect, "observed").model_copy(update={"after": after})]

    def _is_done(self, change: Change, action: str) -> bool:
        if action == "delete" and self._there.get(change.key):
            return False
        if change.verb in ("keep", "forget"):  # only the state changes, and no event is certain to say so
            return self.events.status == 0 if self.now is None else (change.key in self.now) == (change.verb == "keep")
        return self.events.has_finished(change, action)

    def _as_found(self, name: str, shown: object, values: Values) -> object:
        """Compare plain values only. Providers reorder and fill in the rest, and Terraform has checked it."""
        is_plain = isinstance(shown, str | int) and not any(e in str(shown) for e in (MASK[:-1], PENDING, "{"))
        found = self.plan.masks.value(values.get(name), name=name) if is_plain and name in values else shown
        is_spelt_out = isinstance(found, str) and f"{found.lower()}.".startswith(f"{str(shown).lower().rstrip('.')}.")
        return shown if is_spelt_out or not (found or shown) else found

    def _doubts(self) -> list[Unknown]:
        begun = [each for each in self.plan.changes if self.events.is_in_doubt(each)]
        if self.events.was_killed:
            return [doubt("what the killed apply left", killed(self.plan, self.events))]
        found = []
        if self.now is not None:  # one that failed and reads as it did before is untouched
            same = {each.key for each in begun if self.now.get(each.key) == self._expected_if_untouched(each)}
            # Only what is in the state is read, so that does not rule out a new one whose reply was lost.
            if new := [each.address for each in begun if each.key in same and self.events.has_begun_to_create(each)]:
                because = "Terraform asked for it and got an error. If it exists, the state does not know of it."
                unread = doubt(f"whether {listing(new, 20)} came to exist", because)
                found.append(unread.model_copy(update={"basis": "acknowledged"}))
            begun = [each for each in begun if each.key not in same]
        if begun:
            names = listing([each.address for each in begun], 20)
            found.append(
                doubt(
                    f"how far the work on {names} came",
                    "It was begun and not finished. Terraform's next plan shows what is left.",
                )
            )
        if (rescued := self._run.rescued).exists():
            found.append(
                doubt(
                    "what the state lacks",
                    f"Terraform could not save it, and wrote it to {rescued}. Push that before any other run.",
                )
            )
        return found

    def _expected_if_untouched(self, change: Change) -> Values | None:
        is_gone = self.events.has_finished(change, "delete")
        return None if is_gone else self.plan.resources[change.key].before


def killed(plan: Plan, events: Events) -> str:
    doubtful = [each.address for each in plan.changes if events.is_in_doubt(each)]
    acted = [each for each in plan.changes if each.verb not in ("keep", "forget") and each.address not in doubtful]
    finished = [each.address for each in acted if events.has_finished(each, _last(each))]
    rest = [each.address for each in acted if not events.has_finished(each, _last(each))]
    parts = {"Finished": finished, "In doubt": doubtful, "Not seen to finish or to be under way": rest}
    told = " ".join(f"{name}: {listing(some, 50) or 'none'}." for name, some in parts.items())
    return (
        f"Terraform was killed, or could not record its end. {told} "
        "The state may lack what was finished, and its lock may still be held. "
        "A person should compare the state with the cloud, and release the lock with `force-unlock`."
    )


def _known(effects: Sequence[Effect]) -> int:
    return sum(each.kind != "unknown" for each in effects)


def _last(change: Change) -> str:
    return ("delete" if change.creates_first else "create") if change.verb == "replace" else change.verb


def _on(effect: Effect, basis: Basis) -> Effect:
    done = {"summary": wording.past(effect.summary), "group": effect.group and wording.past(effect.group)}
    return effect.model_copy(update={"basis": basis, **done})
