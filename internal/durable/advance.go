package durable

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"runvil/engine"
	"runvil/packs"
)

// How long a step may go on with inline work before it commits a continuation.
// The more there is to hold up, the shorter.
const (
	sliceWithUnsentEffects = 50 * time.Millisecond
	sliceWithPendingJobs   = 500 * time.Millisecond
	sliceAlone             = 2 * time.Second
	// sliceBytes bounds the answers that a step takes, and the events and lines that it gathers.
	sliceBytes = 2 << 20
)

// maxJobs keeps a ledger within one DynamoDB item.
const maxJobs = 5000

// restore makes sure that the replica has its state and its program.
func (t *turn) restore(ctx context.Context) error {
	if err := t.loadState(ctx); err != nil || t.program != nil {
		return err
	}
	var err error
	if t.timers, err = readTimers(t.state); err != nil {
		return err
	}
	host := engine.Host{Execution: t.run.ID}
	if t.options.Files != nil {
		if host.Files, err = t.options.Files(ctx, t.settings.Environment); err != nil {
			return &engine.Failure{Kind: engine.Vfs, Message: "the run's mounts cannot be opened: " + err.Error()}
		}
	}
	if _, unstarted := t.state.Get(launchPart); !unstarted {
		if t.program, err = engine.Restore(t.state, host); err != nil {
			return damaged("%v", err)
		}
		return nil
	}
	var l launch
	if err := readHostPart(t.state, launchPart, &l); err != nil {
		return err
	}
	t.program = engine.Start(t.state, host, engine.Launch{
		Prompt: l.Prompt, Args: l.Args, Input: l.Input, Seed: l.Seed, StartedAt: timeOf(l.StartedAt),
		Models: l.Models, Limits: t.settings.Limits.Engine, Packs: t.options.Packs.Snapshot,
	})
	return nil
}

