package durable

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"runvil/engine"
)

// turn is the handling of one message.
type turn struct {
	*Worker
	*replica
	message    Message
	deadLetter bool
	began      time.Time
	kind       jobKind
	// locked says whether the turn holds the replica. It lets go for outside calls.
	locked bool
	lease  heldLease
	// outlasted says that a reply took a whole invocation, as another attempt would.
	outlasted bool
}

func (t *turn) enter(ctx context.Context) error {
	err := t.lock(ctx)
	t.locked = err == nil
	return err
}

func (t *turn) leave() {
	if t.locked {
		t.locked = false
		t.unlock()
	}
}

// ownJob returns the message's job, or nil once it has left the ledger.
func (t *turn) ownJob() *job { return t.ledger().job(t.message.Job) }

func (t *turn) log(ctx context.Context, level slog.Level, message string, details ...any) {
	if logger := t.options.Logger; logger.Enabled(ctx, level) {
		logger.Log(ctx, level, message, append([]any{"run", t.run.ID, "step", t.ledger().Steps}, details...)...)
	}
}

// take returns nil only if the job has left the ledger, or a copy of the message is on its way.
func (t *turn) take(ctx context.Context) error {
	if err := t.enter(ctx); err != nil {
		return err
	}
	notBefore, err := t.claim(ctx)
	defer t.lease.stopRenewing()
	if err == nil && t.ownJob() != nil {
		if !notBefore.IsZero() {
			return t.postpone(ctx, notBefore)
		}
		err = t.work(ctx)
	}
	if errors.Is(err, errOutOfTime) {
		t.releaseLease(ctx)
		return t.postpone(ctx, time.Now())
	}
	if errors.Is(err, ErrDamaged) {
		err = &engine.Failure{Kind: engine.Internal, Message: err.Error()}
	}
	if failure, ok := errors.AsType[*engine.Failure](err); ok {
		err = t.abort(ctx, failure)
	}
	if t.locked && (errors.Is(err, ErrNotFound) || err == nil && t.ledger().ended()) {
		t.dropState()
	}
	if err != nil {
		return err
	}
	if t.ownJob() == nil && t.ledger().attempt(t.message.firstAttempt()) != nil {
		t.releaseLease(ctx) // for the next attempt
	}
	return t.publish(context.WithoutCancel(ctx))
}

func (t *turn) postpone(ctx context.Context, until time.Time) error {
	t.leave()
	return t.backend.Queue.Send(ctx, []Message{t.message.heldUntil(until)})
}

// work does the job. An *engine.Failure or ErrDamaged means that it never can be done.
func (t *turn) work(ctx context.Context) error {
	j := *t.ownJob()
	t.kind = j.Kind
	switch {
	case t.deadLetter:
		return t.hopeless("its message went to the dead-letter queue")
	case t.lease.deaths >= maxDeaths:
		return t.hopeless(fmt.Sprintf("its step died %d times, perhaps for want of memory or time", t.lease.deaths))
	case j.isOutgoing():
		return t.sendOut(ctx, j)
	case j.isCall() && j.Settled == 0 && t.ledger().first(cancelJob) == nil:
		if err := t.call(ctx, j); err != nil || t.ownJob() == nil {
			return err
		}
		if !t.hasTimeToAdvance(ctx) {
			return errOutOfTime
		}
		// Goroutines that are waiting to record go first, so that one step takes several answers.
		t.leave()
		if err := t.enter(ctx); err != nil {
			return err
		}
	}
	return t.advance(ctx)
}

func (t *turn) hopeless(why string) error {
	return &engine.Failure{Kind: engine.Internal, Message: fmt.Sprintf(
		"gave up on the %s job after step %d: %s; the host's log has the cause", t.kind, t.ledger().Steps, why)}
}

// publish sends the messages of the pending jobs that this message created, in
// this delivery or an earlier one, and lists the run under its new status.
func (t *turn) publish(ctx context.Context) error {
	l, seq, nudge := t.ledger(), t.tip.seq, t.message.Job == 0
	messages := l.messages(t.run, func(j job) bool { return nudge || j.Cause == t.message.Token })
	t.leave()
	send := func() error {
		if len(messages) == 0 {
			return nil
		}
		return t.backend.Queue.Send(ctx, messages)
	}
	if !nudge && l.ListedBy != t.message.Token {
		return send()
	}
	return errors.Join(together(func() error { return t.store.SetStatus(ctx, t.run, l.listed(), seq) }, send))
}