// advance steps the engine and commits, until this turn or another has dealt with the turn's job.
func (t *turn) advance(ctx context.Context) error {
	for t.ownJob() != nil {
		if err := t.restore(ctx); err != nil {
			return err
		}
		s := &stepper{turn: t, draft: newDraft(t.ledger()), program: t.program}
		t.program = nil
		err := s.compute(ctx)
		if errors.Is(err, errOvertaken) {
			err = t.refresh(ctx)
		} else if err == nil {
			err = s.save(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stepper works out one step. Nothing that it does is seen until save succeeds.
type stepper struct {
	*turn
	*draft
	program *engine.Run
	started time.Time
	busy    bool
}

func (s *stepper) compute(ctx context.Context) error {
	steps := s.ledger().Steps
	watched, stop := s.watch(ctx, func(l *ledger) error {
		if l.Steps != steps {
			return errOvertaken
		}
		if l.first(cancelJob) != nil {
			return engine.ErrCancelled
		}
		return nil
	})
	defer stop()
	inputs, err := s.inputs(ctx)
	if err != nil {
		return err
	}
	s.started = time.Now()
	for _, input := range inputs {
		if err := s.step(watched, input); err != nil {
			return err
		}
	}
	// The first round runs whatever the time, so that every step gets somewhere.
	for round := 0; s.unfinished() && (round == 0 || s.bytes < sliceBytes && time.Now().Before(s.pauseAt())); round++ {
		answers, err := s.answerInline(watched)
		if err == nil {
			err = s.step(watched, engine.Input{Answers: answers})
		}
		if err != nil {
			return err
		}
	}
	if s.unfinished() {
		s.added = append(s.added, job{Kind: advanceJob})
	}
	if failure := s.overLimit(); failure != nil {
		return s.step(watched, engine.Input{Fail: failure})
	}
	return nil
}

func (s *stepper) step(watched context.Context, input engine.Input) error {
	if s.body.Outcome != nil {
		return nil
	}
	if cause := context.Cause(watched); errors.Is(cause, engine.ErrCancelled) {
		input = engine.Input{Cancel: true}
	} else if cause != nil {
		return cause
	}
	input.Now, input.PauseAt = time.Now, s.pauseAt()
	input.Interrupt = func() error { return context.Cause(watched) }
	output, err := s.program.Step(input)
	if err == nil {
		s.busy = output.Busy
		s.gather(output, s.timers)
	}
	return err
}

func (s *stepper) unfinished() bool {
	return s.body.Outcome == nil && (s.busy || slices.ContainsFunc(s.added, func(j job) bool { return j.Kind == inlineJob }))
}

func (s *stepper) pauseAt() time.Time {
	switch {
	case s.issued() > 0:
		return s.started.Add(sliceWithUnsentEffects)
	case len(s.ledger().Jobs) > len(s.consumed):
		return s.started.Add(sliceWithPendingJobs)
	default:
		return s.started.Add(sliceAlone)
	}
}

// answerInline performs the inline effects, or as many as the step has time and room for.
func (s *stepper) answerInline(ctx context.Context) (answers []engine.Answer, err error) {
	// An inline tool works on the run's state, which its panic may have left half changed.
	defer func() {
		if cause := recover(); cause != nil {
			s.log(ctx, slog.LevelError, "an inline tool panicked", "error", cause, "stack", string(debug.Stack()))
			err = &engine.Failure{Kind: engine.Internal, Message: "a tool broke down while it used the run's files; the host's log has the cause"}
		}
	}()
	ctx, cancel := withinInvocation(ctx)
	defer cancel()
	room, until := sliceBytes, time.Now().Add(sliceAlone)
	s.added = slices.DeleteFunc(s.added, func(j job) bool {
		if j.Kind != inlineJob || room < 0 || time.Now().After(until) {
			return false
		}
		answer := s.performInline(ctx, j.Effect)
		room -= answerSize(&answer)
		answers = append(answers, answer)
		return true
	})
	return answers, nil
}

func (s *stepper) performInline(ctx context.Context, id engine.EffectID) engine.Answer {
	answer := engine.Answer{Effect: id}
	effect, err := s.program.Effect(id)
	if effect.Tool != nil {
		s.callTool(ctx, effect.Tool, &answer)
	}
	for _, render := range effect.Render {
		var rendered packs.Rendered
		if rendered, err = s.options.Packs.Render(ctx, render.Vendor, render.RenderRequest); err != nil {
			break
		}
		answer.Rendered = append(answer.Rendered, rendered)
	}
	if err != nil {
		s.log(ctx, slog.LevelError, "an inline effect was dropped", "effect", id, "error", err)
		return engine.Answer{Effect: id, Dropped: true}
	}
	return answer
}

func (s *stepper) overLimit() *engine.Failure {
	l := s.ledger()
	if most := s.settings.Limits.MaxSteps; l.Issued+s.issued() > most {
		return quota("the run needs more than its max_steps of %d outside effects and continuations", most)
	}
	if jobs := len(l.Jobs) - len(s.consumed) + len(s.added); jobs > maxJobs {
		return quota("the run waits on %d calls and questions at once, and the most is %d", jobs, maxJobs)
	}
	return nil
}

func quota(format string, args ...any) *engine.Failure {
	return &engine.Failure{Kind: engine.Quota, Message: fmt.Sprintf(format, args...)}
}

// baseSlack keeps a run with little state from writing a base every few steps.
const baseSlack = 16 << 10

// save commits the step, unless a rival entry has made it wrong.
func (s *stepper) save(ctx context.Context) error {
	changes, err := s.program.Snapshot()
	if err != nil {
		return &engine.Failure{Kind: engine.Internal, Message: "the run's state cannot be saved: " + err.Error()}
	}
	changes, s.wakes = append(changes, s.timers.snapshot()...), s.timers.earliest()
	state := s.state
	if _, unstarted := state.Get(launchPart); unstarted {
		changes = append(changes, engine.Change{Name: launchPart, Op: engine.Delete})
	}
	// A base is the state before the step and then the step's changes, so the replica need not change yet.
	if s.isBase = s.body.Outcome == nil && s.ledger().Weight > 2*state.Size()+baseSlack; s.isBase {
		s.body.addChanges(state.All())
	}
	s.body.addChanges(slices.Values(changes))
	s.name, s.outputTo = s.program.Name(), s.settings.OutputTo
	committed, err := s.commit(ctx, s.draft)
	if committed && s.state == state {
		state.Apply(changes)
		s.replica.program = s.program
	}
	return err
}
